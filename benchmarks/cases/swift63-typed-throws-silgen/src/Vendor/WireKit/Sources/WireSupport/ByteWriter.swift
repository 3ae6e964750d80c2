public struct ByteWriter {
    public private(set) var bytes: [UInt8] = []

    public init() {}

    public mutating func put(_ run: some Sequence<UInt8>) {
        bytes.append(contentsOf: run)
    }

    public mutating func put<T: FixedWidthInteger>(integer: T) {
        for shift in stride(from: T.bitWidth - 8, through: 0, by: -8) {
            bytes.append(UInt8(truncatingIfNeeded: integer >> shift))
        }
    }
}
