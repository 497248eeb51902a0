use serde_json::json;

use crate::support::{Home, finish, json_fixture, merged, start};

fn input(home: &Home, prompt: &str) -> String {
    merged(
        json_fixture("fixtures/claude/payloads/status-line.json"),
        &json!({ "session_id": "s1", "prompt_id": prompt, "cwd": home.project }),
    )
    .to_string()
}

#[test]
fn the_segment_follows_the_turn_and_the_switch() {
    let home = Home::installed(&[]);
    let segment = |prompt| home.pipe(&["statusline"], input(&home, prompt)).succeeds().stdout;
    assert_eq!(segment("p1"), "fable 0/2\n");
    home.write("a.py").passes();
    assert_eq!([segment("p1"), segment("p2")], ["fable 1/2\n", "fable 0/2\n"]);
    home.run(&["allow", "3"]).succeeds();
    assert_eq!(segment("p1"), "fable 1/5\n");
    assert_eq!(home.pipe(&["statusline"], "garbage").succeeds().stdout, "fable 0/2\n");
    home.run(&["off"]).succeeds();
    assert_eq!(segment("p1"), "fable off\n");
}

#[test]
fn an_existing_status_line_is_wrapped_once_and_still_gets_its_input() {
    let home = Home::new();
    home.put("~/.claude/settings.json", json!({ "statusLine": { "type": "command", "command": "grep -o 'Fable 5.2' | sed \"s/$/'s/\"", "padding": 0 } }).to_string());
    let home = home.install(&["--statusline"]).install(&["--statusline"]).install(&[]);
    let line = &home.json("~/.claude/settings.json")["statusLine"];
    let shown = finish(start(
        home.command("sh").args(["-c", line["command"].as_str().unwrap()]),
        input(&home, "p1"),
    ));
    assert_eq!(
        (shown.succeeds().stdout.as_str(), &line["padding"]),
        ("Fable 5.2's · fable 0/2\n", &json!(0))
    );
}

#[test]
fn a_synced_machine_without_fable_shows_the_users_own_line() {
    for options in [&["--statusline"][..], &["--statusline", "--portable"]] {
        let mut home = Home::new();
        home.use_binary_at("~/bin/fable");
        let own = json!({ "type": "command", "command": "echo \"it's $(cat)\" # mine" });
        home.put("~/.claude/settings.json", json!({ "statusLine": own }).to_string());
        let home = home.install(options);
        let line = home.json("~/.claude/settings.json")["statusLine"]["command"].clone();
        let shown = || finish(start(home.command("sh").args(["-c", line.as_str().unwrap()]), "{}"));
        assert_eq!(shown().succeeds().stdout.matches("it's {}").count(), 1);
        home.remove("~/bin/fable");
        assert_eq!(shown().succeeds().stdout, "it's {}\n");
    }
}
