use serde_json::json;

use crate::support::{FABLE, HAIKU, Home, OPUS, bash, by, finish, merged, tool, write};

fn spent() -> Home {
    let home = Home::on();
    spend(&home);
    home
}

fn spend(home: &Home) {
    home.write("a.py").passes();
    home.write("b.py").succeeds().says("last code file");
}

#[test]
fn the_third_file_is_denied_with_a_way_forward() {
    let home = spent();
    let denial = home
        .write("c.py")
        .denies("budget")
        .says("c.py")
        .says("a.py, b.py")
        .says("\"executor\" (Opus)")
        .says("\"runner\" (Haiku)");
    assert!(
        denial.stderr.lines().count() <= 3
            && denial.json()["systemMessage"].as_str().unwrap().lines().count() == 1
    );
    assert_eq!(home.json("~/.claude/fable/state/s1.json")["files"].as_array().unwrap().len(), 2);
}

#[test]
fn every_edit_tool_counts_and_extensions_ignore_case() {
    let home = spent();
    home.hook(&tool("Edit", json!({ "file_path": "C.PY" }))).denies("budget");
    home.hook(&tool("MultiEdit", json!({ "file_path": "/tmp/x.mts" }))).denies("budget");
    home.hook(&tool("NotebookEdit", json!({ "notebook_path": "주문 내역.ipynb" })))
        .denies("budget")
        .says("주문 내역.ipynb");
}

#[test]
fn other_files_subagents_and_the_off_switch_are_free() {
    let home = spent();
    for name in ["README.md", "a.json", "Makefile", "a.py.txt", "next.js/notes"] {
        home.write(name).passes();
    }
    home.hook(&by("executor", write("c.py"))).passes();
    home.hook(&merged(write("c.py"), &json!({ "agent_id": "", "agent_type": "executor" })))
        .denies("budget");
    home.put("~/.claude/.fable-state", "off");
    home.write("c.py").passes();
}

#[test]
fn one_file_counts_once_however_it_is_spelt() {
    let home = spent();
    home.link("here", ".");
    home.link("alias.py", "a.py");
    for spelling in ["a.py", "./a.py", "x/../a.py", "here/a.py", "alias.py"] {
        home.hook(&write(spelling)).passes();
    }
    home.link("notes.txt", "c.py");
    home.write("notes.txt").denies("budget");
}

#[test]
fn a_new_prompt_or_session_has_its_own_budget() {
    let home = spent();
    home.hook(&merged(write("c.py"), &json!({ "session_id": "s2" }))).passes();
    home.write("c.py").denies("budget");
    home.hook(&merged(write("c.py"), &json!({ "prompt_id": "p2" }))).passes();
}

#[test]
fn a_notification_carries_the_budget_and_a_typed_message_refills_it() {
    let home = Home::on();
    home.prompt("p1", "go").passes();
    spend(&home);
    let third = merged(write("c.py"), &json!({ "prompt_id": "p2" }));
    home.hook(&by("executor", third.clone())).passes();
    home.prompt("p2", "<task-notification>\n<task-id>1</task-id>").passes();
    home.hook(&third).denies("budget");
    home.prompt("p2", "queued mid-turn, about a <task-notification>").passes();
    home.hook(&third).passes();
}

#[test]
fn of_64_hooks_at_once_exactly_two_pass() {
    for _ in 0..3 {
        let home = Home::on();
        let mut waiting: Vec<_> =
            (0..64).map(|_| home.command(&home.binary).arg("hook").spawn().unwrap()).collect();
        let inputs: Vec<_> = waiting.iter_mut().map(|child| child.stdin.take().unwrap()).collect();
        for (number, input) in inputs.iter().enumerate() {
            serde_json::to_writer(input, &home.payload(&write(format!("{number}.py")))).unwrap();
        }
        drop(inputs);
        let codes: Vec<i32> = waiting.into_iter().map(|child| finish(child).code).collect();
        assert_eq!(
            [0, 2].map(|wanted| codes.iter().filter(|code| **code == wanted).count()),
            [2, 62]
        );
        assert_eq!(home.log().len(), 62);
    }
}

#[test]
fn corrupt_state_heals() {
    for corrupt in [
        "",
        "{\"prompt_id\": \"p1\", \"fi",
        "[]",
        "{\"prompt_id\":\"p1\",\"files\":7}",
        &"\0".repeat(9000),
    ] {
        let home = Home::on();
        home.put("~/.claude/fable/state/s1.json", corrupt);
        spend(&home);
        home.write("c.py").denies("budget");
    }
}

