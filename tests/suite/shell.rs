use std::fs;

use serde_json::{Value, json};

use crate::support::{Home, bash, fixture, merged};

pub fn cases(name: &str) -> Vec<Value> {
    let text = fs::read_to_string(fixture("cases").join(name)).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn project() -> Home {
    let home = Home::configured("[undo]\nenabled = false");
    fs::read_to_string(fixture("cases/project.txt"))
        .unwrap()
        .lines()
        .for_each(|name| home.put(name, "x\n"));
    home
}

fn check<'c>(cases: impl Iterator<Item = (&'c str, bool)>) {
    let home = project();
    let wrong: Vec<_> = cases
        .filter(|(command, denied)| (home.bash(command).verdict() == "deny") != *denied)
        .collect();
    assert!(wrong.is_empty(), "wrong for these (true: should be denied): {wrong:#?}");
}

fn check_table(name: &str, length: usize) {
    let cases = cases(name);
    assert_eq!(cases.len(), length);
    check(cases.iter().map(|case| (case["command"].as_str().unwrap(), case["expect"] == "deny")));
}

#[test]
fn the_development_cases() {
    check_table("shell-writes.jsonl", 309);
}

#[test]
fn the_independent_cases() {
    check_table("shell-writes-independent.jsonl", 745);
}

#[test]
fn prefixes_runners_and_commands_that_type_nothing() {
    for preset in ["classic", "saver", "strict"] {
        let home = project();
        home.run(&["preset", preset]).succeeds();
        let mut wrong = cases("wrappers.jsonl");
        assert!(wrong.len() > 50);
        wrong.retain(|case| {
            let applies = case["preset"].is_null() || preset != "classic";
            applies
                && (home.bash(case["command"].as_str().unwrap()).verdict() == "deny")
                    != (case["expect"] == "deny")
        });
        assert!(wrong.is_empty(), "{preset}: {wrong:#?}");
    }
}

#[test]
fn a_long_loop_does_not_hide_what_follows_it() {
    let names = (0..20_000).map(|number| format!("docs/{number}.md")).collect::<Vec<_>>().join(" ");
    let body = "cp $f $f.1; cp $f $f.2; wc -l $f | sort | head -1; echo \"$f\" >> list.txt";
    check(
        [
            (format!("for f in {names}; do {body}; done; echo 1 > a.py").as_str(), true),
            (
                format!("echo {names} | xargs -n1 sh -c 'f=$0; {body}'; echo 1 > a.py").as_str(),
                true,
            ),
            (format!("for f in {names}; do {body}; done; echo 1 > a.md").as_str(), false),
        ]
        .into_iter(),
    );
}

/// Blocks start with a line `deny:` or `allow:`, and `#` lines between blocks are comments.
pub fn written_cases(name: &str) -> Vec<(String, bool)> {
    let text = fs::read_to_string(fixture("cases").join(name)).unwrap();
    let mut cases: Vec<(String, bool)> = Vec::new();
    for line in text.lines().filter(|line| !line.starts_with("## ")) {
        match line.split_once(": ").filter(|(label, _)| matches!(*label, "deny" | "allow")) {
            Some((label, command)) => cases.push((command.to_owned(), label == "deny")),
            None => cases
                .last_mut()
                .into_iter()
                .for_each(|(command, _)| *command += &format!("\n{line}")),
        }
    }
    cases
}

#[test]
fn the_examples_of_each_program_and_form() {
    let cases = written_cases("examples.txt");
    assert!(cases.len() > 100);
    check(cases.iter().map(|(command, denied)| (command.as_str(), *denied)));
}

#[test]
fn the_documented_misses_are_still_misses() {
    let manual = fs::read_to_string(fixture("../docs/reference/shell.md")).unwrap();
    let (_, section) = manual.split_once("## Known misses").unwrap();
    let misses: Vec<&str> = section
        .split("```")
        .nth(1)
        .unwrap()
        .lines()
        .skip(1)
        .filter(|line| !line.starts_with('#'))
        .collect();
    assert!(misses.len() >= 8);
    check(misses.into_iter().map(|command| (command, false)));
}

#[test]
fn a_megabyte_is_followed_to_its_end() {
    let home = project();
    home.bash(&format!("cat > big.py <<'E'\n{}E", "f(a[0], {b: (c)})\n".repeat(60_000)))
        .denies("shell-write");
    home.bash(&format!("{}echo 1 > a.py", "x=1; ls | wc -l; ".repeat(20_000)))
        .denies("shell-write");
    home.bash(&format!(
        "python3 - <<'E'\n{}open('a.py', 'w')\nE",
        "s = s.replace('a', 'b')\n".repeat(20_000)
    ))
    .denies("shell-write");
}

