//! What undo copies, and what it does not.

use std::os::unix::fs::MetadataExt;

use serde_json::json;

use crate::support::{Home, by, edit, merged};

fn stores(home: &Home, text: &str) -> bool {
    let stored = [home.tree("~/.claude/fable"), home.tree("~/.codex/fable")];
    stored.iter().flat_map(|tree| tree.values()).any(|entry| entry.contains(text))
}

#[test]
fn a_secret_is_copied_only_when_a_call_is_about_to_change_its_content() {
    for (command, is_copied) in [
        ("make it", false),
        ("chmod 600 keys/a.pem", false),
        ("touch keys/a.pem", false),
        ("chmod -R go-r keys", false),
        ("cp -r keys other", false),
        ("git checkout -- .", false),
        ("git clean -fdxq -e '*.pem'", false),
        ("git clean -fq", false),
        ("git clean -fdq", true),
        ("echo more >> keys/a.pem", true),
        ("rm -r keys", true),
    ] {
        let home = Home::in_git(&[("a.py", "")]);
        home.put("keys/a.pem", "SECRET");
        let before = home.tree("keys");
        home.play(&by("executor", crate::support::bash(command)), || drop(home.sh(command)));
        home.stop();
        assert_eq!(stores(&home, "SECRET"), is_copied, "{command}");
        home.run(&["undo", "--yes"]);
        assert_eq!(home.tree("keys"), before, "{command}");
        assert!(is_copied || command.starts_with("cp") || !stores(&home, "SECRET"), "{command}");
    }
}

#[test]
fn a_tracked_secrets_uncommitted_text_survives_a_reset() {
    for command in [
        "git reset -q --hard",
        "git restore .",
        "git checkout -qf",
        "git switch -q --discard-changes main",
        "git restore --staged --worktree .npmrc",
        "git stash -q && git stash drop -q",
    ] {
        let home = Home::in_git(&[(".npmrc", "old"), ("same.key", "UNTOUCHED")]);
        home.put(".npmrc", "mine");
        if command.contains("reset") {
            home.sh("git add .npmrc").succeeds();
        }
        home.agent_runs(command);
        home.run(&["undo", "--yes", "--force"]).succeeds();
        assert!(home.read(".npmrc") == "mine" && !stores(&home, "UNTOUCHED"), "{command}");
    }
}

#[test]
fn what_the_client_may_not_read_is_never_copied() {
    let deny =
        |rule: &str| json!({ "permissions": { "deny": ["Bash(curl *)", rule] } }).to_string();
    let profile =
        "[permissions.p.filesystem]\n\":workspace_roots\" = { \"**/plan.md\" = \"deny\" }";
    for (file, text) in [
        ("~/.claude/settings.json", format!("\u{FEFF}{}", deny("Read(./hr/**)"))),
        ("~/.claude/settings.json", deny("Read(~/project/hr)")),
        (".claude/settings.json", deny("Read(/hr/*.md)")),
        (".claude/settings.local.json", deny("Read(//**/plan.md)")),
        (
            ".claude/settings.json",
            json!({ "sandbox": { "filesystem": { "denyRead": ["./hr"] } } }).to_string(),
        ),
        ("~/.codex/config.toml", profile.to_owned()),
    ] {
        let home = Home::in_git(&[("hr/plan.md", "PRIVATE"), ("a.md", "PLAIN")]);
        home.put(file, &text);
        home.put("~/.codex/.fable-state", "on");
        let host = if file.contains("codex") { "codex" } else { "claude" };
        let call =
            home.payload(&merged(crate::support::bash("rm -r hr"), &json!({ "turn_id": "1" })));
        home.pipe(&["hook", "--host", host], call.to_string()).succeeds();
        assert!(stores(&home, "PLAIN") && !stores(&home, "PRIVATE"), "{text}");
    }
}

