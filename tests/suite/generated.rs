//! What fable generates stays out of a repository that holds the client's folder.

use crate::support::{Home, code};

/// A turn that leaves a copy, a draft, a line in the log and the prompt.
fn work(home: &Home) {
    home.put("a.py", "PRIVATE copy");
    home.prompt("p1", "PRIVATE prompt").succeeds();
    home.subagent_writes("a.py", "new");
    home.bash(&format!("cat > x.py <<E\n{}E", code("PRIVATE", 80))).denies("shell-write");
    home.stop();
}

fn staged(home: &Home) -> String {
    home.sh("cd ~/.claude && git init -q && git add -A && git ls-files fable").succeeds().stdout
}

#[test]
fn only_the_users_own_files_can_be_staged() {
    let home = Home::new();
    home.put("~/.claude/settings.json", r#"{"env":{"TOKEN":"x"}}"#);
    let home = home.install(&[]);
    let own = "fable/active.md\nfable/agents/deep-reasoner.md\nfable/agents/executor.md\n\
               fable/agents/runner.md\nfable/config.toml\nfable/empty.md\nfable/fable.md\n\
               fable/install.json\n";
    assert!(home.has("~/.claude/fable/backups"));
    assert_eq!(staged(&home), own);
    // As after an upgrade, and with an ignore file of the user's.
    home.put("~/.claude/fable/.gitignore", "mine.txt");
    home.put("~/.claude/fable/mine.txt", "");
    work(&home);
    assert_eq!(staged(&home), own);
    home.run(&["status"]).succeeds();
}

#[test]
fn status_fails_on_tracked_files_until_its_fix_is_run() {
    let home = Home::installed(&[]);
    work(&home);
    home.put("~/.config/fable/keys.json", "{}");
    home.sh("cd ~ && git init -q && git add -f .claude .config").succeeds();
    home.run(&["status"]).fails().says("log.jsonl, state, undo").says("keys.json");
    let status = home.run(&["status", "--host", "claude", "--json"]).stdout;
    for fix in status.split('`').filter(|part| part.starts_with("git -C")) {
        home.sh(fix).succeeds();
    }
    home.run(&["status"]).succeeds();
    assert!(home.has("~/.claude/fable/undo/blobs"));
}

#[test]
fn an_uninstall_keeps_the_copies_hidden_and_a_purge_removes_them() {
    let home = Home::installed(&[]);
    work(&home);
    home.put("~/.config/fable/undo/blobs/1", "PRIVATE");
    home.run(&["uninstall"]).succeeds().says("`fable uninstall --purge`");
    assert_eq!(staged(&home), "");
    home.run(&["uninstall", "--purge", "--dry-run"]).succeeds().says("would remove");
    assert!(home.has("~/.claude/fable/undo"));
    home.run(&["uninstall", "--purge"]).succeeds().says("--purge --host agent");
    home.run(&["uninstall", "--purge", "--host", "agent"]).succeeds();
    assert!(!home.has("~/.claude/fable") && !home.has("~/.config/fable"));
}

#[test]
fn a_purge_reaches_a_client_that_was_uninstalled_before() {
    let home = Home::installed(&[]);
    home.run(&["install", "--host", "codex"]).succeeds();
    home.subagent_writes("a.py", "new");
    home.run(&["uninstall"]).succeeds().says("still installed for Codex");
    assert!(home.has("~/.claude/fable/undo"));
    home.run(&["uninstall", "--purge"]).succeeds();
    assert!(!home.has("~/.claude/fable/undo"));
}
