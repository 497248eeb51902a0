//! What a release stored must open in every later one. Never edit a fixture; add another.

use sha2::{Digest, Sha256};

use crate::support::{Home, json_fixture};

fn stored_by_version_1() -> Home {
    stored_in("fixtures/formats-v1.json")
}

fn stored_in(fixture: &str) -> Home {
    let home = crate::roles::with_client("");
    let digest = Sha256::digest(home.project.to_str().unwrap());
    let project = format!("{:032x}", u128::from_be_bytes(digest[..16].try_into().unwrap()));
    for (name, entry) in json_fixture(fixture).as_object().unwrap() {
        let name = format!("~/{}", name.replace("PROJECT", &project));
        if let Some(text) = entry.as_str() {
            home.put(&name, text.replace("/home/user", home.path.to_str().unwrap()));
        } else if let Some(hex) = entry["hex"].as_str() {
            let byte = |at: usize| u8::from_str_radix(&hex[at..at + 2], 16).unwrap();
            home.put(&name, (0..hex.len()).step_by(2).map(byte).collect::<Vec<_>>());
        } else {
            home.link(&name, entry["link"].as_str().unwrap());
        }
    }
    home
}

#[test]
fn the_switch_config_state_and_log_open() {
    let home = stored_by_version_1();
    home.run(&["config"]).succeeds().says("gate.limit = 1").says("policy.runner = \"never\"");
    home.run(&["log"]).succeeds().says("c.py").says("gpt-6.2-sol, depth 1, ok");
    home.write("a.py").passes();
    home.write("d.py").denies("budget").says("used: a.py");
}

#[test]
fn the_checkpoints_open() {
    let home = stored_by_version_1();
    ["a.py", "new/b.py"].iter().for_each(|name| home.chmod(name, 0o644));
    home.run(&["checkpoints"]).succeeds().says("rename it").says("link (executor)");
    home.run(&["undo", "--yes"]).succeeds().omits("skip");
    assert_eq!([home.read("a.py"), home.read("link")], ["before\n", "before\n"]);
    assert!(!home.has("new"));
}

/// A closed turn with a script's changes, one that was undone, and one that is still open.
#[test]
fn the_second_releases_checkpoints_open() {
    let home = stored_in("fixtures/checkpoints-a9ee08d.json");
    ["a.py", "c.py", "d.py", "new.py", "lib/b.py"].iter().for_each(|name| home.chmod(name, 0o644));
    home.sh("git init -q").succeeds();
    home.prompt("p1", "the first prompt prunes").succeeds();
    home.run(&["checkpoints"]).succeeds().says("c.py (unknown)").says("d.py (unknown)");
    let contents = || ["a.py", "src/b.py", "c.py", "d.py"].map(|name| home.read(name)).concat();
    home.run(&["undo", "1", "--yes"]).succeeds().omits("skip");
    assert_eq!(contents(), "a0\nb0\nc1\nd1\n");
    home.pipe(&["undo", "1"], "y\n").succeeds().omits("skip");
    assert_eq!(contents(), "a0\nb0\nc0\nd0\n");
    assert!(!home.has("new.py") && !home.has("lib"));
}

#[test]
fn the_install_records_open() {
    let home = stored_by_version_1().install(&[]);
    home.run(&["status", "--host", "claude"]).succeeds();
    ["claude", "codex"]
        .iter()
        .for_each(|host| drop(home.run(&["uninstall", "--host", host]).succeeds()));
    assert_eq!(
        ["~/.claude/settings.json", "~/.claude/CLAUDE.md", "~/.codex/config.toml"]
            .map(|name| home.read(name)),
        ["{\"n\": 1.50}", "Mine", "[agents]\nenabled = true\n"]
    );
    assert!(!home.has("~/.claude/agents") && !home.has("~/.claude/fable/fable.md"));
}

#[test]
fn a_pending_request_opens() {
    let home = stored_by_version_1();
    let file = home.tree("~/.codex/fable/launcher/requests").into_keys().next_back().unwrap();
    home.run(&["role", "--continue", file.rsplit('/').next().unwrap().trim_end_matches(".json")])
        .succeeds()
        .says("continued");
}

#[test]
fn a_newer_install_record_is_refused() {
    let home = stored_by_version_1();
    home.put("~/.claude/fable/install.json", "{\"version\": 99}");
    home.run(&["uninstall"]).fails().says("newer fable");
}

#[test]
fn the_first_releases_hook_entries_are_upgraded_by_a_reinstall() {
    let home = Home::installed(&[]);
    let mut settings = home.json("~/.claude/settings.json");
    let first = crate::support::json_fixture("fixtures/hooks-v1.json");
    let handler = settings["hooks"]["Stop"][0]["hooks"].take();
    settings["hooks"] = first["hooks"].clone();
    settings["hooks"]
        .as_object_mut()
        .unwrap()
        .values_mut()
        .for_each(|groups| groups[0]["hooks"] = handler.clone());
    home.put("~/.claude/settings.json", settings.to_string());
    home.run(&["status"]).fails().says("PostToolBatch").says("run `fable install`");
    home.install(&[]).run(&["status"]).succeeds().omits("reinstall");
}
