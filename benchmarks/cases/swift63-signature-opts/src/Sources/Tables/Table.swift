/// Rows by key, with a journal that can undo changes.
public struct Table<Row: Record> {
    private enum Change {
        case inserted(Row.Key)
        case replaced(Row)
    }

    private var rows: [Row.Key: Row] = [:]
    private var journal: [Change] = []

    public init(_ initial: [Row] = []) {
        for row in initial { rows[row.key] = row }
    }

    public subscript(key: Row.Key) -> Row? { rows[key] }

    public mutating func put(_ row: Row) {
        journal.append(rows.updateValue(row, forKey: row.key).map(Change.replaced) ?? .inserted(row.key))
    }

    public mutating func rollBack() {
        while let change = journal.popLast() {
            switch change {
            case .inserted(let key): rows[key] = nil
            case .replaced(let row): rows[row.key] = row
            }
        }
    }

    public mutating func commit() {
        journal.removeAll(keepingCapacity: true)
    }
}

extension Table: Sequence {
    public func makeIterator() -> IndexingIterator<[Row]> {
        rows.values.sorted { $0.key < $1.key }.makeIterator()
    }
}
