use serde_json::json;

use crate::has;
use crate::support::Home;
use crate::support::provider::*;
use crate::support::pty::Pty;

pub const READY: &str = "Ask for something";
const DOWN: &str = "\x1b[B";
pub const ESCAPE: &str = "\x1b";

pub fn open(home: &Home, flags: &[&str]) -> Pty {
    let pty = Pty::open(home.agent_command(flags));
    pty.shows(READY);
    pty
}

/// A question takes no answer until there has been time to read it.
pub fn answer(pty: &Pty, about: &str, keys: &str) {
    pty.shows(about).shows("Yes, once");
    std::thread::sleep(std::time::Duration::from_millis(600));
    pty.send(keys);
}

#[test]
fn a_delegated_change_is_approved_rewound_and_resumed() {
    let provider = Provider::scripted([
        says("First answer."),
        call("delegate", json!({ "role": "executor", "task": "fix a.py" })),
        call("edit", json!({ "path": "a.py", "old": "1", "new": "2" })),
        says("Status: done"),
        says("It is **fixed**."),
    ]);
    let home = Home::served_by(&provider);
    home.put("a.py", "x = 1\n");
    let mut pty = open(&home, &[]);
    pty.send("hello\r").shows("First answer.").send("fix it\r");
    pty.shows("executor 1  claude-sonnet-latest  $0.0100").shows("-x = 1");
    assert_eq!(home.read("a.py"), "x = 1\n");
    answer(&pty, "+x = 2", &format!("{DOWN}\r"));
    pty.shows("It is fixed.").shows("$0.0500: main $0.0300, executor $0.0200").shows("cache 50%");
    assert_eq!(home.read("a.py"), "x = 2\n");
    pty.send("/diff\r")
        .shows("+x = 2")
        .send("/rew\r")
        .shows("before: fix it")
        .send("\r")
        .shows("restore  a.py");
    pty.send("\r").shows("Restored 1 file").drops("It is fixed.");
    assert_eq!(home.read("a.py"), "x = 1\n");
    pty.send("\x03/exit\r");
    pty.ends_restored();
    let pty = open(&home, &[]);
    pty.send("/resume\r")
        .shows("hello")
        .send("\r")
        .shows("First answer.")
        .send("next\r")
        .shows("done");
    let sent = provider.requests().pop().unwrap().body.to_string();
    assert!(sent.contains("First answer.") && !sent.contains("fix a.py"));
}

#[test]
fn typing_ahead_is_queued_and_never_answers() {
    let touch = |name: &str| call("bash", json!({ "command": format!("touch {name}") }));
    let provider =
        Provider::scripted([touch("one"), touch("two"), touch("two"), says("Both tried.")]);
    let home = Home::served_by(&provider);
    let pty = open(&home, &[]);
    pty.send("go\ry").shows("Yes, once").send("\r\r").shows("queued: y");
    answer(&pty, "touch one", "n\r");
    pty.shows("Why").send("too early\r");
    answer(&pty, "touch two", "a\r");
    pty.shows("Both tried.");
    has(&provider.results()[0], "too early");
    assert!(!home.has("one") && home.has("two") && provider.requests()[1].last() == "y");
}

#[test]
fn escape_interrupts_and_a_delegate_can_be_cancelled_alone() {
    let provider = Provider::scripted([
        stalls("Half an"),
        call("bash", json!({ "command": "echo li''ve; sleep 300" })),
        call("delegate", json!({ "role": "runner", "task": "look" })),
        stalls("Inner words"),
        says("Carried on."),
    ]);
    let home = Home::served_by(&provider);
    let pty = open(&home, &["--approval", "auto"]);
    pty.send("one\r").shows("Half an").send(ESCAPE).shows("Interrupted");
    pty.send("two\r").shows("live").send(ESCAPE).shows("the user interrupted").shows(READY);
    pty.send("three\r")
        .shows("runner 1")
        .send("\t")
        .shows("Inner words")
        .send("\x18")
        .shows("! interrupted");
    pty.send(ESCAPE).shows("Carried on.");
    has(&provider.results()[1], "stopped this delegate");
}

#[test]
fn the_input_takes_lines_pastes_files_korean_and_history() {
    let provider = Provider::scripted([]);
    let home = Home::served_by(&provider);
    home.put("src/parser.rs", "");
    let pty = open(&home, &[]);
    pty.send("한글👨‍👩‍👧\x7f").shows("> 한글");
    crate::support::eventually(|| pty.screen().cursor_position() == (20, 6));
    pty.send("\x1b[200~ a\r\nb \x1b[201~@pars")
        .shows("src/parser.rs")
        .send("\t\nend\r")
        .shows("done");
    assert_eq!(provider.requests()[0].last(), "한글 a\nb @src/parser.rs \nend");
    pty.shows(READY).send("\x1b[A").drops(READY).send("\r").shows("$0.0200");
    assert_eq!(provider.requests()[1].last(), provider.requests()[0].last());
}

