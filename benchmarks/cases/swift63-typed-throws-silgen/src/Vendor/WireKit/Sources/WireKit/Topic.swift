public struct Topic: Hashable, Sendable, CustomStringConvertible {
    let levels: [Substring]

    public init(_ path: String) {
        levels = path.split(separator: "/")
    }

    public var description: String { levels.joined(separator: "/") }

    /// `+` stands for one level, and `#` for all the rest.
    public func matches(_ other: Topic) -> Bool {
        for (index, level) in levels.enumerated() {
            if level == "#" { return true }
            guard index < other.levels.count, level == "+" || level == other.levels[index] else { return false }
        }
        return levels.count == other.levels.count
    }
}
