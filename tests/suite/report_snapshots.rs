//! The words of `report` and `replay`, whole.

use serde_json::json;

use crate::support::history::History;
use crate::support::{Home, OPUS, bash, fixture, tool, write, write_lines};

/// Two days of work: long jobs, a denial that is obeyed, a delegate and a lost cache.
fn worked_in() -> Home {
    let home = Home::new();
    let mut history = History::new("parser");
    history.line(json!({ "type": "ai-title", "aiTitle": "Parser work" }));
    history.prompt("rewrite the parser").call(&write_lines("a.py", 100), "ok").work(40).answer();
    history
        .prompt("why does it fail?")
        .call(&tool("Read", json!({ "file_path": "/p/app/big.log" })), &"r".repeat(90_000))
        .answer();
    history.time += 86_400;
    history.pause().prompt("add the lexer").call(&write("a.py"), "ok").call(&write("b.py"), "ok");
    history.call(&write("c.py"), "hook error: fable: refused by policy, not a fault: no");
    let mut delegate = History::new("delegate");
    delegate.model = OPUS;
    delegate.time = history.time + 5;
    delegate.work(20).answer().save_as(&home, "parser/subagents/agent-1");
    home.put(
        "~/.claude/projects/-p-app/parser/subagents/agent-1.meta.json",
        r#"{"agentType":"executor"}"#,
    );
    history.call(&tool("Agent", json!({ "subagent_type": "executor" })), "done").answer();
    history.prompt("run it").call(&bash("echo 1 > d.py"), "").work(12).answer().save(&home);
    home
}

#[test]
fn report_of_a_recorded_session() {
    let home = Home::on();
    home.link("~/.claude/projects", fixture("fixtures/claude/transcripts/projects"));
    insta::assert_snapshot!(home.run(&["report", "--all"]).succeeds().stdout);
}

#[test]
fn report_of_two_days() {
    insta::assert_snapshot!(worked_in().run(&["report", "--all"]).succeeds().stdout);
}

#[test]
fn report_by_day_as_csv() {
    let shown = worked_in().run(&["report", "--all", "--by", "day", "--csv"]).succeeds();
    insta::assert_snapshot!(shown.stdout);
}

#[test]
fn replay_of_two_days() {
    insta::assert_snapshot!(worked_in().run(&["replay", "--turns"]).succeeds().stdout);
}
