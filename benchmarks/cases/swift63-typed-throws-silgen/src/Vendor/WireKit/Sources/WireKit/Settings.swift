public struct Settings: Sendable {
    public var largestFrame = 1 << 16
    public var windowSize = 32
    public var retries = Backoff(delay: 50, ceiling: 5000, attemptsLeft: 8)

    public static let `default` = Settings()
}
