// swift-tools-version:6.0
import PackageDescription

let package = Package(name: "Knobs", targets: [.executableTarget(name: "Knobs")])
