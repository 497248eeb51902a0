//! The main jobs, as they must work on every system. Paths are spelt as that system's clients spell them.

#[path = "../support/mod.rs"]
mod support;

#[cfg(feature = "agent")]
mod agent;

use serde_json::json;

use support::{Home, bash, by, tool, write};

#[test]
fn install_switch_status_and_uninstall() {
    let home = Home::new();
    let settings = "\u{FEFF}{\r\n  \"theme\": \"dark\"\r\n}\r\n";
    home.put("~/.claude/settings.json", settings);
    let before = home.tree("~/.claude");
    home.run(&["install", "--on", "--statusline"]).succeeds();
    home.run(&["status"]).succeeds();
    assert!(home.read("~/.claude/agents/executor.md").contains("You are the executor"));
    home.bash("echo x > a.py").denies("shell-write");
    home.run(&["roles", "set", "executor", "--model", "sonnet"]).succeeds();
    home.run(&["roles"]).succeeds().says("sonnet");
    home.run(&["roles", "set", "executor", "--model", "opus"]).succeeds();
    let selected = home.read("~/.claude/fable/active.md");
    home.run(&["off"]).succeeds();
    assert_ne!(home.read("~/.claude/fable/active.md"), selected);
    home.bash("echo x > a.py").passes();
    home.run(&["install"]).succeeds().omits("Kept");
    home.run(&["status"]).succeeds();
    home.run(&["uninstall", "--purge"]).succeeds();
    assert_eq!(home.tree("~/.claude"), before);
}

