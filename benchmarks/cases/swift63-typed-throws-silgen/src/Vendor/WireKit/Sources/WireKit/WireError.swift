import WireSupport

public enum WireError: Error, Equatable {
    case malformed(ReadError)
    case tooLarge(Int)
    case corrupt
    case congested
    case notOpen
}
