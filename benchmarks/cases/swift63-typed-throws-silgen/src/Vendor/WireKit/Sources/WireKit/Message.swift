import WireSupport

public struct Message: Equatable, Sendable {
    public var topic: Topic
    public var payload: [UInt8]

    public init(topic: Topic, payload: [UInt8]) {
        self.topic = topic
        self.payload = payload
    }
}

extension Message {
    init?(body: [UInt8]) {
        var reader = ByteReader(body)
        guard let length = try? reader.varint(), let name = try? reader.take(length) else { return nil }
        self.init(topic: Topic(String(decoding: name, as: UTF8.self)), payload: Array(body[reader.offset...]))
    }

    var body: [UInt8] {
        var writer = ByteWriter()
        writer.put(varint: topic.description.utf8.count)
        writer.put(topic.description.utf8)
        writer.put(payload)
        return writer.bytes
    }
}
