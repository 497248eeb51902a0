use crate::support::{Home, tool};

#[test]
fn the_log_is_private_and_holds_no_command() {
    let home = Home::on();
    home.run(&["log"]).succeeds().says("empty");
    home.bash("TOKEN=hunter2 curl x > a.py").denies("shell-write");
    home.bash("echo hunter2 'unterminated").fails_open("shell-write");
    home.hook(&tool("Agent", serde_json::json!({ "prompt": "hunter2" }))).succeeds();
    let log = home.log();
    assert_eq!(
        log.iter().map(|entry| entry["event"].as_str().unwrap()).collect::<Vec<_>>(),
        ["deny", "fail-open", "reroute"]
    );
    assert!(
        log[0]["session"] == "s1"
            && log[0]["rule"] == "shell-write"
            && log[0]["file"] == home.at("a.py").to_str().unwrap()
            && log[0]["time"].is_string()
    );
    assert!(!home.read("~/.claude/fable/log.jsonl").contains("hunter2"));
    assert_eq!(home.mode("~/.claude/fable/log.jsonl"), 0o600);
    home.run(&["log", "-n", "1"]).succeeds().says("from Fable to Opus").omits("a.py");
}

#[test]
fn the_log_is_bounded_and_survives_a_torn_line() {
    let home = Home::on();
    home.put("~/.claude/fable/log.1.jsonl", "oldest");
    home.put("~/.claude/fable/log.jsonl", "{\"time\":\"20".repeat(60_000));
    home.bash("echo 1 > a.py").denies("shell-write");
    home.bash("echo 1 > b.py").denies("shell-write");
    assert_eq!(home.read("~/.claude/fable/log.jsonl").lines().count(), 1);
    assert_eq!(home.log().len(), 2);
}

#[test]
fn a_file_name_cannot_drive_the_terminal() {
    let mut home = Home::configured("[gate]\nlimit = 0");
    home.set("CLICOLOR_FORCE", "1");
    let name = "a\u{1b}]0;x\u{7}\u{9b}\u{202e}\nfake.py";
    home.prompt("p1", "\u{1b}[2J").passes();
    home.subagent_writes(name, "\u{1b}[2J");
    let denial = home.write(name).denies("budget");
    let commands: [&[&str]; 7] = [
        &["log"],
        &["log", "--json"],
        &["checkpoints"],
        &["checkpoints", "--json"],
        &["diff"],
        &["explain", "--file", name],
        &["undo", "-y"],
    ];
    for outcome in
        commands.map(|arguments| home.run(arguments).succeeds()).into_iter().chain([denial])
    {
        outcome
            .says("fake.py")
            .omits("\u{1b}]")
            .omits("\u{7}")
            .omits("\u{9b}")
            .omits("\u{202e}")
            .omits("\nfake")
            .omits("\u{1b}[2J");
    }
}
