import WireSupport

extension ByteReader {
    mutating func varint() throws(ReadError) -> Int {
        var value = 0
        for shift in stride(from: 0, to: 28, by: 7) {
            let digit = try byte()
            value |= Int(digit & 0x7f) << shift
            if digit < 0x80 { return value }
        }
        throw .overlong
    }
}

extension ByteWriter {
    mutating func put(varint: Int) {
        var rest = varint
        while rest >= 0x80 {
            put(integer: UInt8(rest & 0x7f) | 0x80)
            rest >>= 7
        }
        put(integer: UInt8(rest))
    }
}
