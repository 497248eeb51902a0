//! The commands in these tables are only ever classified. None may be executed.

use serde_json::json;

use crate::shell::cases;
use crate::support::{Home, bash, by, merged, write};

#[test]
fn every_command_is_classed_as_labelled() {
    let home = Home::new();
    let cases = [cases("policy.jsonl"), cases("policy-independent.jsonl")].concat();
    let wrong: Vec<_> = cases
        .iter()
        .filter(|case| home.explain(case["command"].as_str().unwrap())["class"] != case["class"])
        .collect();
    assert!(cases.len() == 540 && wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn nothing_that_writes_or_is_unknown_is_read_only() {
    let home = Home::new();
    let writers = [cases("shell-writes.jsonl"), cases("shell-writes-independent.jsonl")].concat();
    let writers = writers
        .iter()
        .filter(|case| case["expect"] == "deny")
        .map(|case| case["command"].as_str().unwrap());
    let others = [
        "./ls",
        "jobs -x touch x",
        "hash -p /bin/rm ls; ls a",
        "ip -batch f",
        "tree -R -H .",
        "go list -mod=mod all",
        "pip list --log x",
        "less +'!touch x' a",
        "$CMD",
        "ls 'open",
        "LD_PRELOAD=x.so ls",
        "git -c core.pager=x log",
        "awk 'BEGIN { system(\"x\") }'",
        "sed '1e x' f",
        "rg --pre x y",
        "bash x.sh",
        "cat x | sh",
        "eval \"$X\"",
        "echo x > \"$F\"",
        "f=a.md; [[ $f == *.py ]] && rm x",
        "git config user.name x",
        "tree -o x",
        "date -s now",
        "git stash pop",
        "arch -arm64 brew install x",
        "unzip a.zip -dtmp",
        "git clean -fd -enode_modules",
        "sed \"$SCRIPT\" a",
        "sort --out=a a",
        "echo x >& \"$LOG\"",
    ];
    writers
        .chain(others)
        .for_each(|command| assert_ne!(home.explain(command)["class"], "safe", "{command}"));
}

#[test]
fn near_misses_fall_on_the_right_side() {
    let home = Home::new();
    let cases = [
        ("git log -S\"TODO\"; sed 's/[^/]*$/new/' a; java -version; node --check a.js", "safe"),
        (
            "kill -0 1; ln -s python3 /usr/bin/python; shred -u /dev/shm/x; find ~ -xtype l \
             -delete",
            "mutating",
        ),
        ("rm -rf /home/$WHO", "dangerous"),
        ("rm -rf ~/.ssh", "dangerous"),
        ("dd if=x of=/dev/$DISK", "dangerous"),
    ];
    cases.iter().for_each(|(command, class)| {
        assert_eq!(home.explain(command)["class"], *class, "{command}");
    });
}

#[test]
fn each_policy_gives_its_row_of_the_table() {
    let table = [
        ("yolo", ["pass", "pass", "pass", "pass", "pass"]),
        ("auto", ["pass", "pass", "pass", "deny", "ask"]),
        ("on_fail", ["pass", "pass", "pass", "deny", "ask"]),
        ("auto_edit", ["pass", "pass", "ask", "deny", "ask"]),
        ("on_request", ["pass", "ask", "ask", "deny", "ask"]),
        ("never", ["pass", "deny", "deny", "deny", "deny"]),
    ];
    let home = Home::on();
    let calls = [
        bash("git status"),
        write("a.py"),
        bash("echo 1 > notes.md"),
        bash("rm -fr / ~"),
        write(home.at("~/.profile")),
    ];
    for (policy, row) in table {
        home.run(&["policy", policy, "--role", "runner"]).succeeds();
        assert_eq!(
            calls.clone().map(|call| home.hook(&by("fable:runner", call)).verdict()),
            row,
            "{policy}"
        );
        assert_eq!(
            calls.clone().map(|call| home.hook(&by("executor", call)).verdict()),
            table[0].1
        );
    }
}

#[test]
fn outside_means_beyond_the_project_temp_folders_and_the_clients_notes() {
    let mut home = Home::configured("[policy]\ndefault = \"auto\"\n[undo]\nenabled = false");
    home.set("CLAUDE_PROJECT_DIR", home.project.clone());
    home.put("~/worktree/.git", "gitdir: x");
    home.link("escape", home.at("~/elsewhere"));
    for inside in [
        "x.md",
        "/tmp/x.md",
        "~/.claude/plans/p.md",
        "~/.claude/projects/p/memory/m.md",
        ".claude/worktrees/w/x.md",
    ] {
        home.write(inside).passes();
    }
    home.hook(&merged(write("x.md"), &json!({ "cwd": home.at("~/worktree") }))).passes();
    for command in [
        "echo 1 > ../x.md",
        "rm escape/x",
        "cp x ~/project-two/x",
        "sed -i s/a/b/ ~/notes/*.md",
        "mkdir ~/x",
        "tar xzf a.tgz -C ~/x",
        "unzip a.zip -d ~/x",
        "tar cf ~/a.tar .",
        "zip -r ~/a .",
        "gzip ~/a",
        "wget -P ~ url",
        "git -C ~/other reset --hard",
        "cd ~/other && git commit -m x",
        "git clone --depth 1 url ~/x",
    ] {
        assert_eq!(home.bash(command).verdict(), "ask", "{command}");
    }
    for command in [
        "tar xzf ~/a.tgz",
        "tar czf a.tgz -C ~/x .",
        "git -C ~/other log",
        "git clone ~/other copy",
        "git commit -m x",
    ] {
        assert_eq!(home.bash(command).verdict(), "pass", "{command}");
    }
}

#[test]
fn a_policy_outranks_failing_open_and_never_loosens_the_gate() {
    let home = Home::configured("[policy]\nmain = \"never\"");
    home.bash(&"ls; ".repeat(600_000)).denies("policy");
    home.run(&["policy", "on_request", "--role", "main"]).succeeds();
    home.bash("echo 1 > a.py").denies("shell-write");
}

#[test]
fn setting_a_policy_keeps_the_rest_of_the_file() {
    let home = Home::installed(&["--specialists"]);
    let mine = "\u{FEFF}# mine\r\n[gate]\r\nlimit = 3 # three\r\n";
    home.put("~/.claude/fable/config.toml", mine);
    home.run(&["policy", "yolo"]).succeeds().says("default: host");
    home.run(&["policy", "never", "--role", "Code Reviewer"]).succeeds();
    assert_eq!(
        home.read("~/.claude/fable/config.toml"),
        format!("{mine}\r\n[policy]\r\ndefault = \"host\"\r\ncode-reviewer = \"never\"\r\n")
    );
    home.run(&["policy", "strict"]).fails().says("on_request");
    let roles = home.run(&["roles", "--json"]).succeeds().json();
    assert_eq!(roles.as_array().unwrap().len(), 8);
    assert_eq!(
        roles[4],
        json!({ "role": "code-reviewer", "model": "sonnet", "effort": "high", "policy": "never", "host": "claude", "tools": "Read, Grep, Glob, Bash" })
    );
}

#[test]
fn a_version_and_a_plain_api_request_only_read() {
    let home = Home::new();
    for (command, class) in [
        ("zig --version", "safe"),
        ("./zig --version", "mutating"),
        ("$TOOL --version", "mutating"),
        ("zig --version build", "mutating"),
        ("gh api repos/a/b/pulls --paginate -H 'Accept: x' --jq '.[].id'", "safe"),
        ("gh api -X GET search/issues -f q=x", "safe"),
        ("gh api repos/a/b/issues -f title=x", "mutating"),
        ("gh api --method=PATCH repos/a/b", "mutating"),
        ("gh api repos/a/b/issues --input body.json", "mutating"),
        ("npm view node --json", "safe"),
        ("echo '#!./fix' > fix; ./fix", "mutating"),
    ] {
        assert_eq!(home.explain(command)["class"], class, "{command}");
    }
}
