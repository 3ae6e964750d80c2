import WireSupport

/// Collects bytes as they arrive, and hands out whole frames.
struct FrameDecoder {
    let limit: Int
    private var pending: [UInt8] = []

    init(limit: Int) {
        self.limit = limit
    }

    mutating func feed(_ bytes: [UInt8]) {
        pending += bytes
    }

    mutating func next() throws(WireError) -> Frame? {
        guard !pending.isEmpty else { return nil }
        var reader = ByteReader(pending)
        let frame: Frame
        let stated: UInt16
        do {
            frame = try Self.frame(from: &reader)
            stated = try reader.integer()
        } catch let problem as ReadError {
            if case .truncated = problem { return nil }
            throw .malformed(problem)
        }
        guard frame.body.count <= limit else { throw .tooLarge(frame.body.count) }
        guard stated == Fletcher16.of(pending[..<(reader.offset - 2)]) else { throw .corrupt }
        pending.removeFirst(reader.offset)
        return frame
    }

    private static func frame(from reader: inout ByteReader) throws(ReadError) -> Frame {
        let tag = try reader.byte()
        guard let kind = FrameKind(rawValue: tag) else { throw .unknownTag(tag) }
        let sequence = SequenceNumber(raw: try reader.integer())
        return Frame(kind: kind, sequence: sequence, body: try reader.take(try reader.varint()))
    }
}
