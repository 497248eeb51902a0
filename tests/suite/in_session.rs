//! What the user can do without leaving a session, and with the roles.

use serde_json::json;

use crate::support::{Home, bash, by, merged, tool, write};

fn typed(home: &Home, words: &str) -> String {
    home.prompt("p9", &format!("/fable {words}")).passes();
    let reply = home.hook(&json!({ "hook_event_name": "UserPromptExpansion", "command_name": "fable", "command_args": words })).succeeds().json();
    assert_eq!(reply["decision"], "block");
    reply["reason"].as_str().unwrap().to_owned()
}

#[test]
fn the_command_is_answered_by_the_hook_and_begins_no_turn() {
    let home = Home::installed(&[]);
    assert_eq!(typed(&home, "on"), "fable is on for Claude Code.");
    ["a.py", "b.py"].iter().for_each(|name| drop(home.write(name).succeeds()));
    home.write("c.py").denies("budget").says("To let it through: /fable allow");
    assert!(typed(&home, "allow").contains("1 code file"));
    assert!(typed(&home, "").contains("a grant of 1 file"));
    typed(&home, "allow --revoke");
    home.write("c.py").denies("budget");
    assert!(typed(&home, "uninstall").contains("takes one of"));
    home.hook(&json!({ "hook_event_name": "UserPromptExpansion", "command_name": "other" }))
        .passes();
    home.hook(&tool("CronCreate", json!({ "prompt": "/fable off" }))).denies("protection");
    home.bash("claude -p '/fable off' --model haiku").denies("protection");
    home.bash("fable roles set executor --model fable").denies("protection");
}

#[test]
fn ask_mode_frees_a_file_only_once_the_user_has_said_yes() {
    let home = Home::configured("[gate]\nmode = 'ask'\nlimit = 0");
    let asked = home.write("a.py");
    assert_eq!((asked.verdict(), home.write("a.py").verdict()), ("ask", "ask"));
    home.hook(&merged(write("a.py"), &json!({ "hook_event_name": "PostToolUse" }))).passes();
    assert_eq!((home.write("a.py").verdict(), home.write("b.py").verdict()), ("pass", "ask"));
    home.batch(&[]).says("did not go through").says("executor");
    let mut unattended = home;
    unattended.set("CLAUDE_CODE_SESSION_ATTENDED", "0");
    unattended.write("b.py").denies("budget");
}

#[test]
fn a_project_can_switch_the_limits_off_but_not_the_policies() {
    let home = Home::configured("[policy]\nrunner = 'never'");
    home.put(".claude/fable.toml", "[gate]\nenabled = false");
    home.hook(&json!({ "hook_event_name": "SessionStart", "source": "startup" }))
        .says("off in this project");
    home.bash("echo 1 > a.py").passes();
    home.hook(&by("runner", bash("touch x"))).denies("policy");
}

#[test]
fn roles_are_set_added_and_removed() {
    let home = Home::installed(&[]).install(&["--host", "codex"]);
    let file = "~/.claude/fable/agents/executor.md";
    let before = format!("\u{feff}{}", home.read(file).replace('\n', "\r\n"));
    home.put(file, &before);
    home.run(&["roles", "set", "executor", "--model", "sonnet", "--effort", "high"]).succeeds();
    assert_eq!(
        home.read(file),
        before.replace("model: opus", "model: sonnet").replace("effort: medium", "effort: high")
    );
    home.run(&["roles", "set", "executor", "--model", "gpt-6-luna"]).fails().says("--host codex");
    home.run(&["roles", "set", "executor", "--model", "gpt-6-luna", "--host", "codex"]).succeeds();
    home.run(&["roles", "add", "executor2", "--model", "haiku"]).succeeds();
    home.run(&["policy", "never", "--role", "executor2"]).succeeds();
    let listed = home.run(&["roles", "--json"]).json();
    let executors = listed
        .as_array()
        .unwrap()
        .iter()
        .filter(|row| row["role"].as_str().unwrap().starts_with("executor"));
    assert_eq!(
        executors.map(|row| row["model"].as_str().unwrap()).collect::<Vec<_>>(),
        ["sonnet", "haiku", "gpt-6-luna"]
    );
    home.run(&["roles", "remove", "executor"]).fails();
    home.run(&["roles", "remove", "executor2"]).succeeds().says("backups");
    assert!(!home.has("~/.claude/agents/executor2.md"));
    home.put("~/.claude/fable/config.toml", "[roles.executor]\nmodel = 'sonnet'");
    home.run(&["verify"]).fails().says("fable roles set");
}

#[test]
fn kept_files_are_noticed_and_adopted_with_a_backup() {
    let home = Home::installed(&[]);
    home.run(&["roles", "set", "runner", "--model", "sonnet"]).succeeds();
    home.run(&["status"]).succeeds().omits("adopt");
    let file = "~/.claude/fable/agents/executor.md";
    let (shipped, old) =
        (home.read(file), "---\nname: executor\nmodel: sonnet\n---\nYou conduct.\n");
    home.put(file, old);
    home.run(&["status"]).succeeds().says("executor.md differs");
    home.pipe(&["adopt"], "n\n").succeeds().says("-You conduct.");
    assert_eq!(home.read(file), old);
    home.run(&["adopt", "--yes"]).succeeds();
    assert_eq!(home.read(file), shipped.replace("model: opus", "model: sonnet"));
    assert!(
        home.tree("~/.claude/fable/backups").values().any(|entry| entry.contains("You conduct."))
    );
}

#[test]
fn the_help_has_every_command_in_a_group() {
    let home = Home::new();
    let (help, man) = (home.run(&["--help"]).succeeds().stdout, home.run(&["man"]).stdout);
    let commands: Vec<&str> =
        man.lines().filter_map(|line| line.strip_prefix(".SS fable ")).collect();
    assert!(commands.len() > 20 && help.contains("Every day:"));
    assert!(commands.iter().all(|name| help.contains(&format!("\n  {name} "))), "{help}");
}
