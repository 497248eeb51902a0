use serde_json::json;

use crate::support::Home;
use crate::support::provider::*;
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
        ("write", json!({ "path": "../other.txt", "content": "x" })),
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

#[test]
fn a_refused_edit_fails_the_run_and_is_listed() {
    let write = call("write", json!({ "path": "a.py", "content": "x" }));
    let command = |line: &str| call("bash", json!({ "command": line }));
    let delegate = call("delegate", json!({ "role": "executor", "task": "go" }));
    for (flags, replies, code, tool) in [
        ("--solo", vec![write.clone()], 1, "write"),
        ("--approval=on_request", vec![delegate, write], 1, "write"),
        ("--solo", vec![command("sed -i s/a/b/ a.py")], 1, "bash"),
        ("--solo", vec![command("git apply fix.diff")], 1, "bash"),
        ("--solo", vec![command("sed -i s/a/b/ $(git ls-files)")], 1, "bash"),
        ("--solo", vec![command("cargo test")], 0, "bash"),
        ("--solo", vec![command("cargo test | tee $(logname -x)")], 0, "bash"),
    ] {
        let provider = Provider::scripted(replies);
        let outcome = Home::served_by(&provider).agent(&["--json", flags, "go"]);
        let answer = outcome.json();
        assert_eq!(outcome.code, code, "{outcome:?}");
        assert_eq!(answer["result"], "done");
        assert_eq!(answer["refused"][0]["tool"], tool);
        assert_eq!(answer["error"].is_string(), code == 1);
    }
    assert_eq!(
        Home::served_by(&Provider::scripted([])).turn("--json").json()["refused"],
        json!([])
    );
}

#[test]
fn advice_names_a_policy_that_would_help() {
    let write = |path: &str| ("write", json!({ "path": path, "content": "x" }));
    let command = |line: &str| ("bash", json!({ "command": line }));
    for (made, policy) in [
        (write("a.txt"), "auto_edit"),
        (command("touch a.txt"), "auto"),
        (command("t=$(mktemp); echo a > $t; rm $t"), "auto"),
        (command("touch a.txt; ls ~"), "yolo"),
        (write("../a.txt"), "yolo"),
    ] {
        let made = [made];
        has(&results(&mut Home::new(), "--solo", &made)[0], &format!("--approval {policy}."));
        let result = &results(&mut Home::new(), &format!("--solo --approval {policy}"), &made)[0];
        assert!(!result.starts_with("Error"), "{result}");
    }
    let mut home = Home::new();
    home.put(".fable/fable.toml", "[policy]\ndefault = \"on_request\"\n");
    has(
        &results(&mut home, "--solo --approval yolo", &[write("a.txt")])[0],
        "no option loosens it",
    );

    let delegate = call("delegate", json!({ "role": "executor", "task": "go" }));
    let provider = Provider::scripted([delegate, calls(&[write("a.txt")])]);
    let home = Home::served_by(&provider);
    home.configure_agent("[policy]\nexecutor = \"on_request\"\n");
    home.agent(&["--approval", "yolo", "go"])
        .fails()
        .says("fable policy auto_edit --role executor");
    has(&provider.requests()[0].messages()[0].to_string(), "For the executor: on_request");
}

#[test]
fn the_model_is_told_the_policy_and_a_change_keeps_the_cache() {
    let provider = Provider::scripted([]);
    let home = Home::served_by(&provider);
    home.turn("");
    home.turn("--continue --approval auto");
    home.turn("--continue --approval auto");
    let requests = provider.requests();
    has(&requests[0].messages()[0].to_string(), "on_request, so edits");
    has(requests[1].last(), "[Approval policy: auto,");
    assert_eq!(requests[2].last(), "do it");
    assert!(requests[2].messages().starts_with(requests[0].messages()));
}

#[test]
fn edits_fall_under_protection() {
    let mut home = Home::new();
    home.put(".claude/settings.json", "{}");
    let write = |path: &str, content: &str| ("write", json!({ "path": path, "content": content }));
    let made = [
        write(".claude/settings.local.json", r#"{"disableAllHooks": true}"#),
        (
            "edit",
            json!({ "path": ".claude/settings.json", "old": "{", "new": r#"{"disableAllHooks":true"# }),
        ),
        write(".fable/fable.toml", "[gate]"),
        write("~/.config/fable/trusted/x-commands.json", "[]"),
    ];
    for result in results(&mut home, "--solo --approval yolo", &made) {
        has(&result, "only the user may");
    }
}

#[test]
fn the_engines_notes_reach_the_user_and_the_model() {
    let provider = Provider::scripted([call("bash", json!({ "command": "echo x > a.py" }))]);
    let home = Home::served_by(&provider);
    home.configure_agent("[gate]\nmode = \"warn\"\n");
    home.turn("--approval auto").says("fable (warn mode)");
    has(&provider.results()[0], "let through in warn mode");
}
