public struct Metrics: CustomStringConvertible {
    public private(set) var sent = 0
    public private(set) var received = 0
    private var byKind: [FrameKind: Int] = [:]

    mutating func count(_ frame: Frame, outgoing: Bool) {
        if outgoing { sent += 1 } else { received += 1 }
        byKind[frame.kind, default: 0] += 1
    }

    public var description: String {
        let kinds = FrameKind.allCases.compactMap { kind in byKind[kind].map { "\(kind)=\($0)" } }
        return "sent \(sent), received \(received) (\(kinds.joined(separator: " ")))"
    }
}
