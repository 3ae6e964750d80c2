/// Hands back what it is sent, a few bytes at a time.
public struct LoopbackTransport: Transport {
    private var queue = RingBuffer<UInt8>(capacity: 4096)

    public init() {}

    public mutating func send(_ bytes: [UInt8]) throws(WireError) {
        for byte in bytes where !queue.push(byte) {
            throw .congested
        }
    }

    public mutating func receive() -> [UInt8] {
        (0..<7).compactMap { _ in queue.pop() }
    }
}
