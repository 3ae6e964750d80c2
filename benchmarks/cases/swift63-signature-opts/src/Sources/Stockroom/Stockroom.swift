import Tables

public final class Stockroom {
    public enum Refusal: Error {
        case unknown(Int)
        case short(Int, by: Int)
    }

    private var articles: Table<Article>
    public private(set) var log: [String] = []

    public init(articles: [Article]) {
        self.articles = Table(articles)
    }

    public var worth: Money {
        articles.reduce(Money(cents: 0)) { $0 + $1.price * $1.onHand }
    }

    public func toReorder(on shelf: Article.Shelf) -> [Article] {
        Query<Article>().matching(\.shelf, shelf).filter(\.isShort).limit(50).run(on: articles)
    }

    /// Takes all of an order or none of it.
    public func pick(_ order: [Int: Int]) throws {
        defer { articles.rollBack() }
        for (key, count) in order {
            guard var article = articles[key] else { throw Refusal.unknown(key) }
            guard article.onHand >= count else { throw Refusal.short(key, by: count - article.onHand) }
            article.onHand -= count
            articles.put(article)
        }
        articles.commit()
    }

    public func closeYear() -> Int {
        articles.filter { Archive.offer($0, log: &log) != 0 }.count
    }
}
