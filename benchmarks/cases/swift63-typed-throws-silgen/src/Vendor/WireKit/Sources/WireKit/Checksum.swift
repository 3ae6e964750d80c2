protocol Checksum {
    associatedtype Value: FixedWidthInteger
    init()
    mutating func update(_ byte: UInt8)
    var value: Value { get }
}

extension Checksum {
    static func of(_ bytes: some Sequence<UInt8>) -> Value {
        var sum = Self()
        for byte in bytes { sum.update(byte) }
        return sum.value
    }
}
