struct Help {
    var title: String
    var settings: [any Setting.Type]

    func text() -> String {
        var table = Columns()
        table.add("SETTING", "CHOICES", "MEANING")
        for setting in settings {
            table.add(setting.key, String(choiceCount(of: setting)), setting.summary)
        }
        return title + "\n\n" + table.render()
    }

    private func choiceCount(of setting: any Setting.Type) -> Int {
        let choices = valueType(of: setting).allCases
        let listed = Array(choices)
        return listed.count
    }
}
