use serde_json::json;

use crate::support::{Home, Outcome, by, code, tool, write_lines};

const DRAFTS: &str = "~/.claude/fable/state/s1.drafts";

fn start(home: &Home, role: &str) -> Outcome {
    home.hook(&by(role, json!({ "hook_event_name": "SubagentStart" }))).succeeds()
}

fn drafts(home: &Home) -> Vec<String> {
    home.tree(DRAFTS).into_keys().skip(1).map(|name| format!("~/{name}")).collect()
}

#[test]
fn the_next_executor_gets_the_draft_and_the_files() {
    let home = Home::with_preset("saver");
    start(&home, "executor").passes();
    home.batch(&[tool("Read", json!({ "file_path": home.at("src/읽음.py") }))]).succeeds();
    home.bash("cd lib && sed -n 1,9p x.rs; cat y.rs | head").passes();
    home.write("small.py").passes();
    let denial = home
        .hook(&write_lines("big.py", 600))
        .denies("lines")
        .says("saved as a draft")
        .omits(".drafts");
    assert_eq!(denial.stderr.lines().count(), 3);
    let saved = drafts(&home).remove(0);
    assert_eq!(
        (home.read(&saved), home.mode(&saved), home.mode(DRAFTS)),
        (code("value", 600), 0o600, 0o700)
    );
    start(&home, "runner").passes();
    start(&home, "fable:executor")
        .says("changed: small.py")
        .says("read: src/읽음.py, lib/x.rs, lib/y.rs")
        .says("edit of big.py")
        .says("value_599 = 599")
        .says(home.at(&saved).to_str().unwrap());
    start(&home, "executor").says("small.py").omits("draft");
    home.prompt("p2", "something else").passes();
    start(&home, "executor").passes();
    assert!(!home.read("~/.claude/fable/log.jsonl").contains("value_"));
}

#[test]
fn every_kind_of_refused_typing_is_kept_unless_it_is_small() {
    let home = Home::with_preset("strict");
    home.write("a.py").denies("budget").omits("draft");
    home.bash(&format!("cat > a.py <<'E'\n{}E", code("shell", 30)))
        .denies("shell-write")
        .says("draft");
    home.hook(&tool(
        "Edit",
        json!({ "file_path": "b.py", "old_string": "before", "new_string": code("edit", 30) }),
    ))
    .denies("budget")
    .says("draft");
    home.bash(&format!("fable off # {}", "x".repeat(300))).denies("protection").omits("draft");
    start(&home, "executor")
        .says("shell_29")
        .says(r"<old>\nbefore\n</old>")
        .says("edit_29")
        .omits("xxx");
}

#[test]
fn a_draft_that_the_main_agent_then_applied_is_not_handed_on() {
    let home = Home::with_preset("saver");
    home.hook(&write_lines("big.py", 600)).denies("lines");
    home.run(&["allow", "1"]).succeeds();
    home.hook(&write_lines("big.py", 600)).succeeds();
    start(&home, "executor").says("changed: big.py").omits("draft");
}

#[test]
fn drafts_are_swept_with_the_state() {
    let home = Home::with_preset("saver");
    home.hook(&write_lines("big.py", 600)).denies("lines");
    ["s1.json", ".swept"]
        .iter()
        .for_each(|name| home.age(&format!("~/.claude/fable/state/{name}"), 30));
    home.hook(
        &json!({ "hook_event_name": "UserPromptSubmit", "session_id": "s2", "prompt": "hi" }),
    )
    .succeeds();
    assert!(!home.has(DRAFTS));
}

#[test]
fn the_denial_promises_only_what_will_happen() {
    let home = Home::with_preset("saver");
    home.put(DRAFTS, "not a folder");
    home.hook(&write_lines("big.py", 600)).denies("lines").omits("draft");
    assert_eq!(home.logged(), ["fail-open draft", "deny lines"]);
}
