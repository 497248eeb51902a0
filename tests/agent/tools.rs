use serde_json::json;

use crate::support::Home;
use crate::support::provider::*;
use crate::{has, results};

const FREE: &str = "--solo --approval auto";

#[test]
fn edits_keep_endings_marks_and_modes() {
    let mut home = Home::new();
    ["한 글.py", "b.py", "c.py"]
        .iter()
        .for_each(|name| home.put(name, "\u{FEFF}one\r\ntwo\r\nthree"));
    home.chmod("한 글.py", 0o755);
    let patch = "*** Begin Patch\n*** Update File: c.py\n*** Move to: new/c.py\n@@\n one\n-two\n+2\n+2b\n*** End Patch";
    let made = [
        ("edit", json!({ "path": "한 글.py", "old": "one\ntwo", "new": "one\n2\n2b" })),
        ("write", json!({ "path": "b.py", "content": "one\n2\n2b\nthree" })),
        ("apply_patch", json!({ "patch": patch })),
    ];
    results(&mut home, FREE, &[("read", json!({ "path": "b.py" }))]);
    results(&mut home, &format!("{FREE} --continue"), &made);
    ["한 글.py", "b.py", "new/c.py"]
        .iter()
        .for_each(|name| assert_eq!(home.read(name), "\u{FEFF}one\r\n2\r\n2b\r\nthree"));
    assert!(!home.has("c.py"));
    assert_eq!(home.mode("한 글.py"), 0o755);
}

#[test]
fn any_edit_or_patch_changes_just_its_lines() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut home = Home::new();
    let mut made = Vec::new();
    let mut wanted = Vec::new();
    for case in 0..30 {
        let name = format!("f{case}.txt");
        let ending = ["\n", "\r\n"][case % 2];
        let mut lines: Vec<String> = (0..random.usize(2..9))
            .map(|line| format!("{}줄 {line};", " ".repeat(random.usize(..3))))
            .collect();
        let last = if random.bool() { ending } else { "" };
        home.put(&name, lines.join(ending) + last);
        let at = random.usize(..lines.len());
        let old = lines.splice(at..=at, ["new".to_owned(), "newer".to_owned()]).next().unwrap();
        made.push(if random.bool() {
            ("edit", json!({ "path": name, "old": old, "new": "new\nnewer" }))
        } else {
            ("apply_patch", json!({ "patch": format!("*** Begin Patch\n*** Update File: {name}\n-{old}\n+new\n+newer\n*** End Patch") }))
        });
        wanted.push((name, lines.join(ending) + last));
    }
    results(&mut home, FREE, &made);
    wanted.iter().for_each(|(name, text)| assert_eq!(home.read(name), *text));
}

#[test]
fn a_doubtful_change_changes_nothing() {
    let mut home = Home::new();
    home.put("a.txt", "x x\n");
    home.put("latin.txt", b"caf\xe9\n");
    let patch = |rest: &str| {
        (
            "apply_patch",
            json!({ "patch": format!("*** Begin Patch\n*** Add File: new.txt\n+x\n{rest}\n*** End Patch") }),
        )
    };
    let made = [
        ("edit", json!({ "path": "a.txt", "old": "x", "new": "y" })),
        patch("*** Update File: a.txt\n-absent\n+y"),
        patch("*** Add File: a.txt/below\n+y"),
        ("edit", json!({ "path": "latin.txt", "old": "caf", "new": "y" })),
        ("read", json!({ "path": "a.txt" })),
        ("bash", json!({ "command": "echo mine >> a.txt" })),
        ("write", json!({ "path": "a.txt", "content": "y" })),
    ];
    let results = results(&mut home, FREE, &made);
    for (at, why) in [
        (0, "2 times"),
        (1, "not there"),
        (2, "no file was changed"),
        (3, "UTF-8"),
        (6, "changed since"),
    ] {
        has(&results[at], why);
    }
    assert!(home.read("a.txt") == "x x\nmine\n" && !home.has("new.txt"));
}

#[test]
fn searches_respect_gitignore() {
    let mut home = Home::new();
    for name in ["src/a.rs", "src/deep/b.rs", "built/c.rs", "d.py"] {
        home.put(name, "one\nneedle\n");
    }
    home.put(".gitignore", "built/\r\n");
    let made = [
        ("grep", json!({ "pattern": "ne+dle", "glob": "*.rs" })),
        ("glob", json!({ "pattern": "src/*.rs" })),
        ("list_directories", json!({})),
        ("read", json!({ "path": "d.py", "offset": 2 })),
    ];
    assert_eq!(
        results(&mut home, "", &made),
        [
            "src/a.rs:2:needle\nsrc/deep/b.rs:2:needle",
            "src/a.rs",
            ".gitignore\nd.py\nsrc/",
            "needle\n"
        ]
    );
}

