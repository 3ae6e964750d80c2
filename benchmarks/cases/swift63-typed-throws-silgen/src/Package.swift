// swift-tools-version:6.0
import PackageDescription

let package = Package(
    name: "Relay",
    dependencies: [.package(path: "Vendor/WireKit")],
    targets: [.executableTarget(name: "Relay", dependencies: ["WireKit"])]
)
