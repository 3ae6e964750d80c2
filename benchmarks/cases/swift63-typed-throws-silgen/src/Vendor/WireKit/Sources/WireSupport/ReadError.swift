public enum ReadError: Error, Equatable {
    case truncated(missing: Int)
    case overlong
    case unknownTag(UInt8)
}

extension ReadError: CustomStringConvertible {
    public var description: String {
        switch self {
        case .truncated(let missing): "\(missing) bytes are missing"
        case .overlong: "a length has too many digits"
        case .unknownTag(let tag): "tag \(tag) is not known"
        }
    }
}
