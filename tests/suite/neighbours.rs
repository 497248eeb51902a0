//! Install and status beside other people's settings, hooks and tools.

use serde_json::{Value, json};

use crate::support::{Home, merged};

const SETTINGS: &str = "~/.claude/settings.json";

#[test]
fn status_names_each_setting_that_defeats_the_roles() {
    let home = Home::installed(&["--on"]);
    let installed = home.json(SETTINGS);
    let status = |more: Value| {
        home.put(SETTINGS, merged(installed.clone(), &more).to_string());
        home.run(&["status"])
    };
    for (more, cause) in [
        (json!({ "permissions": { "deny": ["Agent"] } }), "permissions.deny has Agent"),
        (json!({ "permissions": { "deny": ["Task(executor)"] } }), "Task(executor)"),
        (json!({ "env": { "CLAUDE_CODE_EFFORT_LEVEL": "max" } }), "every role's effort"),
        (json!({ "env": { "ANTHROPIC_DEFAULT_OPUS_MODEL": "claude-fable-5-2" } }), "roles on Opus"),
        (json!({ "env": { "CLAUDE_CODE_SUBAGENT_MODEL_FORCE": "1" } }), "runs on the main model"),
        (json!({ "availableModels": ["fable", "haiku"] }), "lacks Opus"),
    ] {
        status(more).fails().says(cause).says("fix: ");
    }
    status(json!({
        "permissions": { "deny": ["Agent(Explore)", "TaskStop"] },
        "env": { "ANTHROPIC_DEFAULT_OPUS_MODEL": "claude-opus-5-5" },
        "availableModels": ["fable", "opus", "haiku"],
    }))
    .succeeds();
}

#[test]
fn an_entry_that_lost_its_arguments_is_still_ours() {
    let mut home = Home::new();
    home.use_binary_at("~/my tools/fable");
    let home = home.install(&[]);
    let installed = home.json(SETTINGS);
    let strip = || {
        let mut settings = installed.clone();
        settings["hooks"]["PreToolUse"][0]["hooks"][0].as_object_mut().unwrap().remove("args");
        home.put(SETTINGS, settings.to_string());
    };
    strip();
    home.run(&["install"]).succeeds();
    assert_eq!(home.json(SETTINGS), installed);
    strip();
    home.run(&["uninstall"]).succeeds();
    assert!(!home.has(SETTINGS) || !home.read(SETTINGS).contains("fable"));
}

#[test]
fn shared_settings_keep_the_gate_until_the_last_profile_leaves() {
    let mut home = Home::new();
    home.put("~/dotfiles/settings.json", "{}\n");
    let profiles = ["~/.claude", "~/.claude-work"];
    for profile in profiles {
        home.link(&format!("{profile}/settings.json"), home.at("~/dotfiles/settings.json"));
        home.set("CLAUDE_CONFIG_DIR", home.at(profile));
        home.run(&["install", "--on"]).succeeds();
    }
    home.set("CLAUDE_CONFIG_DIR", home.at(profiles[0]));
    home.run(&["uninstall"]).succeeds().says(".claude-work shares");
    home.set("CLAUDE_CONFIG_DIR", home.at(profiles[1]));
    home.run(&["status"]).succeeds();
    home.run(&["uninstall"]).succeeds();
    assert!(!home.read("~/dotfiles/settings.json").contains("fable"));
}

#[test]
fn the_wrapped_status_line_runs_in_the_clients_shell() {
    let mut home = Home::on();
    home.set("SHELL", "/bin/false");
    home.pipe(&["statusline", "--wrap", "echo $0"], "{}").succeeds().says("/bin/sh");
}

#[test]
fn a_profile_stays_whole_whichever_of_two_that_share_files_leaves() {
    let profiles = ["~/.claude", "~/.claude-work"];
    for leaving in [0, 1] {
        let mut home = Home::new();
        home.put("~/.claude/CLAUDE.md", "# rules\n");
        home.run(&["install", "--on"]).succeeds();
        for name in ["settings.json", "CLAUDE.md", "agents", "skills"] {
            home.link(&format!("~/.claude-work/{name}"), home.at(&format!("~/.claude/{name}")));
        }
        home.set("CLAUDE_CONFIG_DIR", home.at(profiles[1]));
        home.run(&["install", "--on"]).succeeds();
        home.set("CLAUDE_CONFIG_DIR", home.at(profiles[leaving]));
        home.run(&["uninstall"]).succeeds().says("shares");
        assert_eq!(home.read("~/.claude/CLAUDE.md").matches("active.md").count(), 1);
        home.set("CLAUDE_CONFIG_DIR", home.at(profiles[1 - leaving]));
        home.run(&["status"]).succeeds().omits("not set up");
    }
}
