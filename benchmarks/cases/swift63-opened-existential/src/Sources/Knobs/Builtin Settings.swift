enum Theme: Setting {
    enum Value: String, Choice {
        case light, dark, automatic
    }

    static let key = "theme"
    static let summary = "The colours of the editor"
    static var initial: Value { .automatic }
}

enum LineEnds: Setting {
    enum Value: String, Choice {
        case unix, windows
    }

    static let key = "line-ends"
    static var initial: Value { .unix }
}

enum Wrapping: Setting {
    enum Value: String, Choice {
        case never, window, column
    }

    static let key = "wrap"
    static let summary = "Where long lines break"
    static var initial: Value { .window }
}
