/// The frames that were sent and not yet acknowledged.
struct Window {
    let size: Int
    private(set) var held: [Frame] = []

    mutating func hold(_ frame: Frame) throws(WireError) {
        guard held.count < size else { throw .congested }
        held.append(frame)
    }

    mutating func acknowledge(upTo sequence: SequenceNumber) {
        held.removeAll { $0.sequence <= sequence }
    }
}
