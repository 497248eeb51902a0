//! The operations that faults are injected into.

use serde_json::json;

use crate::support::{Home, bash, merged, write};

pub struct Scenario {
    pub name: &'static str,
    pub prepare: fn() -> Home,
    pub arguments: &'static [&'static str],
    pub input: fn(&Home) -> String,
    /// What must still work once the operation has been rerun.
    pub afterwards: fn(&Home),
}

const USER_FILES: [(&str, &str); 3] = [
    ("~/.claude/settings.json", "{\r\n\t\"n\": 1.50\r\n}"),
    ("~/.claude/CLAUDE.md", "Mine"),
    ("~/.codex/config.toml", "model = 'a' # mine\r\n"),
];

fn users_files() -> Home {
    let home = Home::new();
    USER_FILES.iter().for_each(|(name, text)| home.put(name, text));
    home
}

fn uninstalls_cleanly(home: &Home) {
    ["claude", "codex"]
        .iter()
        .for_each(|host| drop(home.run(&["uninstall", "--host", host]).succeeds()));
    USER_FILES.iter().for_each(|(name, text)| assert_eq!(home.read(name), *text));
    let left: Vec<String> = home
        .tree("~/")
        .into_iter()
        .filter(|(name, entry)| name.starts_with('.') && !entry.starts_with('4'))
        .map(|(name, _)| name)
        .collect();
    assert_eq!(left.len(), USER_FILES.len(), "{left:?}");
}

fn in_a_turn() -> Home {
    let home = Home::on();
    home.put("a.py", "old");
    home.prompt("p1", "go").passes();
    home
}

pub fn edited_project() -> Home {
    let home = in_a_turn();
    home.put("b.py", "old");
    ["a.py", "b.py", "new.py"].iter().for_each(|name| home.subagent_writes(name, "new"));
    home
}

const fn command(
    name: &'static str,
    prepare: fn() -> Home,
    arguments: &'static [&'static str],
    afterwards: fn(&Home),
) -> Scenario {
    Scenario { name, prepare, arguments, input: |_| String::new(), afterwards }
}

pub const SCENARIOS: &[Scenario] = &[
    command("install", users_files, &["install", "--statusline"], uninstalls_cleanly),
    command(
        "install for Codex",
        users_files,
        &["install", "--host", "codex", "--no-native-agents"],
        uninstalls_cleanly,
    ),
    command(
        "uninstall",
        || users_files().install(&["--statusline"]),
        &["uninstall"],
        uninstalls_cleanly,
    ),
    command(
        "toggle",
        || Home::installed(&[]),
        &["off"],
        |home| drop(home.run(&["status"]).succeeds()),
    ),
    command("undo", edited_project, &["undo", "1", "--yes"], |home| {
        let first_undo = home.run(&["checkpoints", "--json"]).json()[1]["number"].to_string();
        home.run(&["undo", &first_undo, "--yes"]).succeeds();
        assert_eq!(["a.py", "b.py", "new.py"].map(|name| home.read(name)), ["new"; 3]);
    }),
    Scenario {
        input: |home| home.payload(&write("a.py")).to_string(),
        ..command("counted edit", in_a_turn, &["hook"], |home| {
            assert_eq!(["b.py", "c.py"].map(|name| home.write(name).verdict()), ["pass", "deny"]);
            home.put("a.py", "new");
            let done = merged(write("a.py"), &json!({ "hook_event_name": "PostToolUse" }));
            home.hook(&done).succeeds();
            let undone = home.run(&["undo", "--yes"]);
            let is_owned_up = undone.stdout.contains("saving it failed")
                || undone.stderr.contains("could not be saved");
            assert!(home.read("a.py") == "old" || is_owned_up, "{undone:?}");
        })
    },
    Scenario {
        input: |home| home.payload(&bash("echo 1 > a.py")).to_string(),
        ..command("denial", in_a_turn, &["hook"], |home| {
            drop(home.run(&["log"]).succeeds().says("a.py"));
        })
    },
];
