//! The limits on what the main agent spends, in both clients.

use serde_json::{Value, json};

use crate::claude::{agent, role};
use crate::support::{FABLE, HAIKU, Home, OPUS, bash, code, now, tool, write, write_lines};
use crate::{claude_rig, codex, codex_rig};

fn claude(keys: &str) -> claude_rig::Rig {
    let home = Home::installed(&["--statusline"]);
    home.put("~/.claude/fable/config.toml", format!("[gate]\npreset = \"saver\"\n{keys}"));
    claude_rig::Rig::new(home)
}

fn codex(keys: &str) -> codex_rig::Rig {
    let rig = codex_rig::Rig::new(&[]).trusted();
    rig.home.put("~/codex home/fable/config.toml", format!("[gate]\npreset = \"saver\"\n{keys}"));
    rig
}

fn first_with(requests: &[Value], words: &str) -> Option<usize> {
    requests.iter().position(|request| request.to_string().contains(words))
}

#[test]
fn claude_knows_the_limits_and_a_refused_rewrite_reaches_the_executor() {
    let rig = claude("steps = 3");
    rig.home.put("looked-at.py", "x = 1\n");
    let read = tool("Read", json!({ "file_path": rig.home.at("looked-at.py") }));
    rig.script(
        "main",
        &[
            read,
            write("small.py"),
            write_lines("big.py", 100),
            role("executor", "sub"),
            bash("true"),
        ],
    );
    rig.script("sub", &[write_lines("big.py", 100)]);
    rig.run("[[main]] go");
    let (main, brief) = (rig.requests("main"), rig.requests("sub")[0].to_string());
    assert_eq!(
        [first_with(&main, "80 new lines"), first_with(&main, "3 round trips this turn")],
        [Some(0), Some(3)]
    );
    assert_eq!(rig.last_request("main").matches("hand the rest over").count(), 1);
    assert!(rig.results("main")[2].contains("saved as a draft") && rig.home.has("big.py"));
    for words in ["changed: small.py", "read: looked-at.py", "<draft for", ".drafts/"] {
        assert!(brief.contains(words) && first_with(&main, words).is_none(), "{words}");
    }
    assert!(brief.contains("value_99 = 99"));
    assert_eq!(rig.home.logged(), ["deny lines", "note steps"]);
    let report = rig.home.run(&["report", "--json"]).succeeds().json();
    let obeyed = json!({ "delegated": 1, "advised": 0, "other_route": 0, "stopped": 0 });
    assert_eq!(
        (&report["obedience"]["denials"], &report["obedience"]["notes"]),
        (&obeyed, &obeyed)
    );
}

#[test]
fn the_executor_can_read_a_long_draft_without_asking() {
    let rig = claude("");
    rig.script("main", &[write_lines("big.py", 900), role("executor", "sub")]);
    rig.script("sub", &[tool("Read", json!({ "file_path": claude_rig::SAVED_OUTPUT }))]);
    rig.run("[[main]] go");
    assert!(rig.results("sub")[0].contains("value_899 = 899"), "{:?}", rig.results("sub"));
}

#[test]
fn claude_with_nobody_to_ask_starts_no_large_workflow() {
    let rig = claude("delegates = 2");
    let script = "export const meta = {name:'w',description:'d',phases:[]}\nawait parallel(Array.from({length: 20}, () => () => agent('[[many]] go', {agentType: 'runner'})))";
    rig.script(
        "main",
        &[
            tool("Workflow", json!({ "script": script })),
            role("runner", "one"),
            role("runner", "one"),
            role("runner", "third"),
        ],
    );
    ["many", "one", "third"].iter().for_each(|name| rig.script(name, &[]));
    rig.run("[[main]] go");
    rig.assert_models(&[("main", FABLE), ("one", HAIKU)]);
    let results = rig.results("main");
    assert!(results[0].contains("20 agents") && results[3].contains("agent 3"), "{results:?}");
}

#[test]
fn claudes_roles_keep_their_files_and_their_routes() {
    let rig = claude("");
    let raised = json!({ "subagent_type": "runner", "model": "opus", "effort": "max" });
    rig.script("main", &[agent("raised", &raised), role("executor", "first")]);
    rig.script("first", &[role("executor", "twin"), role("deep-reasoner", "second")]);
    rig.script("second", &[role("runner", "third")]);
    ["raised", "twin", "third"].iter().for_each(|name| rig.script(name, &[]));
    rig.run("[[main]] go");
    rig.assert_models(&[("main", FABLE), ("raised", HAIKU), ("first", OPUS), ("second", OPUS)]);
    assert_eq!(rig.requests("raised")[0]["output_config"]["effort"], "low");
    assert_eq!(rig.home.logged(), ["reroute ceiling", "deny routes", "deny routes"]);
}

