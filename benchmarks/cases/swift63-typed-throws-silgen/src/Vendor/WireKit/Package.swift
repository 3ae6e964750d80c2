// swift-tools-version:6.0
import PackageDescription

let package = Package(
    name: "WireKit",
    products: [.library(name: "WireKit", targets: ["WireKit"])],
    targets: [.target(name: "WireSupport"), .target(name: "WireKit", dependencies: ["WireSupport"])]
)
