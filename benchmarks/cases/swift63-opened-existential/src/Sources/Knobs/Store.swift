struct Store {
    enum Problem: Error {
        case noEqualsSign(line: Int)
        case repeated(String)
    }

    private var texts: [String: String] = [:]

    init(parsing file: String) throws {
        for (number, line) in file.split(separator: "\n").enumerated() where !line.hasPrefix("#") {
            let parts = line.split(separator: "=", maxSplits: 1).map { String($0.filter { !$0.isWhitespace }) }
            guard parts.count == 2 else { throw Problem.noEqualsSign(line: number + 1) }
            guard texts.updateValue(parts[1], forKey: parts[0]) == nil else { throw Problem.repeated(parts[0]) }
        }
    }

    subscript<S: Setting>(setting: S.Type) -> S.Value {
        get { texts[S.key].flatMap(S.parse) ?? S.initial }
        set { texts[S.key] = newValue.label }
    }

    var file: String {
        texts.sorted { $0.key < $1.key }.map { "\($0.key) = \($0.value)\n" }.joined()
    }
}
