import Foundation
#if os(Linux)
@frozen public enum Shape<T: Equatable>: Error { case dot, line(T, length: Int = 1) }
#endif
protocol Area: AnyObject { associatedtype Unit; var area: Unit { get set } }
final class Box: Area { var area = 0 { didSet { print("\(area) }") } }; init?(_ a: Int) {}; deinit {} }
extension Box where Unit == Int { subscript(i: Int) -> Int { area } }
typealias Id<T> = T /* a /* nested */ comment */
func walk<each T>(to n: inout Int, _ f: @escaping (Int) -> some Any) async throws(Shape<Int>) -> Int? {
  guard let box = Box(n), n > 0 else { throw .dot }
  switch n { case 1, 2: defer { n += 1 }; default: for i in 0..<n where i > 1 { _ = [i: #"}"#] } }
  do { return try await walk(to: &n) { [weak box] in $0 } } catch { return nil }
}