#[test]
fn past_a_limit_the_command_passes_with_a_log_line() {
    let nested = |open: &str, middle: &str, close: &str, depth| {
        [open.repeat(depth), middle.into(), close.repeat(depth)].concat()
    };
    let commands = [
        format!("echo {} > a.py", "x".repeat(3 << 20)),
        nested("echo $(", "echo 1 > a.py", ")", 200),
        nested("( ", "echo 1 > a.py", " )", 30_000),
        format!("[[ {} ]]", nested("( ", "a", " )", 250_000)),
        nested("if true; then ", "echo 1 > a.py", "; fi", 5000),
        nested("echo ${a:-", "x", "}", 20_000),
        format!("a=xx; {}echo $a", "a=$a$a; ".repeat(60)),
        format!("echo {}", "{a,b}".repeat(40)),
        "f='eval $f'; eval $f".to_owned(),
        nested("for a in 1 2 3 4 5 6 7 8 9; do ", ":", "; done", 12),
        "echo 'unterminated > a.py".to_owned(),
    ];
    for command in commands {
        let home = Home::on();
        println!("{command:.40}");
        home.bash(&command).fails_open("shell-write");
        assert_eq!(home.log()[0]["event"], "fail-open");
    }
}

#[test]
fn deep_or_endless_scripts_do_not_overflow_the_stack() {
    let home = Home::on();
    let scripts = [
        "(".repeat(100_000),
        "a = [a]\n".repeat(100_000),
        "not ".repeat(100_000),
        "f'{".repeat(50_000),
        "def f(): g()\ndef g(): f()\nf()".into(),
    ];
    for script in scripts {
        home.bash(&format!("python3 - <<'E'\n{script}\nE")).passes();
    }
    for filler in ["! ", "-", "~", "\"$(", "time ", "a&&", "coproc "] {
        assert_eq!(
            home.bash(&format!("(( {} 1 )); {}x", filler.repeat(990), filler.repeat(990))).code,
            0,
            "{filler}"
        );
    }
}

#[test]
fn explain_shows_the_verdict_the_files_and_the_part() {
    let home = Home::new();
    let command = "ls; echo hi > notes.md && sed -i s/a/b/ src/a.py";
    home.run(&["explain", command])
        .succeeds()
        .says("deny (rule: shell-write)")
        .says("src/a.py (code)  by: sed -i s/a/b/ src/a.py");
    let explained = home.explain(command);
    assert_eq!((&explained["verdict"], &explained["class"]), (&json!("deny"), &json!("mutating")));
    assert_eq!(
        explained["files"][0],
        json!({ "path": home.at("notes.md"), "change": "writes", "known": true, "code": false, "by": "echo hi > notes.md" })
    );
    home.run(&["explain", "--file", "a.py"]).succeeds().says("pass (rule: budget");
    home.run(&["explain", "--role", "executor", command]).succeeds().says("pass");
    assert!(!home.has("~/.claude"), "explain must store nothing");
}

#[test]
fn explain_is_not_blocked_for_what_it_quotes() {
    let home = Home::on();
    home.bash("fable explain 'echo 1 > a.py; fable off'").passes();
    home.bash("fable explain - <<'E'\nsed -i s/a/b/ a.py\nE").passes();
    home.hook(&merged(bash("echo 1 > a.py"), &json!({ "tool_name": "Monitor" })))
        .denies("shell-write");
}

#[test]
fn no_text_can_pass_for_an_unknown_part_of_a_path() {
    let home = project();
    for mark in '\u{FDD0}'..='\u{FDEF}' {
        for (command, verdict) in
            [(format!("sed -i s/a/b/ {mark}"), "pass"), (format!("echo 1 > {mark}.py"), "deny")]
        {
            let explained = home.explain(&command);
            assert_eq!(
                (&explained["verdict"], &explained["files"][0]["known"]),
                (&json!(verdict), &json!(true)),
                "{command}"
            );
            assert_eq!(home.bash(&command).verdict(), verdict, "{command}");
        }
    }
    home.put("odd/\u{FDD1}", "");
    home.bash("sed -i s/a/b/ odd/?").passes();
    let explained = home.run(&["explain", "--json", "--file", "\u{FDD1}"]).json();
    assert_eq!(explained["files"][0]["path"], json!(home.at("\u{FDD1}")));
}
