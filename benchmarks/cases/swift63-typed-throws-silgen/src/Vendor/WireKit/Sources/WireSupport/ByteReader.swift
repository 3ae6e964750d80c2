/// Reads big-endian values from a buffer, front to back.
public struct ByteReader {
    private let bytes: [UInt8]
    public private(set) var offset = 0

    public init(_ bytes: [UInt8]) {
        self.bytes = bytes
    }

    public var remaining: Int { bytes.count - offset }

    public mutating func byte() throws(ReadError) -> UInt8 {
        guard remaining > 0 else { throw .truncated(missing: 1) }
        defer { offset += 1 }
        return bytes[offset]
    }

    public mutating func take(_ count: Int) throws(ReadError) -> [UInt8] {
        guard remaining >= count else { throw .truncated(missing: count - remaining) }
        defer { offset += count }
        return Array(bytes[offset..<offset + count])
    }

    public mutating func integer<T: FixedWidthInteger>(_ type: T.Type = T.self) throws(ReadError) -> T {
        try take(T.bitWidth / 8).reduce(0) { $0 << 8 | T($1) }
    }
}
