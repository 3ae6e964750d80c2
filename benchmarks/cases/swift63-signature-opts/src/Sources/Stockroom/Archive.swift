import Tables

/// Closed years can be read but not changed.
public enum Archive {
    public static func append<Row>(_ row: Row) throws(StoreError<Row>) -> UInt8 {
        throw .readOnly
    }

    /// The number of the volume that took the row, or zero.
    public static func offer<Row>(_ row: Row, log: inout [String]) -> UInt8 {
        log.append("offered a \(Row.self)")
        do {
            return try append(row)
        } catch {
            log.append("the archive is closed")
            return 0
        }
    }
}