#[test]
fn claude_holds_a_cold_prompt_only_in_a_terminal() {
    let rig = claude("cold_tokens = 500\ndelegates = 0");
    rig.script("main", &[]);
    rig.script("later", &[role("runner", "asked")]);
    rig.script("asked", &[]);
    let mut session = rig.open(&[]);
    let id = session.say("[[main]] go");
    session.close();
    rig.age_transcript(&id);
    let mut session = rig.open(&["--resume", &id]);
    session.say("[[main]] again");
    session.close();
    assert_eq!((rig.requests("main").len(), rig.home.logged().len()), (2, 0));
    rig.age_transcript(&id);
    let terminal = rig.terminal(&["--resume", &id]);
    terminal.enter("[[later]] go");
    terminal.shows("the prompt cache expired");
    assert!(rig.requests("later").is_empty());
    terminal.press("Enter");
    terminal.shows("this would be agent 1 of the turn");
    assert!(rig.requests("asked").is_empty());
    terminal.press("Enter");
    crate::support::eventually(|| !rig.requests("asked").is_empty());
}

#[test]
fn claudes_weekly_figure_reaches_the_status_line_and_tightens_the_gate() {
    let mut rig = claude("[quota]\nstrict_above = 80");
    rig.subscribe(0.85, now() + 3 * 86_400);
    rig.script("main", &[]);
    rig.script("later", &[write("a.py")]);
    let terminal = rig.terminal(&[]);
    terminal.enter("[[main]] go");
    terminal.shows("week 85%, runs out in 16h");
    terminal.enter("[[later]] go");
    terminal.shows("the strict preset applies");
    crate::support::eventually(|| rig.home.logged() == ["deny budget"]);
}

#[test]
fn codex_counts_lines_and_round_trips_and_hands_the_draft_on() {
    let rig = codex("steps = 3\ndelegates = 1");
    let patch = |file: &str, lines| {
        format!(
            "*** Begin Patch\n*** Add File: {file}\n+{}\n*** End Patch",
            code("value", lines).trim().replace('\n', "\n+")
        )
    };
    let twice = json!({ "type": "custom_tool_call", "name": "exec", "input": "await tools.exec_command({cmd:'cat seen.txt'}); await tools.exec_command({cmd:'ls'})" });
    let through_shell =
        |file, lines| codex_rig::shell(&format!("apply_patch <<'E'\n{}\nE", patch(file, lines)));
    rig.script(
        "root",
        &[
            twice.clone(),
            through_shell("a.py", 60),
            twice,
            through_shell("b.py", 30),
            codex::delegate("executor", "sub"),
            codex::delegate("runner", "second"),
        ],
    );
    ["sub", "second"].iter().for_each(|name| rig.script(name, &[]));
    rig.run("[[root]] go", "workspace-write");
    let (root, brief) = (rig.requests("root"), rig.requests("sub")[0].to_string());
    assert_eq!(
        [first_with(&root, "80 new lines"), first_with(&root, "3 round trips this turn")],
        [Some(0), Some(3)]
    );
    assert!(
        rig.home.has("a.py")
            && rig.results("root")[3].contains("used: 60")
            && rig.requests("second").is_empty()
    );
    for words in ["changed: a.py", "read: seen.txt", "<draft for"] {
        assert!(brief.contains(words) && first_with(&root, words).is_none(), "{words}");
    }
    assert_eq!(
        rig.home.logged(),
        ["note steps", "deny lines", "role-start role", "role-end role", "deny fan-out"]
    );
}

#[test]
fn codexs_weekly_figure_tightens_the_gate() {
    let rig = codex("[quota]\nstrict_above = 80");
    rig.report_week(91, now() + 86_400);
    rig.script("root", &[]);
    rig.run("[[root]] go", "workspace-write");
    rig.script("later", &[codex_rig::add("a.py")]);
    rig.run("[[later]] go", "workspace-write");
    assert!(
        !rig.home.has("a.py")
            && first_with(&rig.requests("later"), "edit no code files") == Some(0)
    );
    rig.home.run(&["status"]).succeeds().says("week 91%").says("strict applies");
}

#[test]
fn claudes_transcripts_show_whether_fable_was_on() {
    let rig = claude("");
    rig.script("main", &[]);
    for switch in ["on", "on", "off"] {
        rig.home.run(&[switch]).succeeds();
        rig.run("[[main]] go");
    }
    let compared = &rig.home.run(&["report", "--json"]).succeeds().json()["before_and_after"];
    assert_eq!([&compared["on"]["turns"], &compared["off"]["turns"]], [2, 1]);
}

#[test]
fn the_report_counts_a_compaction_as_claude_does() {
    let rig = claude("");
    rig.script("main", &[bash("true")]);
    let mut session = rig.open(&[]);
    session.say("[[main]] go");
    session.say("/compact");
    let events = session.close();
    let billed = &events.iter().rfind(|event| event["type"] == "result").unwrap()["total_cost_usd"];
    let report = rig.home.run(&["report", "--json"]).succeeds().json();
    let gap = report["total"]["cost_usd"].as_f64().unwrap() - billed.as_f64().unwrap();
    assert!(
        gap.abs() < 1e-9 && report["rows"][1]["key"] == "side requests",
        "{report} against {billed}"
    );
}
