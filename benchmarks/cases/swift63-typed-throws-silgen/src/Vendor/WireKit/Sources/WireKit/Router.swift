public struct Router {
    public typealias Handler = (Message) -> Void
    private var routes: [(filter: Topic, handler: Handler)] = []

    public init() {}

    public mutating func route(_ filter: Topic, to handler: @escaping Handler) {
        routes.append((filter, handler))
    }

    @discardableResult
    public func dispatch(_ message: Message) -> Int {
        let matching = routes.filter { $0.filter.matches(message.topic) }
        matching.forEach { $0.handler(message) }
        return matching.count
    }
}
