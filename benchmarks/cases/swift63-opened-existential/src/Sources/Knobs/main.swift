let help = Help(title: "knobs: edit the editor's settings", settings: [Theme.self, LineEnds.self, Wrapping.self])

if CommandLine.arguments.contains("--help") {
    print(help.text())
} else {
    var store = try Store(parsing: "theme = dark\n# wrap = never\n")
    store[LineEnds.self] = .windows
    print(store[Theme.self].label, store[Wrapping.self].label)
    print(store.file)
}
