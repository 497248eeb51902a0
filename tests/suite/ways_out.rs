//! Grants, the pause, and what a refusal does not cost.

use serde_json::{Value, json};

use crate::support::{Home, Outcome, bash, by, merged, tool, write, write_lines};

fn with_id(id: &str, call: Value) -> Value {
    merged(call, &json!({ "tool_use_id": id }))
}

fn slash(home: &Home, words: &str) -> Outcome {
    let command = json!({ "hook_event_name": "UserPromptExpansion", "command_name": "fable" });
    home.hook(&merged(command, &json!({ "command_args": words }))).succeeds()
}

#[test]
fn a_grant_lets_one_shell_write_through() {
    let home = Home::installed(&[]);
    home.bash("sed -i s/a/b/ a.py").denies("shell-write").says("/fable allow").omits("fable off");
    slash(&home, "allow");
    home.bash("sed -i s/a/b/ a.py b.py").passes();
    home.bash("sed -i s/b/c/ a.py").denies("shell-write");
}

#[test]
fn one_grant_lifts_the_hand_over_for_the_turn_whatever_else_it_frees() {
    for call in [bash("ls"), write("a.py"), bash("echo 1 > a.py")] {
        let home = Home::with_preset("strict");
        for _ in 0..3 {
            home.batch(&[bash("ls")]).succeeds();
        }
        assert_eq!(home.hook(&call).verdict(), "deny");
        slash(&home, "allow");
        home.hook(&call).succeeds();
        for _ in 0..5 {
            home.batch(&[bash("ls")]).passes();
            home.bash("ls").passes();
        }
        home.prompt("p1", "next").passes();
        for _ in 0..3 {
            home.batch(&[bash("ls")]).succeeds();
        }
        home.bash("ls").denies("handover");
    }
}

#[test]
fn a_pause_lifts_the_limits_in_one_session_and_nothing_else() {
    let home = Home::installed(&[]);
    home.put("a.py", "old");
    home.prompt("p1", "go").passes();
    slash(&home, "pause").says("until `fable resume`");
    home.prompt("p1", "now").says("paused fable in this session");
    home.play(&bash("echo new > a.py"), || home.put("a.py", "new"));
    home.hook(&tool("Agent", json!({ "subagent_type": "fork" }))).passes();
    home.pipe(&["statusline"], home.payload(&json!({})).to_string()).says("fable paused");
    home.run(&["status"]).says("paused");
    home.run(&["undo", "--yes"]).succeeds();
    assert_eq!(home.read("a.py"), "old");
    home.bash("fable off").denies("protection").omits("/fable off");
    home.hook(&merged(bash("echo 1 > a.py"), &json!({ "session_id": "s2" }))).denies("shell-write");
    home.run(&["policy", "never", "--role", "runner"]).succeeds();
    home.hook(&by("runner", bash("touch x"))).denies("policy");
    home.age("~/.claude/fable/state/s1.json", 72);
    home.age("~/.claude/fable/state/.swept", 2);
    home.hook(&json!({ "hook_event_name": "UserPromptSubmit", "session_id": "s2", "prompt": "x" }));
    home.bash("echo 1 > b.py").passes();
    slash(&home, "resume");
    home.prompt("p1", "again").says("at most 2 code files");
    home.bash("echo 1 > a.py").denies("shell-write");
    for command in ["fable pause", "fable config set gate.limit 9", "fable replay --offer"] {
        home.bash(command).denies("protection");
    }
    home.bash("fable resume; fable config; fable replay").passes();
}

#[test]
fn what_the_client_declines_spends_nothing() {
    let answer = |call: &Value, text: &str| merged(call.clone(), &json!({ "tool_response": text }));
    for refusal in [
        "Claude requested permissions to write to a.py, but you haven't granted it yet.",
        "The user doesn't want to proceed with this tool use.",
        "Permission for this action was denied by the Claude Code auto mode classifier.",
        "PreToolUse:Write hook error: not on a Friday",
    ] {
        let home = Home::with_preset("saver");
        let calls = [("1", "a.py"), ("2", "a.py"), ("3", "b.py")]
            .map(|(id, file)| with_id(id, write_lines(file, 25)));
        for call in &calls {
            home.hook(call).succeeds();
        }
        let [first, second, third] = &calls;
        home.batch(&[
            answer(first, refusal),
            answer(second, "File created"),
            answer(third, refusal),
        ]);
        home.hook(&write_lines("c.py", 56)).denies("lines").says("used: 25");
        home.hook(&write_lines("c.py", 55)).succeeds();
        home.batch(&[]).passes();
        home.write("d.py").denies("budget").says("used: a.py, c.py");
        slash(&home, "allow");
        let granted = with_id("4", write("d.py"));
        home.hook(&granted).succeeds();
        home.batch(&[answer(&granted, refusal)]).passes();
        home.write("e.py").succeeds();
    }
}

#[test]
fn a_parallel_batch_is_one_denial() {
    let home = Home::with_preset("strict");
    let batch = |names: &[&str]| -> Vec<Outcome> {
        let deny = |name: &&str| home.hook(&with_id(name, write(name))).denies("budget");
        let denials = names.iter().map(deny).collect();
        home.batch(&[]).passes();
        denials
    };
    let denials = batch(&["a.py", "b.py", "c.py", "d.py"]);
    let shown = denials.iter().map(|denial| denial.stdout.contains("systemMessage"));
    assert_eq!(shown.collect::<Vec<_>>(), [true, false, false, false]);
    assert!(denials.iter().all(|denial| !denial.stderr.contains("variants")));
    assert!(denials.iter().all(|denial| denial.stderr.contains("\"executor\"")));
    batch(&["e.py"]).remove(0).says("systemMessage").omits("variants");
    batch(&["f.py"]).remove(0).says("Stop trying variants");
}

#[test]
fn a_draft_waits_through_the_next_turn_and_no_longer() {
    for (prompts, is_given) in [(1, true), (2, false)] {
        let home = Home::with_preset("strict");
        home.hook(&write_lines("big.py", 40)).denies("budget").says("draft");
        for _ in 0..prompts {
            home.prompt("p1", "yes, delegate").passes();
        }
        let start = home.hook(&by("executor", json!({ "hook_event_name": "SubagentStart" })));
        assert_eq!(start.stdout.contains("value_39"), is_given);
    }
}

#[test]
fn preset_names_each_clients_own() {
    let home = Home::installed(&[]);
    home.run(&["preset", "saver"]).succeeds();
    let home = home.install(&["--host", "codex"]);
    home.run(&["preset"]).says("Claude Code: saver").says("Codex: classic");
}