#[test]
fn long_output_keeps_its_ends_and_the_rest_can_be_read() {
    let mut home = Home::new();
    let output =
        results(&mut home, FREE, &[("bash", json!({ "command": "seq 100000; exit 3" }))]).remove(0);
    assert!(
        output.len() < 17_000
            && output.starts_with("Error: exit code 3\n1\n2\n")
            && output.contains("\n100000\n")
    );
    let file = output.rsplit(" is in ").next().unwrap().trim_end_matches(']');
    has(
        &results(
            &mut home,
            "--continue",
            &[("read", json!({ "path": file, "offset": 50_000, "limit": 1 }))],
        )[0],
        "50000\n",
    );
}

#[test]
fn a_timeout_ends_the_whole_tree() {
    let mut home = Home::new();
    let command = "set -m; sleep 300 & echo $! > pid.txt; echo begun; sleep 300";
    let output = results(&mut home, FREE, &[("bash", json!({ "command": command, "timeout": 2 }))])
        .remove(0);
    has(&output, "timed out after 2 s");
    has(&output, "begun");
    crate::support::eventually(|| !home.sh("ps -o stat= -p $(cat pid.txt)").stdout.contains('S'));
}

#[test]
fn the_web_is_read_as_text_and_searched_by_the_cheapest_model() {
    let site = Provider::serving(|request| match request.path.as_str() {
        "/old" => Answer { headers: "location: /new\r\n".into(), ..raw(302, "", &"") },
        _ => raw(200, "text/html", &"<script>hidden()</script><p>Hello &amp; 안녕</p>"),
    });
    let made = [
        ("web_fetch", json!({ "url": format!("{}/old", site.origin) })),
        ("web_fetch", json!({ "url": "file:///a" })),
        ("web_search", json!({ "query": "rust" })),
    ];
    let provider = Provider::scripted([calls(&made), says("found")]);
    Home::served_by(&provider).turn(FREE);
    let (results, search) = (provider.results(), &provider.requests()[1]);
    assert_eq!((results[0].trim(), &*results[2]), ("Hello & 안녕", "found"));
    has(&results[1], "not an http");
    assert!(search.is_for("haiku") && search.body["tools"][0]["type"] == "openrouter:web_search");
    assert!(!site.all_requests()[0].head.contains(KEY));
}

#[test]
fn grep_has_case_and_context_and_shows_the_match_in_a_long_line() {
    let mut home = Home::new();
    home.put("a.txt", "one\ntwo\nNeedle\nfour\nfive\n");
    home.put("min.js", format!("{}PIN{}\n", "한".repeat(3000), "y".repeat(3000)));
    let made = [
        ("grep", json!({ "pattern": "needle" })),
        ("grep", json!({ "pattern": "needle", "ignore_case": true, "context": 1 })),
        ("grep", json!({ "pattern": "PIN" })),
    ];
    let results = results(&mut home, "", &made);
    assert_eq!(results[..2], ["No match.", "a.txt-2-two\na.txt:3:Needle\na.txt-4-four"]);
    assert!(results[2].contains("한PINy") && results[2].len() < 1000, "{}", results[2]);
}

#[test]
fn no_tool_ignores_an_argument() {
    let mut home = Home::new();
    home.put(".fable/skills/one/SKILL.md", "Do it.");
    let provider = Provider::scripted([]);
    home.serve(&provider);
    home.set("OPENROUTER_API_KEY", KEY);
    for flags in [FREE, "--approval auto"] {
        home.serve(&provider);
        home.turn(flags);
        let request = provider.requests().pop().unwrap();
        let made: Vec<_> =
            request.tools().into_iter().map(|tool| (tool, json!({ "odd": 1 }))).collect();
        assert!(made.len() > 9);
        for result in results(&mut home, flags, &made) {
            has(&result, "unknown field `odd`");
        }
    }
}

#[test]
fn no_command_waits_on_an_editor_or_a_pager() {
    let mut home = Home::new();
    home.put_program("~/waits", "touch ~/opened; sleep 300");
    let waits = home.at("~/waits");
    for name in ["EDITOR", "VISUAL", "GIT_EDITOR", "PAGER", "GIT_PAGER"] {
        home.set(name, &waits);
    }
    home.sh("git init -q; git config user.name a; git config user.email a@example.invalid; touch a; git add a");
    let commands =
        ["git commit", "git commit -m one", "git commit --amend", "$EDITOR a", "echo x | $PAGER"];
    let made = commands.map(|command| ("bash", json!({ "command": command, "timeout": 20 })));
    let results = results(&mut home, "--solo --approval yolo", &made);
    let failed: Vec<bool> = results.iter().map(|result| result.starts_with("Error")).collect();
    assert_eq!(failed, [true, false, false, true, false], "{results:?}");
    assert!(!home.has("~/opened"));
}