#[test]
fn a_session_id_cannot_leave_the_state_folder() {
    let home = Home::on();
    for id in ["../../../escape", "/tmp/escape", "a/b", "ab", "..", &"x".repeat(999)] {
        home.hook(&merged(write("a.py"), &json!({ "session_id": id }))).passes();
    }
    let states: Vec<String> =
        home.tree("~/").into_keys().filter(|name| name.ends_with(".json")).collect();
    assert!(
        states.len() == 6 && states.iter().all(|name| name.starts_with(".claude/fable/state/")),
        "{states:?}"
    );
}

#[test]
fn idle_state_is_swept_but_not_on_every_call() {
    let home = Home::on();
    let plant = |name: &str, hours| {
        home.put(name, "{}");
        home.age(name, hours);
    };
    plant("~/.claude/fable/state/old.json", 30);
    plant("~/.claude/fable/state/recent.json", 20);
    home.write("a.py").passes();
    assert!(
        !home.has("~/.claude/fable/state/old.json")
            && home.has("~/.claude/fable/state/recent.json")
    );
    plant("~/.claude/fable/state/old.json", 30);
    home.prompt("p2", "again").passes();
    assert!(home.has("~/.claude/fable/state/old.json"));
}

#[test]
fn with_no_turn_identity_edits_pass() {
    let home = Home::on();
    for name in ["a.py", "b.py", "c.py"] {
        home.hook(&merged(write(name), &json!({ "prompt_id": null }))).passes();
    }
    home.hook(&merged(bash("echo 1 > a.py"), &json!({ "prompt_id": null }))).denies("shell-write");
}

#[test]
fn the_gate_stands_aside_for_a_main_model_no_dearer_than_the_executor() {
    let home = spent();
    let as_model =
        |model: Option<&str>| home.hook(&merged(write("c.py"), &json!({ "model": model })));
    for cheaper in [
        HAIKU,
        "claude-haiku-4-5-20251001",
        "claude-sonnet-5-6[1m]",
        "us.anthropic.claude-sonnet-4-6-20260101-v1:0",
        "claude-sonnet-5@20260301",
        OPUS,
        "claude-opus-4-8",
    ] {
        assert_eq!(as_model(Some(cheaper)).verdict(), "pass");
    }
    for gated in [Some(FABLE), Some("somebody-else"), None] {
        as_model(gated).denies("budget");
    }
    home.put("~/.claude/agents/executor.md", "---\nname: executor\nmodel: sonnet\n---\n");
    as_model(Some(OPUS)).denies("budget").says("\"executor\" (Sonnet)");
}

#[test]
fn repeated_denials_get_shorter_and_each_has_a_line_for_the_user() {
    let home = spent();
    let denials = ["c.py", "d.py", "e.py", "f.py"]
        .map(|name| home.write(name).denies("budget").says(name).says("executor"));
    assert!(denials[2].stderr.len() * 2 < denials[0].stderr.len());
    assert!(
        denials.iter().all(|denial| denial.json()["systemMessage"]
            .as_str()
            .unwrap()
            .ends_with("! fable allow"))
    );
}

#[test]
fn a_grant_outlives_the_turn_until_it_is_used() {
    let home = spent();
    home.run(&["allow", "2"]).succeeds().says("2 code files");
    home.prompt("p1", "go on").passes();
    let verdicts = ["a.py", "b.py", "c.py", "d.py", "e.py"].map(|name| home.write(name).verdict());
    assert_eq!(verdicts, ["pass", "pass", "pass", "pass", "deny"]);
    home.prompt("p1", "more").passes();
    spend(&home);
    home.write("c.py").denies("budget");
}

#[test]
fn a_grant_belongs_to_one_session_and_expires() {
    let mut home = spent();
    home.set("CLAUDE_CODE_SESSION_ID", "other");
    home.run(&["allow", "1"]).succeeds();
    home.write("c.py").denies("budget");
    home.put(
        "~/.claude/fable/state/s1.json",
        merged(
            home.json("~/.claude/fable/state/s1.json"),
            &json!({ "granted": 5, "granted_until": 1 }),
        )
        .to_string(),
    );
    home.write("c.py").denies("budget");
    Home::on().run(&["allow", "1"]).fails().says("no session");
    home.run(&["allow", "0"]).fails();
}

#[test]
fn saving_the_state_keeps_keys_of_other_versions() {
    let home = Home::on();
    home.put("~/.claude/fable/state/s1.json", r#"{"prompt_id":"p0","later":{"a":[1,"둘"]}}"#);
    home.prompt("p1", "go").passes();
    spend(&home);
    home.run(&["allow", "1"]).succeeds();
    assert_eq!(home.json("~/.claude/fable/state/s1.json")["later"], json!({ "a": [1, "둘"] }));
}
