public struct Query<Row: Record> {
    private var filters: [(Row) -> Bool] = []
    private var most = Int.max

    public init() {}

    public func matching<Value: Equatable>(_ path: KeyPath<Row, Value>, _ value: Value) -> Query {
        filter { $0[keyPath: path] == value }
    }

    public func filter(_ test: @escaping (Row) -> Bool) -> Query {
        var copy = self
        copy.filters.append(test)
        return copy
    }

    public func limit(_ count: Int) -> Query {
        var copy = self
        copy.most = count
        return copy
    }

    public func run(on table: Table<Row>) -> [Row] {
        Array(table.lazy.filter { row in filters.allSatisfy { $0(row) } }.prefix(most))
    }
}
