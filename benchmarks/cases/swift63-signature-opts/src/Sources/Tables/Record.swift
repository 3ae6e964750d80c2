public protocol Record {
    associatedtype Key: Hashable & Comparable
    static var tableName: String { get }
    var key: Key { get }
}

public enum StoreError<Row>: Error {
    case readOnly
}
