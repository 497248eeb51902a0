//! How many agents start, on what, and from whom.

use serde_json::{Value, json};

use crate::support::{Home, by, merged, tool};

fn agent(role: &str) -> Value {
    tool("Agent", json!({ "subagent_type": role, "prompt": "go" }))
}

fn saver() -> Home {
    let home = Home::installed(&[]);
    home.run(&["preset", "saver"]).succeeds();
    home
}

#[test]
fn past_the_limit_the_user_is_asked_or_else_it_is_refused() {
    let mut home = saver();
    (0..7).for_each(|_| home.hook(&agent("executor")).passes());
    home.hook(&by("executor", agent("runner"))).passes();
    let asked = home.hook(&agent("general-purpose")).says("agent 9").says(r#""model":"opus""#);
    assert_eq!(asked.verdict(), "ask");
    home.set("CLAUDE_CODE_SESSION_ATTENDED", "0");
    home.hook(&agent("executor")).denies("fan-out").says("fable allow");
    home.run(&["allow", "1"]).succeeds();
    home.hook(&agent("executor")).passes();
    home.hook(&agent("executor")).denies("fan-out");
    home.put(".claude/fable.toml", "gate.mode = \"warn\"");
    home.hook(&agent("executor")).succeeds().says("warn mode").omits("permissionDecision");
    home.prompt("p1", "next").succeeds();
    home.hook(&agent("executor")).passes();
    let classic = Home::on();
    (0..20).for_each(|_| classic.hook(&agent("executor")).passes());
}

#[test]
fn a_workflow_counts_as_the_agents_that_it_can_start() {
    let home = Home::configured("[gate]\ndelegates = 0\nreroute = false");
    let cases = [
        ("log('agent(x)'); const o = { agent: 1 }; o.agent; return xs.map(x => x)", "none"),
        ("await agent('a'); if (x) await agent(`${await agent('b')}`)", "3 agents"),
        ("for (let i = 0; i < 20; i++) await agent('a')\nawait agent('b')", "21 agents"),
        (
            "const N = 4\nfor (let i = 1; i <= N; i++) { for (const x of ['a', 'b',]) { await agent(x) } }",
            "8 agents",
        ),
        (
            "const fs = [\n 'a',\n 'b',\n 'c'\n]\nconst r = await parallel(fs\n .filter(Boolean)\n .map(f => () => agent(f)))\nawait Promise.all(r.map(agent))",
            "6 agents",
        ),
        ("await parallel(Array.from({ length: 20 }, (_, i) => () => agent(`${i}`)))", "20 agents"),
        ("await parallel([...Array(12).keys()].map(i => () => agent(i)))", "12 agents"),
        ("await parallel([() => agent('a'), () => agent('b')])", "2 agents"),
        ("await pipeline([1, 2, 3], x => agent(x), y => agent(y))", "6 agents"),
        (
            "const two = async x => { await agent(x); await agent(x) }\nawait two(1); [1, 2].forEach(two)",
            "6 agents",
        ),
        ("await one(1); await one(2)\nasync function one(x) { return agent(x) }", "2 agents"),
        ("args.files.slice(0, 5).map(f => agent(f))", "5 agents"),
        ("args.files.map(f => agent(f))", "only running"),
        (
            "const found = await agent('list'); for (const f of found.files) await agent(f)",
            "only running",
        ),
        ("const xs = []; for (const a of b) xs.push(a); xs.map(x => agent(x))", "only running"),
        ("while (!done) { done = await agent('a') }", "only running"),
        ("function again() { agent('a'); again() }\nagain()", "only running"),
    ];
    for (number, (script, expected)) in cases.into_iter().enumerate() {
        let call = merged(
            tool("Workflow", json!({ "script": script })),
            &json!({ "prompt_id": number.to_string() }),
        );
        let said = home.hook(&call).succeeds().stdout;
        assert!(
            if expected == "none" {
                said.is_empty()
            } else {
                said.contains(&format!(" {expected}"))
            },
            "{script}: {said}"
        );
    }
    home.put(".claude/workflows/pair.js", "agent('a'); agent('b')");
    home.hook(&tool("Workflow", json!({ "name": "pair" }))).says("2 agents");
    home.hook(&tool("Workflow", json!({ "name": "built-in" }))).says("only running");
}

#[test]
fn a_call_cannot_raise_a_roles_model_or_effort() {
    let raised = |role: &str, model: Option<&str>, effort: Option<&str>| {
        tool("Agent", json!({ "subagent_type": role, "model": model, "effort": effort }))
    };
    let home = saver();
    let rewritten = |call: Value| {
        let input = &home.hook(&call).succeeds().json()["hookSpecificOutput"]["updatedInput"];
        json!([input["model"], input["effort"]])
    };
    assert_eq!(rewritten(raised("runner", Some("opus"), Some("max"))), json!(["haiku", "low"]));
    assert_eq!(
        rewritten(raised("executor", Some("fable"), Some("xhigh"))),
        json!(["opus", "medium"])
    );
    assert_eq!(
        rewritten(raised("executor", Some("sonnet"), Some("high"))),
        json!(["sonnet", "medium"])
    );
    home.hook(&raised("deep-reasoner", Some("opus"), Some("high"))).passes();
    let script = "agent('a', { agentType: 'runner', effort: 'max' })";
    home.hook(&tool("Workflow", json!({ "script": script }))).denies("ceiling").says("effort low");
    home.put(".claude/fable.toml", "gate.mode = \"warn\"");
    home.hook(&raised("runner", Some("opus"), None)).says("warn mode").omits("updatedInput");
    Home::installed(&[]).hook(&raised("runner", Some("opus"), Some("max"))).passes();
}

#[test]
fn roles_nest_once_and_along_their_routes() {
    let home = saver();
    let routes = [
        ("executor", "runner", "pass"),
        ("fable:executor", "Deep Reasoner", "pass"),
        ("deep-reasoner", "runner", "pass"),
        ("executor", "executor", "deny"),
        ("executor", "general-purpose", "deny"),
        ("deep-reasoner", "executor", "deny"),
        ("runner", "runner", "deny"),
        ("general-purpose", "runner", "deny"),
    ];
    for (from, to, verdict) in routes {
        assert_eq!(home.hook(&by(from, agent(to))).verdict(), verdict, "{from} to {to}");
    }
    home.put("~/t/subagents/agent-a1.meta.json", r#"{"spawnDepth":2}"#);
    let nested = merged(
        by("deep-reasoner", agent("runner")),
        &json!({ "transcript_path": home.at("~/t.jsonl") }),
    );
    home.hook(&nested).denies("routes");
    Home::installed(&[]).hook(&by("runner", agent("executor"))).passes();
}
