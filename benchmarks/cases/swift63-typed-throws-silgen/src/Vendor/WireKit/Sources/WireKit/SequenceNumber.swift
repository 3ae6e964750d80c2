/// Wraps around, and compares by the shorter way.
struct SequenceNumber: Hashable, Comparable {
    var raw: UInt16

    mutating func advance() -> SequenceNumber {
        raw &+= 1
        return self
    }

    static func < (left: Self, right: Self) -> Bool {
        Int16(bitPattern: left.raw &- right.raw) < 0
    }
}