#[test]
fn a_new_rule_removes_the_old_copies_at_the_next_prompt() {
    for (file, rule) in [
        ("~/.claude/fable/config.toml", "[undo]\nexclude = [\"hr/\"]"),
        ("~/.claude/fable/config.toml", "[undo]\nexclude = [\"/hr\"]"),
        ("~/.claude/settings.json", r#"{"permissions":{"deny":["Read(hr/**)"]}}"#),
    ] {
        let home = Home::in_git(&[("hr/a", "PRIVATE 1"), ("hr/b", "PRIVATE 2"), ("a.py", "old")]);
        home.play(&by("executor", edit("hr/a", "PRIVATE 1", "x")), || home.put("hr/a", "x"));
        home.subagent_writes("a.py", "new");
        home.stop();
        home.prompt("p1", "next").passes();
        assert!(stores(&home, "PRIVATE 2"));
        home.put(file, rule);
        home.prompt("p1", "next").succeeds();
        assert!(!stores(&home, "PRIVATE"), "{rule}");
        home.run(&["undo", "--yes"]).succeeds().says("hr/a: not covered").omits("missing");
        assert_eq!(home.read("a.py"), "old");
    }
}

#[test]
fn a_copy_that_has_gone_is_made_again_for_the_next_turn() {
    let home = Home::in_git(&[("a.py", "old")]);
    home.sh("sleep 0.05").succeeds();
    home.agent_scripts("true");
    home.stop();
    home.sh("rm ~/.claude/fable/undo/blobs/*").succeeds();
    home.prompt("p1", "next").passes();
    home.agent_scripts("rm a.py");
    home.run(&["undo", "--yes", "--force"]).succeeds();
    assert_eq!(home.read("a.py"), "old");
}

#[test]
fn data_leaves_room_for_work_and_for_other_projects() {
    let mut home = Home::in_git(&[]);
    home.put("~/.claude/fable/config.toml", "[undo]\nmax_mb = 2");
    let projects = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j"];
    for name in projects {
        home.project = home.path.join(name);
        home.put("src/app.py", "");
        home.sh("git init -q; git add -A; git commit -qm 1").succeeds();
        ["src/app.py", "zz/new.py"]
            .iter()
            .for_each(|file| home.put(file, format!("{name}{file}").repeat(900)));
        (0..300).for_each(|number| home.put(&format!("data/{number}"), format!("{name}{number}")));
        home.prompt("p1", name).passes();
        home.agent_scripts("rm src/app.py zz/new.py");
        home.stop();
    }
    let store = walkdir::WalkDir::new(home.at("~/.claude/fable/undo")).into_iter().flatten();
    let files = store.filter(|entry| entry.file_type().is_file());
    let used: u64 = files.map(|entry| entry.path().metadata().unwrap().blocks() * 512).sum();
    assert!(used < 5 << 19, "{used}");
    for name in projects {
        home.project = home.path.join(name);
        home.run(&["undo", "--yes", "--force"]).succeeds();
        assert!(home.has("src/app.py") && home.has("zz/new.py"), "{name}");
    }
}

#[test]
fn a_secret_that_a_call_leaves_as_it_was_is_not_kept() {
    for command in [
        "test -f .env || cp .env.example .env",
        "cp -n .env.example .env; true",
        "git clean -fdxq -e.env",
        "git clean -fdq -e.next",
        "git stash -aq && git stash pop -q",
    ] {
        let home = Home::in_git(&[(".gitignore", ".env"), (".env.example", "")]);
        home.put(".env", "SECRET");
        home.agent_runs(command);
        home.stop();
        assert!(home.read(".env") == "SECRET" && !stores(&home, "SECRET"), "{command}");
    }
}

#[test]
fn a_secret_whose_edit_never_ran_is_not_kept_and_nor_is_build_output() {
    let home = Home::in_git(&[(".gitignore", ".env\n__pycache__")]);
    [".env", "__pycache__/a.pyc"].iter().for_each(|name| home.put(name, "UNWANTED"));
    home.write(".env").passes();
    home.agent_runs("find . -name '*.pyc' -delete");
    home.stop();
    assert!(!stores(&home, "UNWANTED"));
}

#[test]
fn a_private_folder_stays_private_behind_a_link() {
    let rule = r#"{"permissions":{"deny":["Read(./hr/**)"]}}"#;
    for (link, command) in
        [(".ssh", "chmod 600 .ssh/work"), ("hr", "echo more >> hr/work"), ("data", "rm data/work")]
    {
        let home = Home::in_git(&[]);
        home.put("~/.claude/settings.json", rule);
        home.put("~/.claude/fable/config.toml", "[undo]\nexclude = ['data/']");
        home.put("~/disk/work", "PRIVATE");
        home.sh(&format!("ln -s ~/disk {link}")).succeeds();
        home.agent_runs(command);
        assert!(!stores(&home, "PRIVATE"), "{command}");
    }
}
