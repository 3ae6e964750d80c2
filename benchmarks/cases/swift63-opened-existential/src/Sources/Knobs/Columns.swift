struct Columns {
    private var rows: [[String]] = []
    var gap = 2

    mutating func add(_ cells: String...) {
        rows.append(cells)
    }

    private func width(of column: Int) -> Int {
        rows.map { column < $0.count ? $0[column].count : 0 }.max() ?? 0
    }

    func render() -> String {
        let lines = rows.map { row in
            row.enumerated().map { $1 + String(repeating: " ", count: width(of: $0) + gap - $1.count) }.joined()
        }
        return lines.joined(separator: "\n")
    }
}
