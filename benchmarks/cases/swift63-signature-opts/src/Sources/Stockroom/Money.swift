public struct Money: Hashable, Comparable, CustomStringConvertible {
    public var cents: Int

    public static func < (left: Money, right: Money) -> Bool { left.cents < right.cents }
    public static func + (left: Money, right: Money) -> Money { Money(cents: left.cents + right.cents) }
    public static func * (price: Money, count: Int) -> Money { Money(cents: price.cents * count) }

    public var description: String {
        let fraction = abs(cents) % 100
        return "\(cents / 100).\(fraction < 10 ? "0" : "")\(fraction)"
    }
}
