//! Ways for the expensive model to do the work unseen.

use serde_json::{Value, json};

use crate::support::{Home, bash, by, code, merged, tool, write};

fn on(model: &str, call: Value) -> Value {
    merged(call, &json!({ "model": model }))
}

#[test]
fn a_delegate_on_the_dear_model_is_logged_told_once_and_reported() {
    let home = Home::installed(&["--on"]);
    home.hook(&on("claude-opus-5-5", by("executor", write("a.py")))).passes();
    home.put("~/.claude/agents/oracle.md", "---\nname: oracle\nmodel: fable\n---\n");
    home.hook(&on("claude-fable-5-2", by("oracle", write("a.py")))).passes();
    home.run(&["status"]).succeeds().says("last called the hook");
    home.hook(&on("claude-fable-5-2", by("executor", write("a.py")))).passes();
    home.batch(&[]).succeeds().says("executor ran on claude-fable-5-2");
    home.hook(&on("claude-fable-5-2", by("executor", write("b.py")))).passes();
    home.hook(&on("claude-fable-5-2", by("runner", bash("ls")))).passes();
    home.stop();
    assert_eq!(home.logged(), ["dear-delegate delegation"; 2]);
    home.run(&["status"]).fails().says("runner ran on").says("another hook");
}

#[test]
fn agents_that_inherit_in_disguise_are_moved() {
    let home = Home::on();
    home.put("~/.claude/agents/empty.md", "---\nname: empty\nmodel: null\n---\n");
    home.put("~/.claude/skills/kit/.claude-plugin/plugin.json", r#"{"agents":["./crew/one.md"]}"#);
    home.put("~/.claude/skills/kit/crew/one.md", "---\nname: one\n---\n");
    for name in ["empty", "kit:one"] {
        let moved = home
            .hook(&on("claude-fable-5-2", tool("Agent", json!({ "subagent_type": name }))))
            .json();
        assert_eq!(moved["hookSpecificOutput"]["updatedInput"]["model"], "opus", "{name}");
    }
}

#[test]
fn mcp_edit_tools_spend_the_budget_and_the_lines() {
    let home = Home::configured("[gate]\npreset = 'saver'\nedit_tools = ['mcp__ide__save*']");
    let call = |name: &str, input| home.hook(&tool(name, input));
    call("mcp__fs__write_file", json!({ "path": "big.py", "content": code("x", 200) }))
        .denies("lines");
    call("mcp__fs__write_file", json!({ "path": "a.py", "content": "1" })).passes();
    call("mcp__serena__replace_symbol_body", json!({ "relative_path": "b.py", "body": "1" }))
        .succeeds();
    let edits = json!([{ "oldText": "1", "newText": "2" }]);
    call("mcp__files__edit_file", json!({ "path": "c.py", "edits": edits })).denies("budget");
    call("mcp__files__edit_file", json!({ "path": "c.py", "edits": edits, "dryRun": true }))
        .passes();
    call("mcp__ide__save_buffer", json!({ "filePath": "c.py", "text": "1" })).denies("budget");
    call("mcp__fs__read_file", json!({ "path": "c.py" })).passes();
    call("mcp__fs__write_file", json!({ "path": "c.md", "content": "1" })).passes();
    call("mcp__fs__move_file", json!({ "source": "c.md", "destination": "c.py" })).denies("budget");
    call("mcp__serena__execute_shell_command", json!({ "command": "echo 1 > d.py" }))
        .denies("shell-write");
}

#[test]
fn a_client_started_from_the_shell_is_delegation() {
    let home = Home::on();
    let run = |command: &str| home.hook(&on("claude-fable-5-2", bash(command)));
    for command in [
        "claude -p 'fix it'",
        "echo x | claude --print --model=fable",
        "codex exec -m gpt-6.3-astra go",
        "ANTHROPIC_MODEL=fable npx @anthropic-ai/claude-code -p go",
    ] {
        run(command).denies("delegation");
    }
    for command in
        ["claude -p --model opus go", "claude --version", "claude mcp list", "codex exec go"]
    {
        run(command).passes();
    }
    for command in [
        "claude --safe-mode -p --model opus go",
        "claude --settings '{\"disableAllHooks\": true}'",
        "codex exec --disable hooks go",
        "codex -c features.hooks=false exec go",
        "echo '{\"disableAllHooks\":true}' > .claude/settings.local.json",
    ] {
        run(command).denies("protection");
    }
    let settings = |path: &str, value: bool| {
        home.hook(&tool("Write", json!({ "file_path": home.at(path), "content": json!({ "disableAllHooks": value }).to_string() })))
    };
    settings("~/.claude/settings.json", true).denies("protection");
    settings("~/.claude/settings.json", false).passes();
    settings("fixtures/settings.json", true).passes();
}

#[test]
fn teammates_are_known_by_their_roles() {
    let home = Home::configured("[policy]\nrunner = 'never'");
    let pane = json!({ "prompt_id": null, "agent_type": "executor" });
    home.hook(&merged(bash("echo 1 > a.py"), &pane)).passes();
    home.put("~/pane.jsonl", r#"{"teamName":"t","agentName":"ann"}"#);
    home.hook(&merged(
        bash("echo 1 > a.py"),
        &json!({ "prompt_id": null, "transcript_path": home.at("~/pane.jsonl") }),
    ))
    .passes();
    home.hook(&merged(bash("echo 1 > a.py"), &json!({ "agent_type": "executor" })))
        .denies("shell-write");
    home.put(
        "~/lead/subagents/agent-abob-1f.meta.json",
        r#"{"agentType":"bob","customAgentType":"runner"}"#,
    );
    let inside = json!({ "agent_id": "abob-1f", "agent_type": "bob", "transcript_path": home.at("~/lead.jsonl") });
    home.hook(&merged(bash("touch x"), &inside)).denies("policy").says("runner");
}

#[test]
fn a_role_without_edit_tools_runs_tests_and_writes_no_code() {
    let home = Home::installed(&["--on"]);
    home.put(
        "~/.claude/agents/auditor.md",
        "---\nname: auditor\nmodel: opus\ntools: Read, Bash\n---\n",
    );
    for role in ["runner", "deep-reasoner", "auditor", "Explore"] {
        home.hook(&by(role, bash("sed -i s/a/b/ a.py"))).denies("access");
        home.hook(&by(role, tool("mcp__fs__write_file", json!({ "path": "a.py" }))))
            .denies("access");
        home.hook(&by(role, bash("pytest > log.txt; echo 1 > /var/tmp/probe.py"))).passes();
    }
    home.put("~/.claude/fable/agents/runner.md", "---\nname: runner\nmodel: haiku\n---\n");
    for role in ["runner", "executor", "general-purpose"] {
        home.hook(&by(role, bash("sed -i s/a/b/ a.py"))).passes();
    }
}

#[test]
fn a_broken_config_is_told_and_keeps_its_safeguards() {
    let good = "[undo]\nexclude = [\".env\"]\n[policy]\nrunner = \"never\"\n[gate]\nlimit = 0\n";
    let home = Home::configured(good);
    home.prompt("p1", "go").succeeds();
    for broken in
        [good.replace(".env\"", ".env"), good.replace("never", "nevr").replace("exclude", "exclde")]
    {
        home.put("~/.claude/fable/config.toml", broken);
        home.prompt("p1", "go").succeeds().says("config.toml:");
        home.prompt("p1", "go").succeeds().omits("config.toml");
        home.hook(&by("runner", bash("touch x"))).denies("policy");
        home.put(".env", "SECRET");
        home.subagent_writes(".env", "other");
        assert!(!format!("{:?}", home.tree("~/.claude/fable/undo")).contains("SECRET"));
    }
    home.put("~/.claude/fable/config.toml", "[gate]\nlimit = 1");
    home.prompt("p1", "go").succeeds();
    home.put("~/.claude/fable/config.toml", "[gate");
    home.hook(&by("runner", bash("touch x"))).passes();
}

#[test]
fn common_tools_may_look_under_never() {
    let home = Home::configured("[policy]\nmain = 'never'");
    for command in [
        "jj log",
        "jj diff -r @-",
        "uv tree",
        "terraform version",
        "cargo tree",
        "helm list",
        "rtk git status",
        "hg status",
    ] {
        home.bash(command).passes();
    }
    for command in ["jj new", "uv version 2.0", "terraform apply", "rtk git push", "rtk init"] {
        home.bash(command).denies("policy");
    }
    assert_eq!(home.explain("npm test -- shutdown")["class"], "mutating");
    assert_eq!(home.explain("uv run rm -rf -- ~")["class"], "dangerous");
}
