//! A model that ignores every note is made to hand over, and is never trapped.

use serde_json::{Value, json};

use crate::claude::role;
use crate::support::{Home, bash, tool, write};
use crate::{claude_rig, codex, codex_rig};

const REFUSED: &str = "has had its";

fn claude(preset: &str) -> claude_rig::Rig {
    let home = Home::installed(&[]);
    home.run(&["preset", preset]).succeeds();
    home.sh("git init -q").succeeds();
    claude_rig::Rig::new(home)
}

/// Each of another file, since the client answers a repeated read by itself.
fn reads(rig: &claude_rig::Rig, count: usize) -> Vec<Value> {
    let read = |number| {
        let file = format!("{number}.txt");
        rig.home.put(&file, "text\n");
        tool("Read", json!({ "file_path": rig.home.at(&file) }))
    };
    (0..count).map(read).collect()
}

fn refused(results: &[String]) -> Vec<usize> {
    (0..results.len()).filter(|at| results[*at].contains(REFUSED)).collect()
}

fn run(rig: &claude_rig::Rig, arguments: &[&str]) -> Vec<String> {
    let mut session = rig.open(arguments);
    session.say("[[main]] go");
    session.close();
    rig.results("main")
}

#[test]
fn claude_is_refused_until_a_delegate_really_starts() {
    let rig = claude("saver");
    let mut steps = reads(&rig, 9);
    let later = [role("nobody", "sub"), bash("ls"), bash("git status"), role("executor", "sub")];
    steps.extend(later.into_iter().chain([bash("ls")]));
    rig.script("main", &steps);
    rig.script("sub", &[write("a.py")]);
    let results = run(&rig, &[]);
    assert_eq!(refused(&results), [8, 10], "{results:#?}");
    let warned = |request: &Value| request.to_string().contains("will be refused. If work remains");
    assert_eq!(rig.requests("main").iter().position(warned), Some(8));
    assert!(rig.home.has("a.py") && results[13].contains("a.py"));
}

#[test]
fn claude_is_not_trapped_in_plan_mode_on_opus_or_without_agent() {
    let denied = r#"{"permissions":{"deny":["Agent"]}}"#;
    for arguments in [
        &["--tools", "Read,Edit,Write"][..],
        &["--disallowedTools", "Agent"],
        &["--settings", denied],
        &["--model", "opus"],
        &["--permission-mode", "plan"],
    ] {
        let rig = claude("strict");
        let mut steps = reads(&rig, 5);
        let edits = arguments[1] != "plan";
        if edits {
            steps.extend(["a.py", "b.py", "c.py"].map(write));
        }
        rig.script("main", &steps);
        let results = run(&rig, arguments);
        assert!(
            results.iter().all(|one| !one.contains("refused by policy")),
            "{arguments:?} {results:#?}"
        );
        assert_eq!((results.len(), rig.home.has("c.py")), (steps.len(), edits), "{arguments:?}");
    }
}

#[test]
fn claude_asks_about_a_read_and_a_yes_lasts_for_the_turn() {
    let rig = claude("strict");
    rig.home.run(&["config", "set", "gate.mode", "ask"]).succeeds();
    let mut steps = reads(&rig, 6);
    steps.push(json!("all six are read"));
    rig.script("main", &steps);
    let terminal = rig.terminal(&[]);
    terminal.enter("[[main]] go");
    terminal.shows("Do you want to proceed");
    terminal.press("Enter");
    terminal.shows("all six are read");
    assert_eq!(rig.home.logged(), ["note handover", "ask handover"]);
}

#[test]
fn codex_is_refused_until_a_role_starts() {
    let rig = codex_rig::Rig::new(&[]).trusted();
    rig.home.run(&["preset", "strict", "--host", "codex"]).succeeds();
    let mut steps = vec![codex_rig::shell("ls"); 4];
    steps.extend([codex_rig::shell("git status"), codex::delegate("executor", "sub")]);
    steps.push(codex_rig::shell("ls"));
    rig.script("root", &steps);
    rig.script("sub", &[codex_rig::add("a.py")]);
    rig.run("[[root]] go", "workspace-write");
    let results = rig.results("root");
    assert_eq!(refused(&results), [3], "{results:#?}");
    assert!(rig.requests("root")[3].to_string().contains("will be refused"));
    assert!(results[6].contains("a.py"));
}

/// Under `strict`, with a root that is about to take five round trips.
fn busy_codex(first: &[Value]) -> codex_rig::Rig {
    let rig = codex_rig::Rig::new(&[]).trusted();
    rig.home.run(&["preset", "strict", "--host", "codex"]).succeeds();
    rig.home.sh("git init -q").succeeds();
    rig.home.put("here.txt", "");
    let work = vec![codex_rig::shell("ls"); 5];
    rig.script("root", &[first, &work, &[codex_rig::say("all five ran")]].concat());
    rig
}

#[track_caller]
fn assert_all_five_ran(rig: &codex_rig::Rig) {
    let results = rig.results("root");
    assert_eq!(results.iter().filter(|one| one.contains("here.txt")).count(), 5, "{results:#?}");
}

#[test]
fn codex_is_not_trapped_in_plan_mode_or_a_review() {
    for command in ["/plan", "/review"] {
        let rig = busy_codex(&[]);
        let terminal = rig.terminal(&["-m", "gpt-6.3-astra"]);
        terminal.shows("Astra");
        terminal.enter(&format!("{command} [[root]] go"));
        terminal.shows("all five ran");
        assert_all_five_ran(&rig);
    }
}

#[test]
fn codex_is_not_trapped_when_the_executor_cannot_run() {
    let rig = busy_codex(&[]);
    let server = "[mcp_servers.fable]\n";
    let config = rig.home.read(codex_rig::CONFIG);
    rig.home.put(codex_rig::CONFIG, config.replace(server, &format!("{server}enabled = false\n")));
    rig.run("[[root]] go", "workspace-write");
    assert_all_five_ran(&rig);

    let rig = busy_codex(&[codex::delegate("executor", "sub")]);
    rig.script("sub", &[json!({ "error": { "message": "no such model" } })]);
    rig.run("[[root]] go", "workspace-write");
    assert_all_five_ran(&rig);
}
