//! Each kind of denial, whole: what the model reads, then what the user sees.

use serde_json::{Value, json};

use crate::support::{Home, bash, by, tool, write, write_lines};

/// The last of the calls is the one that is denied.
#[track_caller]
fn shown(home: &Home, rule: &str, calls: &[Value]) -> String {
    let (last, earlier) = calls.split_last().unwrap();
    for call in earlier {
        home.hook(call);
    }
    let denial = home.hook(last).denies(rule);
    let for_user = denial.json()["systemMessage"].as_str().unwrap().to_owned();
    format!("{}--\n{for_user}", denial.stderr).replace(home.path.to_str().unwrap(), "~")
}

fn agent(kind: &str) -> Value {
    tool("Agent", json!({ "subagent_type": kind, "prompt": "go" }))
}

fn home(preset: &str) -> Home {
    let home = Home::installed(&[]);
    home.run(&["preset", preset]).succeeds();
    home
}

#[test]
fn of_typing() {
    let files = ["a.py", "b.py", "c.py", "d.py", "e.py"].map(write);
    insta::assert_snapshot!("budget", shown(&home("classic"), "budget", &files[..3]));
    let sed = [bash("sed -i s/a/b/ a.py")];
    insta::assert_snapshot!("shell_write", shown(&home("classic"), "shell-write", &sed));
    insta::assert_snapshot!("lines", shown(&home("saver"), "lines", &[write_lines("a.py", 500)]));
    let busy = home("strict");
    for _ in 0..3 {
        busy.batch(&[bash("ls")]);
    }
    insta::assert_snapshot!("handover", shown(&busy, "handover", &[bash("cargo test")]));
    let stubborn = home("classic");
    for file in &files[..4] {
        stubborn.hook(file);
        stubborn.batch(&[]);
    }
    insta::assert_snapshot!("third_denial", shown(&stubborn, "budget", &files[4..]));
}

#[test]
fn of_delegation() {
    let mut home = home("saver");
    insta::assert_snapshot!("fork", shown(&home, "delegation", &[agent("fork")]));
    let client = [bash("claude -p 'fix it'")];
    insta::assert_snapshot!("second_client", shown(&home, "delegation", &client));
    let workflow = [tool("Workflow", json!({ "script": "await agent('fix it')" }))];
    insta::assert_snapshot!("workflow", shown(&home, "delegation", &workflow));
    let script = "await agent('look', { agentType: 'runner', effort: 'max' })";
    let raised = [tool("Workflow", json!({ "script": script }))];
    insta::assert_snapshot!("ceiling", shown(&home, "ceiling", &raised));
    insta::assert_snapshot!("routes", shown(&home, "routes", &[by("runner", agent("executor"))]));
    let scribble = [by("runner", bash("echo x > a.py"))];
    insta::assert_snapshot!("access", shown(&home, "access", &scribble));
    home.set("CLAUDE_CODE_SESSION_ATTENDED", "0");
    insta::assert_snapshot!("fan_out", shown(&home, "fan-out", &vec![agent("executor"); 9]));
}

#[test]
fn of_the_users_own_say() {
    let home = home("classic");
    insta::assert_snapshot!("switch", shown(&home, "protection", &[bash("fable off")]));
    let config = [write(home.at("~/.claude/fable/config.toml"))];
    insta::assert_snapshot!("guarded_file", shown(&home, "protection", &config));
    home.run(&["policy", "never"]).succeeds();
    insta::assert_snapshot!("policy", shown(&home, "policy", &[bash("touch notes.md")]));
}
