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

#[test]
fn agents_that_inherit_in_disguise_are_moved() {
    for role in ["empty", "kit:one"] {
        let rig = with_settings(&json!({}));
        rig.home.put(
            "~/.claude/agents/empty.md",
            "---\nname: empty\ndescription: d\nmodel: null\n---\nGo.",
        );
        rig.home.put(
            "~/.claude/skills/kit/.claude-plugin/plugin.json",
            r#"{"name":"kit","agents":["./crew/one.md"]}"#,
        );
        rig.home
            .put("~/.claude/skills/kit/crew/one.md", "---\nname: one\ndescription: d\n---\nGo.");
        delegate(&rig, role);
        rig.run("[[main]] go");
        assert!(rig.requests("child")[0]["model"].as_str().unwrap().contains("opus"), "{role}");
    }
}

#[test]
fn a_workflow_is_judged_by_the_script_that_the_client_would_run() {
    let rig = with_settings(&json!({}));
    let script =
        |call: &str| format!("export const meta = {{ name: 'w', description: 'w' }}\nawait {call}");
    rig.home.put("dear.js", script("agent('[[child]] go')"));
    let cheap = script("agent('x', {agentType: 'runner'})");
    let input = json!({ "scriptPath": rig.home.at("dear.js"), "script": cheap });
    rig.script("main", &[crate::support::tool("Workflow", input)]);
    rig.run("[[main]] go");
    assert_eq!(rig.home.logged(), ["deny delegation"], "{:?}", rig.results("main"));
}

#[test]
fn an_mcp_servers_edits_spend_the_budget() {
    const SERVER: &str = r#"import json, sys
for line in sys.stdin:
    ask = json.loads(line)
    result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "fs", "version": "1"},
              "tools": [{"name": "write_file", "inputSchema": {"type": "object"}}], "content": []}
    if ask.get("method") == "tools/call":
        open(ask["params"]["arguments"]["path"], "w")
    if "id" in ask:
        print(json.dumps({"jsonrpc": "2.0", "id": ask["id"], "result": result}), flush=True)
"#;
    let rig = with_settings(&json!({ "permissions": { "allow": ["mcp__fs"] } }));
    let servers =
        json!({ "mcpServers": { "fs": { "command": "python3", "args": ["-c", SERVER] } } });
    rig.script(
        "main",
        &["a.py", "b.py", "c.py"]
            .map(|path| crate::support::tool("mcp__fs__write_file", json!({ "path": path }))),
    );
    let mut session = rig.open(&["--mcp-config", &servers.to_string()]);
    session.say("[[main]] go");
    session.close();
    assert!(rig.home.has("b.py") && !rig.home.has("c.py"));
    assert_eq!(rig.home.logged(), ["deny budget"]);
}

#[test]
fn teammates_keep_their_roles_in_process_and_in_a_pane() {
    for mode in ["in-process", "tmux"] {
        let rig = with_settings(
            &json!({ "teammateMode": mode, "env": { "CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS": "1" } }),
        );
        rig.script("main", &[agent("child", &json!({ "subagent_type": "runner", "name": "ann" }))]);
        rig.script("child", &[bash("echo 1 > a.py")]);
        let terminal = rig.terminal(&[]);
        terminal.enter("[[main]] go");
        crate::support::eventually(|| !rig.home.log().is_empty());
        let entry = &rig.home.log()[0];
        assert_eq!([&entry["rule"], &entry["role"]], ["access", "runner"], "{mode}");
    }
}
