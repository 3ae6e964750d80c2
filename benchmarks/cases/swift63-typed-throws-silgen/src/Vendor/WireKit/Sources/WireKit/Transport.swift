public protocol Transport {
    mutating func send(_ bytes: [UInt8]) throws(WireError)
    mutating func receive() -> [UInt8]
}
