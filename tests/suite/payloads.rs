use std::collections::BTreeSet;
use std::fs;

use serde_json::json;

use crate::support::{Home, bash, fixture, merged, write};

/// Every recorded payload not named here passes in silence.
#[test]
fn recorded_claude_code_payloads_get_their_verdicts() {
    let denied = [
        ("pre-sub-runner-bash-write", "access"),
        ("pre-main-agent-fork", "delegation"),
        ("pre-main-bash-auto-mode-fable-5-1", "shell-write"),
        ("pre-main-monitor", "shell-write"),
        ("pre-main-monitor-as-seen-by-bash-matcher", "shell-write"),
        ("pre-main-workflow", "delegation"),
    ];
    let rerouted = [
        "pre-main-agent-executor-model-fable",
        "pre-main-agent-interactive",
        "pre-main-agent-no-type",
    ];
    let mut seen = 0;
    for entry in fs::read_dir(fixture("fixtures/claude/payloads")).unwrap().flatten() {
        let (home, name) =
            (Home::on(), entry.file_name().into_string().unwrap().replace(".json", ""));
        let payload = fs::read_to_string(entry.path())
            .unwrap()
            .replace("/home/user", home.path.to_str().unwrap());
        let outcome = home.pipe(&["hook"], payload);
        println!("{name}");
        if let Some((_, rule)) = denied.iter().find(|(denied, _)| *denied == name) {
            outcome.denies(rule);
        } else if rerouted.contains(&name.as_str()) {
            assert_eq!(
                outcome.succeeds().json()["hookSpecificOutput"]["updatedInput"]["model"],
                "opus"
            );
        } else {
            outcome.passes();
        }
        assert!(home.log().iter().all(|entry| entry["event"] != "fail-open"));
        seen += 1;
    }
    assert_eq!(seen, 52);
}

#[test]
fn a_bare_fable_with_piped_input_is_the_hook() {
    let home = Home::on();
    home.pipe(&[], home.payload(&bash("echo 1 > a.py")).to_string()).denies("shell-write");
}

#[test]
fn bad_input_passes_and_leaves_a_log_line() {
    let home = Home::on();
    let inputs: [&[u8]; 6] =
        [b"", b"not json", b"[1]", b"{\"tool_name\": \"Bash\"", b"\xff\xfe", b"{\"a\" 1}"];
    for input in inputs {
        home.pipe(&["hook"], input).fails_open("hook");
    }
    assert_eq!(
        home.log().iter().filter(|entry| entry["event"] == "fail-open").count(),
        inputs.len()
    );
}

#[test]
fn odd_content_does_not_lift_the_gate() {
    let home = Home::configured("[gate]\nlimit = 0");
    let payload = home.payload(&write("a.py")).to_string();
    let (before, after) = payload.split_once("x = 1").unwrap();
    for content in [br"\ud800".to_vec(), b"\xff\xc3".to_vec(), vec![b'x'; 50 << 20]] {
        home.pipe(&["hook"], [before.as_bytes(), &content, after.as_bytes()].concat())
            .denies("budget");
    }
    home.pipe(&["hook"], format!("\u{FEFF}{payload}\r\n")).denies("budget");
    home.pipe(
        &["hook"],
        home.payload(&bash("echo LONE > a.py")).to_string().replace("LONE", r"\udc00"),
    )
    .denies("shell-write");
    home.hook(&merged(
        write("a.py"),
        &json!({ "model": { "id": 1 }, "agent_id": null, "cwd": 7, "new": [[{}]] }),
    ))
    .denies("budget");
}

#[test]
fn the_switch_may_be_saved_by_any_editor() {
    let home = Home::new();
    for on in [&b"on"[..], b" ON\r\n", b"\xEF\xBB\xBFon\r\n", b"\xFF\xFEo\0n\0\r\0\n\0"] {
        home.put("~/.claude/.fable-state", on);
        home.bash("echo 1 > a.py").denies("shell-write");
    }
}

#[test]
fn a_rule_that_needs_no_state_holds_without_it() {
    let home = Home::on();
    home.put("~/.claude/fable/state", "a file where the folder should be");
    for name in ["a.py", "b.py", "c.py"] {
        home.write(name).fails_open("state");
    }
    home.bash("echo 1 > a.py").denies("shell-write");
    assert_eq!(home.log()[0]["event"], "fail-open");
}

#[test]
fn mutated_payloads_never_crash_the_hook() {
    let (home, mut random) = (Home::on(), fastrand::Rng::with_seed(7));
    let payload = home
        .payload(&bash(
            "for f in *.{py,md}; do python3 -c \"open(f'$f','w')\" <<E > \
             \"${f%.py}\"\n$(x)\nE\ndone",
        ))
        .to_string();
    for _ in 0..300 {
        let mut bytes = payload.clone().into_bytes();
        for _ in 0..random.usize(1..4) {
            let (to, from) = (random.usize(..bytes.len()), random.usize(..bytes.len()));
            bytes[to] = bytes[from];
        }
        let outcome = home.pipe(&["hook"], &bytes);
        assert!(matches!(outcome.code, 0 | 2), "{outcome:?} for {}", bytes.escape_ascii());
    }
    // Only bad input is a reason to fail open. Any other, such as a panic, fails this however it is worded.
    let reasons: BTreeSet<String> = home
        .log()
        .iter()
        .filter(|entry| entry["event"] == "fail-open")
        .map(|entry| entry["detail"].as_str().unwrap().to_owned())
        .collect();
    assert_eq!(
        Vec::from_iter(reasons),
        ["part of the command could not be parsed", "the payload is not a valid JSON object"]
    );
}
