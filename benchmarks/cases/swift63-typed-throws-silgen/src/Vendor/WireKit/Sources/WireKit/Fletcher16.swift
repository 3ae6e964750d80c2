struct Fletcher16: Checksum {
    private var low: UInt16 = 0
    private var high: UInt16 = 0

    mutating func update(_ byte: UInt8) {
        low = (low + UInt16(byte)) % 255
        high = (high + low) % 255
    }

    var value: UInt16 { high << 8 | low }
}
