/// One of a fixed set of values that a user can pick by name.
protocol Choice: CaseIterable {
    var label: String { get }
}

extension Choice where Self: RawRepresentable, RawValue == String {
    var label: String { rawValue }
}

protocol Setting {
    associatedtype Value: Choice
    static var key: String { get }
    static var summary: String { get }
    static var initial: Value { get }
}

extension Setting {
    static var summary: String { "" }

    static func parse(_ text: String) -> Value? {
        Value.allCases.first { $0.label == text.lowercased() }
    }
}

func valueType<S: Setting>(of setting: S.Type) -> S.Value.Type {
    S.Value.self
}
