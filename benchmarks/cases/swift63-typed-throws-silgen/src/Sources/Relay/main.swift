import WireKit

var session = Session(transport: LoopbackTransport(), settings: .default)
var router = Router()
router.route(Topic("sensors/+/heat")) { message in print("heat:", Hex.encode(message.payload)) }

do {
    try session.open(as: "relay")
    try session.publish(Message(topic: Topic("sensors/attic/heat"), payload: [0x15, 0x80]))
    for message in try session.poll() {
        router.dispatch(message)
    }
} catch {
    print("relay stopped:", error)
}
print(session.metrics)
