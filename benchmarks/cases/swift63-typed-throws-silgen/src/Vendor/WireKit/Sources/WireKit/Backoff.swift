/// Delays that double up to a ceiling.
public struct Backoff: Sequence, IteratorProtocol, Sendable {
    public var delay: Ticks
    public let ceiling: Ticks
    public var attemptsLeft: Int

    public mutating func next() -> Ticks? {
        guard attemptsLeft > 0 else { return nil }
        attemptsLeft -= 1
        defer { delay = Swift.min(delay + delay, ceiling) }
        return delay
    }
}
