public enum SessionState: Equatable {
    case closed
    case open(name: String)
    case waiting(until: Ticks)

    public var isOpen: Bool {
        if case .open = self { true } else { false }
    }
}
