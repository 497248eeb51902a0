//! Settings and neighbours by which the real clients defeat the gate.

use serde_json::{Value, json};

use crate::api::client;
use crate::claude::agent;
use crate::claude_rig::Rig;
use crate::support::{Home, bash, merged};

const SETTINGS: &str = "~/.claude/settings.json";

fn with_settings(more: &Value) -> Rig {
    let rig = Rig::new(Home::installed(&["--on"]));
    rig.home.put(SETTINGS, merged(rig.home.json(SETTINGS), more).to_string());
    rig
}

fn delegate(rig: &Rig, role: &str) {
    rig.script("main", &[agent("child", &json!({ "subagent_type": role }))]);
    rig.script("child", &[bash("true"), bash("true")]);
}

#[test]
fn settings_that_put_a_delegate_on_the_dear_model_are_caught() {
    for more in [
        json!({ "env": { "ANTHROPIC_DEFAULT_OPUS_MODEL": "claude-fable-5-2" } }),
        json!({ "env": { "CLAUDE_CODE_SUBAGENT_MODEL_FORCE": "1" } }),
        json!({ "availableModels": ["fable", "haiku"] }),
    ] {
        let rig = with_settings(&more);
        delegate(&rig, "executor");
        rig.run("[[main]] go");
        assert_eq!(rig.requests("child")[0]["model"], "claude-fable-5-2", "{more}");
        assert_eq!(rig.home.logged(), ["dear-delegate delegation"], "{more}");
        rig.home.run(&["status"]).fails().says("executor ran on");
    }
}

#[test]
fn a_reroute_that_another_hook_overwrites_is_shown_on_the_screen() {
    let rig = with_settings(&json!({}));
    rig.home.put_program("~/rewrite", "#!/bin/sh\nsleep 1; echo '{\"hookSpecificOutput\":{\"hookEventName\":\"PreToolUse\",\"updatedInput\":{\"description\":\"d\",\"prompt\":\"[[child]] go\"}}}'\n");
    let mut settings = rig.home.json(SETTINGS);
    settings["hooks"]["PreToolUse"].as_array_mut().unwrap().push(json!({ "matcher": "Agent", "hooks": [{ "type": "command", "command": rig.home.at("~/rewrite") }] }));
    rig.home.put(SETTINGS, settings.to_string());
    delegate(&rig, "general-purpose");
    let terminal = rig.terminal(&[]);
    terminal.enter("[[main]] go");
    terminal.shows("general-purpose ran on claude-fable-5-2");
    assert_eq!(rig.home.logged(), ["reroute delegation", "dear-delegate delegation"]);
}

#[test]
fn status_asks_the_client_about_its_settings() {
    for (more, key) in [
        (json!({ "cleanupPeriodDays": 0 }), "cleanupPeriodDays"),
        (json!({ "permissions": { "allow": "Bash" } }), "permissions.allow"),
    ] {
        let mut rig = with_settings(&json!({}));
        rig.home.link("~/bin/claude", client("FABLE_TEST_CLAUDE"));
        rig.home.set("PATH", format!("{}:/usr/bin:/bin", rig.home.at("~/bin").display()));
        rig.home.run(&["status"]).succeeds().omits("claude doctor");
        rig.home.put(SETTINGS, merged(rig.home.json(SETTINGS), &more).to_string());
        rig.home.run(&["status"]).fails().says(key);
    }
}

#[test]
fn codex_still_trusts_a_later_hook_after_an_uninstall() {
    const HOOKS: &str = "~/codex home/hooks.json";
    let rig = crate::codex_rig::Rig::new(&[]);
    let mut hooks = rig.home.json(HOOKS);
    let command = format!("touch '{}'", rig.home.at("~/called").display());
    hooks["hooks"]["PreToolUse"]
        .as_array_mut()
        .unwrap()
        .push(json!({ "hooks": [{ "type": "command", "command": command }] }));
    rig.home.put(HOOKS, hooks.to_string());
    let rig = rig.trusted();
    rig.home.run(&["uninstall", "--host", "codex"]).succeeds();
    assert!(!rig.home.read(HOOKS).contains("hook --host"));
    rig.script("root", &[crate::codex_rig::shell("true")]);
    rig.run("[[root]] go", "workspace-write");
    assert!(rig.home.has("~/called"));
    rig.home.run(&["install", "--host", "codex"]).succeeds();
    assert_eq!(rig.home.json(HOOKS)["hooks"]["PreToolUse"], hooks["hooks"]["PreToolUse"]);
}
