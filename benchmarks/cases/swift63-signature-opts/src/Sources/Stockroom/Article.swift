import Tables

public struct Article: Record, Equatable {
    public enum Shelf: String, CaseIterable {
        case cold, dry, locked
    }

    public static let tableName = "articles"
    public let key: Int
    public var name: String
    public var shelf: Shelf
    public var price: Money
    public var onHand = 0
    public var reorderAt = 5

    public var isShort: Bool { onHand <= reorderAt }
}
