public struct Session<Link: Transport> {
    private var transport: Link
    private var decoder: FrameDecoder
    private var window: Window
    private var last = SequenceNumber(raw: 0)
    public private(set) var state = SessionState.closed
    public private(set) var metrics = Metrics()

    public init(transport: Link, settings: Settings) {
        self.transport = transport
        decoder = FrameDecoder(limit: settings.largestFrame)
        window = Window(size: settings.windowSize)
    }

    public mutating func open(as name: String) throws(WireError) {
        try send(.hello, Array(name.utf8))
        state = .open(name: name)
    }

    public mutating func publish(_ message: Message) throws(WireError) {
        guard state.isOpen else { throw .notOpen }
        try send(.publish, message.body)
    }

    public mutating func poll() throws(WireError) -> [Message] {
        var messages: [Message] = []
        while case let bytes = transport.receive(), !bytes.isEmpty {
            decoder.feed(bytes)
            while let frame = try decoder.next() {
                metrics.count(frame, outgoing: false)
                switch frame.kind {
                case .publish: messages += Message(body: frame.body).map { [$0] } ?? []
                case .acknowledge: window.acknowledge(upTo: frame.sequence)
                case .goodbye: state = .closed
                case .hello, .ping: break
                }
            }
        }
        return messages
    }

    private mutating func send(_ kind: FrameKind, _ body: [UInt8]) throws(WireError) {
        let frame = Frame(kind: kind, sequence: last.advance(), body: body)
        if frame.needsAcknowledgement { try window.hold(frame) }
        try transport.send(FrameEncoder.encode(frame))
        metrics.count(frame, outgoing: true)
    }
}
