use serde_json::{Value, json};

use crate::support::{FABLE, Home, by, merged, tool, write};

fn agent(input: &Value) -> Value {
    tool("Agent", merged(json!({ "description": "d", "prompt": "go" }), input))
}

/// The model that the call is moved to.
fn moved(home: &Home, call: &Value) -> Option<String> {
    let outcome = home.hook(call).succeeds();
    (!outcome.stdout.is_empty()).then(|| {
        outcome.json()["hookSpecificOutput"]["updatedInput"]["model"].as_str().unwrap().to_owned()
    })
}

fn define(home: &Home, file: &str, name: &str, model: &str) {
    home.put(file, format!("\u{FEFF}---\r\nname: {name}\r\n{model}\r\n---\r\nWork.\r\n"));
}

#[test]
fn only_calls_dearer_than_the_executor_move_and_only_downwards() {
    let home = Home::installed(&[]);
    define(&home, "~/.claude/agents/team/file-name.md", "Log Reader", "model: \"haiku\" # cheap");
    define(&home, "~/.claude/agents/heir.md", "heir", "model: inherit");
    define(&home, "~/.claude/agents/oracle.md", "oracle", "model: fable");
    define(&home, "~/.claude/agents/shadowed.md", "shadowed", "model: haiku");
    define(&home, ".claude/agents/shadowed.md", "shadowed", "color: red");
    define(&home, "~/.claude/skills/kit/agents/scout.md", "scout", "model: haiku");
    define(&home, "~/market/1.0/agents/heir.md", "heir", "color: red");
    home.put(
        "~/.claude/plugins/installed_plugins.json",
        json!({ "plugins": { "shop@m": [{ "installPath": home.at("~/market/1.0") }] } })
            .to_string(),
    );
    let cases = [
        (None, None, Some("opus")),
        (Some("general-purpose"), None, Some("opus")),
        (Some("Plan"), None, Some("opus")),
        (Some("heir"), None, Some("opus")),
        (Some("shadowed"), None, Some("opus")),
        (Some("shop:heir"), None, Some("opus")),
        (Some("executor"), Some("fable"), Some("opus")),
        (Some("runner"), Some("fable"), Some("haiku")),
        (Some("kit:scout"), Some("fable"), Some("haiku")),
        (Some("log_reader"), None, None),
        (Some("Deep Reasoner"), None, None),
        (Some("Explore"), None, None),
        (Some("oracle"), None, None),
        (Some("oracle"), Some("fable"), None),
        (Some("general-purpose"), Some("haiku"), None),
        (Some("defined-elsewhere"), None, None),
    ];
    for (name, model, expected) in cases {
        assert_eq!(
            moved(&home, &agent(&json!({ "subagent_type": name, "model": model }))).as_deref(),
            expected,
            "{name:?} {model:?}"
        );
    }
}

#[test]
fn a_reroute_keeps_every_other_field_and_never_allows() {
    let input = json!({ "description": "설명", "prompt": "a\n\"b\"", "model": "fable", "run_in_background": false, "future": { "x": [1] } });
    let reply = Home::on().hook(&by("executor", tool("Agent", input.clone()))).succeeds().json();
    assert_eq!(
        reply,
        json!({
            "systemMessage": "fable: general-purpose moved from Fable to Opus. To stop such moves: ! fable pause",
            "hookSpecificOutput": { "hookEventName": "PreToolUse", "updatedInput": merged(input, &json!({ "model": "opus" })) },
        })
    );
}

#[test]
fn an_inherited_model_that_is_cheap_or_unknown_is_left_alone() {
    let mut home = Home::on();
    assert_eq!(moved(&home, &by("executor", agent(&json!({})))), None);
    assert_eq!(moved(&home, &merged(agent(&json!({})), &json!({ "model": null }))), None);
    home.set("CLAUDE_CODE_SUBAGENT_MODEL", "sonnet");
    assert_eq!(moved(&home, &agent(&json!({}))), None);
    assert_eq!(moved(&home, &agent(&json!({ "subagent_type": "Plan" }))).unwrap(), "opus");
    home.set("CLAUDE_CODE_SUBAGENT_MODEL_FORCE", "1");
    assert_eq!(moved(&home, &agent(&json!({ "subagent_type": "Plan" }))), None);
}

#[test]
fn the_executors_own_file_sets_the_ceiling() {
    let home = Home::on();
    define(&home, "~/.claude/agents/executor.md", "executor", "model: claude-sonnet-5-6");
    assert_eq!(moved(&home, &agent(&json!({ "model": "opus" }))).unwrap(), "sonnet");
    home.put("~/.claude/fable/config.toml", "[gate]\nreroute = false");
    assert_eq!(moved(&home, &agent(&json!({ "subagent_type": "fork" }))), None);
}

#[test]
fn forks_and_bare_workflow_agents_are_denied_with_what_to_send() {
    let home = Home::installed(&[]);
    home.hook(&agent(&json!({ "subagent_type": "fork" })))
        .denies("delegation")
        .says("subagent_type \"executor\"");
    home.hook(&by("executor", agent(&json!({ "subagent_type": "fork" })))).passes();
    let dear = [
        "await agent('a')",
        "parallel(xs.map(x => () => agent(`model: ${x}`, { label: 'model' })))",
        "agent('a', { model: 'fable' })",
        "const o = { schema: S }\nagent('a', o)",
        "agent('a', { agentType: 'general-purpose' })",
        "const run = (p, o) => agent(p, o); await run('a', { label: 'x' })",
        "await Promise.all(xs.map(agent))",
        "agent('a', { model: undefined })",
        "const M = 'fable'; agent('a', { model: M })",
    ];
    let fine = [
        "agent('a', { 'model': 'haiku' }) // agent('b')",
        "log('agent(x)'); agent(p, { agentType })",
        "const o = { agentType: 'runner' }; agent(p, { ...o, label })",
        "const pick = x => ({ model: x.size }); agent(p, pick(x))",
        "const o = { label: 'x' }; o.model = 'haiku'; agent('a', o)",
        "let m = 'fable'; m = 'haiku'; agent('a', { model: m })",
    ];
    dear.iter().for_each(|script| {
        drop(
            home.hook(&tool("Workflow", json!({ "script": script })))
                .denies("delegation")
                .says("{agentType: 'executor'}"),
        );
    });
    fine.iter()
        .for_each(|script| home.hook(&tool("Workflow", json!({ "script": script }))).passes());
    home.put("flow.js", dear[0]);
    home.hook(&tool("Workflow", json!({ "scriptPath": "flow.js" }))).denies("delegation");
}

#[test]
fn with_cheaper_a_dear_subagent_shares_the_main_agents_budget() {
    let home = Home::configured("[gate]\nsubagents = \"cheaper\"\nlimit = 1");
    home.write("a.py").succeeds();
    home.hook(&by("executor", write("b.py"))).passes();
    home.hook(&merged(by("fork", write("b.py")), &json!({ "model": FABLE }))).denies("budget");
}
