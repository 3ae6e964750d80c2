// swift-tools-version:6.0
import PackageDescription

let package = Package(
    name: "Stockroom",
    targets: [.target(name: "Tables"), .target(name: "Stockroom", dependencies: ["Tables"])]
)