#[test]
fn a_binary_from_npm_is_copied_to_where_it_lasts() {
    let mut home = Home::new();
    let (own, packaged) = (
        home.binary.clone(),
        home.at("~/.npm/_npx/1/node_modules/bin").join(home.binary.file_name().unwrap()),
    );
    home.use_binary_at(packaged.to_str().unwrap());
    home.run(&["install", "--on"]).succeeds();
    std::fs::remove_dir_all(home.at("~/.npm")).unwrap();
    home.binary =
        home.json("~/.claude/settings.json")["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
            .as_str()
            .unwrap()
            .into();
    home.bash("echo x > a.py").denies("shell-write");
    home.binary = own;
    home.run(&["uninstall"]).succeeds();
    assert!(!home.has("~/.claude/fable/bin"));
}

#[test]
fn one_file_counts_once_however_it_is_spelt() {
    let home = Home::configured("[gate]\nlimit = 1\n");
    let whole = home.project.join("소스").join("a.py").to_str().unwrap().to_owned();
    let mut spellings =
        vec![whole.clone(), whole.replace('\\', "/"), "소스/../소스/a.py".to_owned()];
    if cfg!(windows) {
        spellings.extend([
            format!("/{}{}", whole[..1].to_lowercase(), whole[2..].replace('\\', "/")),
            whole.to_lowercase(),
            format!(r"\\?\{whole}"),
            r"소스\a.py".to_owned(),
        ]);
    }
    spellings
        .iter()
        .for_each(|path| assert_eq!(home.hook(&write(path)).verdict(), "pass", "{path}"));
    home.put("probe", "");
    let disk_ignores_case = home.has("PROBE");
    assert_eq!(home.write("소스/A.py").verdict(), if disk_ignores_case { "pass" } else { "deny" });
    home.write("소스/b.py").denies("budget");
}

#[test]
fn both_shells_are_read_and_the_switch_is_guarded() {
    let home = Home::configured("[policy]\ndefault = \"auto\"\n");
    let powershell = |command: &str| home.hook(&tool("PowerShell", json!({ "command": command })));
    powershell(&format!("Set-Content '{}' x", home.project.join("a.py").display()))
        .denies("shell-write");
    powershell(r"'x' > docs\notes.md").passes();
    powershell(r"'off' > $env:USERPROFILE\.claude\.fable-state").denies("protection");
    home.bash("echo off > ~/.claude/.fable-state").denies("protection");
    assert_eq!(powershell(r"'x' > ..\notes.md").verdict(), "ask");
    home.put("src/a.py", "");
    home.bash(&format!("sed -i s/a/b/ '{}'/src/*", home.project.display())).denies("shell-write");
}

#[test]
fn deep_nesting_never_overflows_the_stack() {
    let home = Home::on();
    for depth in [390, 990, 5000] {
        let nested = |open: &str, close: &str| {
            format!("{}echo x{}", open.repeat(depth), close.repeat(depth))
        };
        assert_eq!(home.hook(&bash(&nested("( ", " )"))).code, 0);
        for (open, close) in
            [("(", ")"), ("& {", "}"), ("\"$(", ")\""), ("@(", ")"), ("1+", ""), ("$a[", "]")]
        {
            assert_eq!(
                home.hook(&tool("PowerShell", json!({ "command": nested(open, close) }))).code,
                0
            );
        }
    }
}

#[test]
fn undo_takes_a_turn_back_and_then_itself() {
    let home = Home::on();
    home.put("src/a.py", "old\r\n");
    home.put("gone.txt", "kept");
    home.prompt("p1", "change things").succeeds();
    home.subagent_writes("src/a.py", "new\n");
    home.subagent_writes("새 폴더/b.py", "made\n");
    home.play(&by("executor", tool("PowerShell", json!({ "command": r"del .\gone.txt" }))), || {
        home.remove("gone.txt");
    });
    home.run(&["diff"]).succeeds().says("a/src/a.py");
    home.run(&["undo", "-y"]).succeeds();
    assert!(
        home.read("src/a.py") == "old\r\n"
            && home.read("gone.txt") == "kept"
            && !home.has("새 폴더")
    );
    home.run(&["undo", "-y", "src/a.py"]).succeeds();
    assert!(home.read("src/a.py") == "new\n" && home.has("gone.txt"));
    assert_eq!(home.logged(), Vec::<String>::new());
}

#[test]
fn in_a_git_work_tree_undo_takes_back_what_a_script_did() {
    let mut home = Home::on();
    let git = which::which("git").unwrap();
    let path = std::env::split_paths(&home.env["PATH"]).chain(git.parent().map(Into::into));
    home.set("PATH", std::env::join_paths(path.collect::<Vec<_>>()).unwrap());
    assert!(home.command(&git).args(["init", "-q"]).output().unwrap().status.success());
    home.put("소스/a.py", "old\r\n");
    home.put("gone.txt", "kept");
    home.put("readme.md", "only copy");
    // From here on a note trusts these files' times, so the second turn finds it up to date.
    std::thread::sleep(std::time::Duration::from_millis(100));
    home.play(&bash("make test"), || {});
    home.stop();
    home.prompt("p1", "run the script").passes();
    home.play(&bash("make it"), || {
        home.put("소스/a.py", "new\n");
        std::fs::create_dir(home.at("new")).unwrap();
        std::fs::copy(home.at("gone.txt"), home.at("new/copy.txt")).unwrap();
        home.remove("gone.txt");
        std::fs::rename(home.at("readme.md"), home.at("README.md")).unwrap();
    });
    home.stop();
    home.run(&["undo", "--yes", "--force"]).succeeds().omits("Only files");
    assert_eq!(
        ["소스/a.py", "gone.txt", "readme.md"].map(|name| home.read(name)),
        ["old\r\n", "kept", "only copy"]
    );
    assert!(!home.has("new"));
    assert_eq!(home.logged(), Vec::<String>::new());
}

#[test]
fn the_report_finds_this_projects_sessions() {
    let home = Home::on();
    let message = json!({ "id": "m1", "model": support::FABLE, "usage": { "input_tokens": 123_400, "output_tokens": 5 } });
    let line = json!({ "type": "assistant", "sessionId": "s", "cwd": home.project, "timestamp": support::seconds_ago(60), "message": message });
    let slug = home.project.to_str().unwrap().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    home.put(&format!("~/.claude/projects/{slug}/s.jsonl"), format!("{line}\r\n"));
    home.run(&["report", "--project", "."]).succeeds().says("123.4k");
}

#[test]
fn codexs_entries_are_known_again_however_the_path_must_be_quoted() {
    let mut home = Home::new();
    home.use_binary_at(&format!("~/내 도구/fable{}", std::env::consts::EXE_SUFFIX));
    for host in ["codex", "claude"] {
        let install = [
            &["install", "--host", host][..],
            if host == "claude" { &["--statusline"] } else { &[] },
        ]
        .concat();
        home.run(&install).succeeds();
        let once = home.tree("~/");
        home.run(&install).succeeds();
        assert_eq!(home.tree("~/"), once);
        home.run(&["uninstall", "--host", host]).succeeds();
    }
    assert!(!home.has("~/.codex/hooks.json") && !home.has("~/.claude/settings.json"));
}

/// Codex gives a caller's folder as `file:///C:/x`.
#[test]
fn a_drive_is_the_same_after_a_slash() {
    let home = Home::new();
    let written = |path: &str| {
        let command = format!("Set-Content {path} 1");
        home.run(&["explain", "--json", "--powershell", &command]).json()["files"][0]["path"]
            .clone()
    };
    assert!(written(r"C:\x\a.py").is_string());
    assert_eq!(written("/C:/x/a.py"), written(r"C:\x\a.py"));
}
