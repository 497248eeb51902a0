use serde_json::json;

use crate::support::{Home, Outcome, bash, finish, merged};

fn session_start(home: &Home, source: &str) -> Outcome {
    home.hook(&json!({ "hook_event_name": "SessionStart", "source": source }))
}

#[test]
fn each_change_reaches_an_open_session_once() {
    let home = Home::installed(&[]);
    session_start(&home, "startup").passes();
    home.prompt("p1", "hi").passes();
    home.run(&["off"]).succeeds();
    assert_eq!(
        home.prompt("p2", "hi").says("no longer apply").json()["hookSpecificOutput"]["hookEventName"],
        "UserPromptSubmit"
    );
    home.prompt("p3", "hi").passes();
    home.run(&["on"]).succeeds();
    session_start(&home, "resume").passes();
    home.prompt("p4", "hi").says("delegate the typing");
    home.prompt("p5", "hi").passes();
    home.run(&["off"]).succeeds();
    session_start(&home, "compact").passes();
    home.prompt("p6", "hi").passes();
}

#[test]
fn a_session_with_no_state_is_told_only_if_the_switch_moved_since_it_began() {
    let home = Home::installed(&[]);
    let resumed = |session: &str, began: &str| {
        home.put("~/t.jsonl", format!("{{\"type\":\"x\"}}\n{{\"timestamp\":\"{began}\"}}\n"));
        home.hook(&json!({ "hook_event_name": "UserPromptSubmit", "prompt": "hi", "session_id": session, "transcript_path": home.at("~/t.jsonl") }))
    };
    resumed("older", "2020-01-01T00:00:00Z").says("fable is now on");
    resumed("newer", "2999-01-01T00:00:00Z").passes();
}

#[test]
fn the_environment_turns_one_session_off() {
    let mut home = Home::installed(&[]);
    home.set("FABLE", "off");
    session_start(&home, "startup").passes();
    home.prompt("p1", "hi").says("no longer apply");
    home.bash("echo 1 > a.py").passes();
    home.env.remove("FABLE");
    home.hook(&merged(bash("echo 1 > a.py"), &json!({ "session_id": "s2" }))).denies("shell-write");
}

#[test]
fn a_plugin_sends_the_instructions_and_names_its_roles() {
    let mut home = Home::installed(&["--plugin"]);
    home.set("CLAUDE_PLUGIN_ROOT", home.at("~/.claude/skills/fable"));
    session_start(&home, "startup").says("`fable:executor`");
    session_start(&home, "resume").passes();
    home.prompt("p1", "hi").passes();
    home.bash("echo 1 > a.py").denies("shell-write").says("\"fable:executor\" (Opus)");
}

#[test]
fn the_switch_changes_two_entries_and_nothing_else() {
    let home = Home::new();
    home.run(&["on"]).fails().says("fable install");
    assert!(!home.has("~/.claude"));
    let home = home.install(&[]);
    let on = home.tree("~/");
    home.run(&["off"]).succeeds();
    let changed: Vec<String> = home
        .tree("~/")
        .into_iter()
        .filter(|(name, entry)| on.get(name) != Some(entry))
        .map(|(name, _)| name)
        .collect();
    assert_eq!(changed, [".claude/.fable-state", ".claude/fable/active.md"]);
    assert_eq!(home.read("~/.claude/fable/active.md"), "");
}

#[test]
fn toggles_at_once_leave_switch_and_link_agreeing() {
    let home = Home::installed(&[]);
    for _ in 0..5 {
        let racing: Vec<_> =
            ["on", "off"].repeat(6).iter().map(|verb| home.start(&[verb], "")).collect();
        racing.into_iter().for_each(|child| drop(finish(child).succeeds()));
        assert_eq!(
            home.read("~/.claude/.fable-state") == "off\n",
            home.read("~/.claude/fable/active.md").is_empty()
        );
    }
}
