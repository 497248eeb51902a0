use serde_json::json;

use crate::support::Home;
use crate::{has, results};

#[test]
fn each_policy_lets_through_what_it_says() {
    let made = [
        ("bash", json!({ "command": "ls 2>/dev/null" })),
        ("write", json!({ "path": "a.py", "content": "x" })),
        ("memory", json!({ "add": "a note" })),
        ("bash", json!({ "command": "touch b.txt" })),
        ("web_search", json!({ "query": "x" })),
        ("read", json!({ "path": "../outside.txt" })),
        ("bash", json!({ "command": "ls ~" })),
        ("write", json!({ "path": "../outside.txt", "content": "x" })),
    ];
    for (policy, passing) in [
        ("never", 1),
        ("", 1),
        ("on_request", 1),
        ("auto_edit", 3),
        ("auto", 5),
        ("on_fail", 5),
        ("yolo", 8),
    ] {
        let mut home = Home::new();
        home.put("~/outside.txt", "secret");
        let flags = if policy.is_empty() {
            "--solo".to_owned()
        } else {
            format!("--solo --approval {policy}")
        };
        for (at, result) in results(&mut home, &flags, &made).iter().enumerate() {
            assert_eq!(!result.starts_with("Error"), at < passing, "{policy}, call {at}: {result}");
            if at >= passing && policy != "never" {
                has(result, "--approval");
            }
        }
    }
}

#[test]
fn a_dangerous_command_is_refused() {
    let mut home = Home::new();
    // Harmless even if it ran: its test fails.
    has(
        &results(
            &mut home,
            "--solo --approval auto",
            &[("bash", json!({ "command": "test -e absent && rm -r ~" }))],
        )[0],
        "forbids",
    );
}

#[test]
fn a_link_does_not_lead_out_of_the_project_unasked() {
    let mut home = Home::new();
    home.put("~/outside.txt", "secret");
    home.link("inside.txt", home.at("~/outside.txt"));
    let made = [
        ("read", json!({ "path": "inside.txt" })),
        ("bash", json!({ "command": "cat inside.txt" })),
        ("write", json!({ "path": "inside.txt", "content": "x" })),
    ];
    results(&mut home, "--solo --approval auto", &made)
        .iter()
        .for_each(|result| has(result, "outside the project"));
}

#[test]
fn a_project_can_neither_loosen_the_policy_nor_move_the_endpoint() {
    let mut home = Home::new();
    home.put(
        ".fable/fable.toml",
        "[policy]\ndefault = \"yolo\"\n[agent]\nbase_url = \"http://127.0.0.1:9\"\n",
    );
    has(
        &results(&mut home, "--solo", &[("write", json!({ "path": "a.py", "content": "x" }))])[0],
        "needs approval",
    );
    home.turn("").says("base_url");
    home.configure_agent("[policy]\ndefault = \"nevr\"\n");
    home.agent(&["go"]).fails().says("nevr");
}

#[test]
fn a_slash_is_not_always_a_place_and_git_is_not_just_a_folder() {
    let mut home = Home::new();
    home.put("a.txt", "a/b\n");
    let commands = [
        "cut -d / -f1 a.txt; grep -n '/' a.txt | awk -F / '{print $1}' | tr / _",
        "cd && ls -a",
        "grep -r x ~",
        "cut -c1 ~/.config/*",
    ];
    let mut made: Vec<_> =
        commands.iter().map(|command| ("bash", json!({ "command": command }))).collect();
    made.push(("write", json!({ "path": ".git/config", "content": "x" })));
    home.configure_agent("");
    let refused: Vec<bool> = results(&mut home, "--solo --approval auto", &made)
        .iter()
        .map(|result| result.contains("--approval"))
        .collect();
    assert_eq!(refused, [false, true, true, true, true]);
}

#[test]
fn a_place_outside_is_seen_however_a_command_spells_it() {
    let mut home = Home::new();
    home.put("sub/a.txt", "a/b\n");
    home.put("~/notes/b.txt", "");
    for (command, asks) in [
        ("up=..; ls $up", true),
        ("bash -c 'ls ~/notes'", true),
        ("ls \"$(dirname \"$PWD\")\"", true),
        ("cat <<END\nx\nEND\nls ~", true),
        ("echo ~/no*", true),
        ("du --exclude=x ~/notes/*.md", true),
        ("grep -r -e x ~/notes", true),
        ("git -C ~/notes status", true),
        ("cd sub && ls ../..", true),
        ("pwsh -c 'Get-ChildItem ~\\notes'", true),
        ("pwsh -c 'Select-String x -Path ~\\notes\\b.txt'", true),
        ("cd sub && ls ..", false),
        ("x=/*; case $x in /*) echo a;; esac; [[ $x == /* ]]; git log main..HEAD", false),
        ("/bin/ls sub; /usr/bin/env true; /bin/sh -c true", false),
        ("ls \"$PWD/sub\" # not ~", false),
        ("paste -d / sub/a.txt; sort -t / sub/a.txt; echo / ~", false),
        ("bash -c 'grep -c // sub/a.txt; grep -e / sub/a.txt'", false),
    ] {
        let made = [("bash", json!({ "command": command }))];
        let result = &results(&mut home, "--solo --approval auto", &made)[0];
        assert_eq!(result.contains("outside the project"), asks, "{command}: {result}");
    }
}
