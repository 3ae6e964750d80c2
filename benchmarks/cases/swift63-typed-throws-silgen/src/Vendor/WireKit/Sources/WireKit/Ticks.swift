/// Milliseconds on a clock that never goes back.
public struct Ticks: Comparable, AdditiveArithmetic, ExpressibleByIntegerLiteral, Sendable {
    public var count: Int

    public init(integerLiteral value: Int) {
        count = value
    }

    public static func < (left: Self, right: Self) -> Bool { left.count < right.count }
    public static func + (left: Self, right: Self) -> Self { Self(integerLiteral: left.count + right.count) }
    public static func - (left: Self, right: Self) -> Self { Self(integerLiteral: left.count - right.count) }
}
