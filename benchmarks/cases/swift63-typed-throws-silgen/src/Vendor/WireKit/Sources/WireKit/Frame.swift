struct Frame: Equatable {
    var kind: FrameKind
    var sequence: SequenceNumber
    var body: [UInt8] = []

    var needsAcknowledgement: Bool { kind == .publish || kind == .hello }
}
