enum FrameKind: UInt8, CaseIterable {
    case hello = 1
    case publish
    case acknowledge
    case ping
    case goodbye
}
