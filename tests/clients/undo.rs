//! Undo after the real clients' own events.

use serde_json::json;

use crate::claude::agent;
use crate::claude_rig::Rig;
use crate::support::{Home, bash, write};

fn rig() -> Rig {
    Rig::new(Home::in_git(&[("a.txt", "committed")]).install(&[]))
}

#[test]
fn a_packed_file_that_cannot_come_back_keeps_its_archive() {
    let rig = rig();
    rig.home.put("big.csv", vec![b'x'; 11 << 20]);
    rig.script("main", &[bash("gzip -c big.csv > big.csv.gz && rm big.csv"), write("new.py")]);
    rig.run("[[main]] go");
    rig.home.run(&["undo", "--yes", "--force"]).succeeds().says("what is left of big.csv");
    assert!(rig.home.has("big.csv.gz") && !rig.home.has("new.py"));
}

#[test]
fn a_bare_undo_takes_back_the_reset_and_the_model_is_told() {
    let rig = rig();
    rig.script("good", &[bash("echo good > a.txt")]);
    rig.script("bad", &[bash("git reset -q --hard")]);
    let mut session = rig.open(&[]);
    session.say("[[good]] go");
    session.say("[[bad]] go");
    rig.home.put("mine.txt", "after the turn");
    rig.home.pipe(&["undo"], "y\n").succeeds().says("[[bad]] go").omits("mine.txt");
    assert_eq!(rig.home.read("a.txt"), "good\n");
    session.say("go on");
    session.close();
    assert!(rig.last_request("bad").contains("the user ran `fable undo`"));
}

#[test]
fn a_formatted_edit_comes_back_and_two_executors_are_told_apart() {
    let rig = rig();
    let mut settings = rig.home.json("~/.claude/settings.json");
    let formatter = json!({ "matcher": "Write", "hooks": [{ "type": "command", "command": "sleep 0.3; for f in *.py; do grep -q tidy $f || echo '# tidy' >> $f; done" }] });
    settings["hooks"]["PostToolUse"].as_array_mut().unwrap().push(formatter);
    rig.home.put("~/.claude/settings.json", settings.to_string());
    let executor = |name: &str| {
        agent(
            name,
            &json!({ "subagent_type": "executor", "description": format!("write the {name}") }),
        )
    };
    rig.script("main", &[executor("lexer"), executor("parser")]);
    ["lexer", "parser"].iter().for_each(|name| rig.script(name, &[write(format!("{name}.py"))]));
    rig.run("[[main]] go");
    assert!(rig.home.read("parser.py").contains("tidy"));
    rig.home.run(&["undo", "--yes", "--agent", "parser"]).succeeds().omits("skip");
    assert!(rig.home.has("lexer.py") && !rig.home.has("parser.py"));
}

#[test]
fn codexs_scripts_are_covered_until_its_turn_ends() {
    let rig = crate::codex_rig::Rig::new(&[]).trusted();
    rig.home.put("make.sh", "echo new > made.txt");
    rig.home.sh("git init -q").succeeds();
    rig.script("root", &[crate::codex_rig::shell("sh make.sh")]);
    rig.run("[[root]] go", "workspace-write");
    rig.home.put("mine.txt", "after the turn");
    rig.home.run(&["undo", "--yes", "--force"]).succeeds();
    assert!(rig.home.has("mine.txt") && !rig.home.has("made.txt"));
}
