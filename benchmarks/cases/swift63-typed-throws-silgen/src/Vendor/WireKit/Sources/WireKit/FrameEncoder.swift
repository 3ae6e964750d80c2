import WireSupport

enum FrameEncoder {
    static func encode(_ frame: Frame) -> [UInt8] {
        var writer = ByteWriter()
        writer.put(integer: frame.kind.rawValue)
        writer.put(integer: frame.sequence.raw)
        writer.put(varint: frame.body.count)
        writer.put(frame.body)
        writer.put(integer: Fletcher16.of(writer.bytes))
        return writer.bytes
    }
}