#[test]
fn every_command_does_its_job() {
    let thought = chunks(&[
        delta(&json!({ "reasoning": "Hidden thought" })),
        delta(&json!({ "content": "Answer" })),
        ending("stop", 900),
    ]);
    let provider = Provider::scripted([thought]);
    let home = Home::served_by(&provider);
    let mut pty = open(&home, &[]);
    pty.send("/")
        .shows("/roles")
        .send("che")
        .drops("/roles")
        .send(&format!("{DOWN}\t"))
        .shows("> /checkpoints")
        .send("\x03");
    for (keys, shown) in [
        ("hi\r", "Answer"),
        ("/thinking\r", "Hidden thought"),
        ("/stats\r", "requests"),
        ("/help\r", "Ctrl+X"),
        ("/model\r", "15.00"),
        ("che\r", "now runs on vendor/cheap"),
        ("/approval\r", "refuses all"),
        ("never\r", "· never ·"),
        ("/solo\r", "cheap solo"),
        ("/tools\r", "apply_patch"),
        ("/mcp\r", "config set mcp.NAME"),
        ("/config\r", "agent.keep_days"),
        ("/checkpoint safe\r/checkpoints\r", "named: safe"),
        ("/compact\r", "into a brief"),
        ("/sessions all\r", "first prompt"),
        ("/nonsense\r", "no command /nonsense"),
        ("/clear\r/sessions rm\r", "Remove a session"),
        ("\r", "Removed session"),
        ("/roles\r", "deep-reasoner"),
        ("runner\r", "The model for runner"),
        ("cheap\r", "runner now runs"),
    ] {
        pty.send(keys).shows(shown);
    }
    has(&home.read("~/.config/fable/config.toml"), "vendor/cheap");
    pty.send("/quit\r");
    pty.ends_restored();
}

#[test]
fn a_first_run_leads_through_login_and_the_models() {
    let provider = Provider::scripted([]);
    let mut home = Home::new();
    home.serve(&provider);
    let pty = Pty::open(home.agent_command(&[]));
    pty.shows("Welcome").send(&format!("{DOWN}\r")).shows("/auth?").send("the-code\r");
    pty.shows("The model for main").send("\r").shows("The model for executor").send("cheap\r");
    pty.shows(READY).send("hi\r").shows("done");
    has(&provider.requests()[0].head, KEY);
    has(&home.read("~/.config/fable/config.toml"), "vendor/cheap");
}

#[test]
fn the_screen_survives_escapes_resizes_and_a_signal() {
    let lines: Vec<String> = (0..60).map(|number| format!("- item {number}.")).collect();
    let reply = format!(
        "{}\n\n```rust\nlet a = \"b\";\n```\nend \x1b]0;title\x07\x1b[2J",
        lines.join("\n")
    );
    for has_colour in [true, false] {
        let provider = Provider::scripted([says(&reply)]);
        let mut home = Home::served_by(&provider);
        home.set("NO_COLOR", if has_colour { "" } else { "1" });
        let mut pty = open(&home, &[]);
        pty.send("go\r").shows("]0;title").shows(READY);
        let screen = pty.screen();
        let row = screen.rows(0, 80).position(|row| row.starts_with("let a")).unwrap();
        assert_eq!(
            screen.cell(row.try_into().unwrap(), 0).unwrap().fgcolor() != vt100::Color::Default,
            has_colour
        );
        assert!(!pty.output().contains("\x1b]0;"));
        pty.send(&"\x1b[5~".repeat(9)).shows("item 0.").send("\x1b[F").shows("item 59.");
        for (rows, columns) in [(3, 5), (2, 2), (50, 120)] {
            pty.resize(rows, columns);
            pty.send("x");
        }
        pty.shows("item 25.");
        home.sh(&format!("kill {}", pty.child.id())).succeeds();
        pty.ends_restored();
    }
}

fn edits_a_file() -> (Provider, Home) {
    let provider = Provider::scripted([
        call("edit", json!({ "path": "a.py", "old": "1", "new": "2" })),
        says("Edited."),
    ]);
    let home = Home::served_by(&provider);
    home.put("a.py", "x = 1\n");
    home.turn("--solo --approval auto_edit");
    (provider, home)
}

#[test]
fn a_rewind_offers_to_overwrite_only_what_it_would_skip() {
    let (_provider, home) = edits_a_file();
    let pty = open(&home, &["--continue"]);
    pty.send("/rewind\r").shows("before: do it").send("\r").shows("restore  a.py").shows("Nothing");
    assert!(!pty.screen().contents().contains("overwrite"));
    pty.send(ESCAPE).drops("restore  a.py");
    home.put("a.py", "x = 3\n");
    pty.send("/rewind\r").shows("before: do it").send("\r").shows("skip     a.py");
    pty.send("overwrite\r").shows("Restored 1 file");
    assert_eq!(home.read("a.py"), "x = 1\n");
}

#[test]
fn a_resumed_session_shows_its_edits_as_diffs() {
    let (_provider, home) = edits_a_file();
    open(&home, &["--continue"]).shows("-x = 1").shows("+x = 2").shows("Edited.");
}

#[test]
fn the_history_reaches_into_this_folders_earlier_sessions() {
    let provider = Provider::scripted([]);
    let home = Home::served_by(&provider);
    home.put("~/elsewhere/a.txt", "");
    home.agent(&["oldest"]).says("done");
    home.agent(&["지난 질문"]).says("done");
    home.agent(&["--cwd", "../elsewhere", "another folder's"]).says("done");
    let pty = open(&home, &[]);
    pty.send("newest\r").shows("done").shows(READY);
    pty.send("\x1b[A\x1b[A").shows("> 지난 질문").send("\x1b[A\x1b[A").shows("> oldest");
    pty.send(&DOWN.repeat(3)).shows(READY);
}
