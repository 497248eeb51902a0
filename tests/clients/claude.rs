use serde_json::{Value, json};

use crate::api::{client, finish_in_time};
use crate::claude_rig::Rig;
use crate::support::{FABLE, HAIKU, Home, OPUS, bash, fixture, merged, start, tool, write};

const INSTRUCTIONS: &str = "delegate the typing";

fn rig() -> Rig {
    Rig::new(Home::installed(&[]))
}

fn writes(names: &str) -> Vec<Value> {
    names.split(' ').map(write).collect()
}

pub fn agent(script: &str, fields: &Value) -> Value {
    tool(
        "Agent",
        merged(
            json!({ "description": "task", "prompt": format!("[[{script}]] go"), "run_in_background": false }),
            fields,
        ),
    )
}

pub fn role(name: &str, script: &str) -> Value {
    agent(script, &json!({ "subagent_type": name }))
}

#[track_caller]
fn assert_files(rig: &Rig, present: &str, absent: &str) {
    let existing: Vec<&str> = present
        .split_whitespace()
        .chain(absent.split_whitespace())
        .filter(|name| rig.home.has(name))
        .collect();
    assert_eq!(existing.join(" "), present);
}

fn the_story(rig: &Rig, executor: &str) {
    rig.script(
        "main",
        &[writes("a.py b.py c.py"), vec![bash("echo 1 > d.py"), role(executor, "sub")]].concat(),
    );
    rig.script("sub", &writes("c.py e.py f.py"));
    let events = rig.run("[[main]] go");
    assert_files(rig, "a.py b.py c.py e.py f.py", "d.py");
    rig.assert_models(&[("main", FABLE), ("sub", OPUS)]);
    let results = rig.results("main");
    assert!(
        results[2].contains("policy") && results[2].contains(&format!("\"{executor}\" (Opus)")),
        "{results:?}"
    );
    assert_eq!(rig.requests("main")[0].to_string().matches(INSTRUCTIONS).count(), 1);
    assert!(
        rig.requests("main")[2].to_string().contains("last code file")
            && rig.last_request("sub").contains("You are the executor")
    );
    let billed = events.iter().rfind(|event| event["type"] == "result").unwrap()["total_cost_usd"]
        .as_f64()
        .unwrap();
    let report = rig.home.run(&["report", "--json"]).succeeds().json();
    assert!(
        (report["total"]["cost_usd"].as_f64().unwrap() - billed).abs() < 1e-9
            && report["rows"][1]["key"] == "executor",
        "{report} against {billed}"
    );
    rig.home.run(&["status"]).succeeds().omits("fail-open");
}

#[test]
fn the_third_edit_is_refused_and_lands_from_the_executor() {
    the_story(&rig(), "executor");
}

#[test]
fn the_same_as_a_plugin() {
    let rig = Rig::new(Home::installed(&["--plugin"]));
    for plugin in [fixture(".."), rig.home.at("~/.claude/skills/fable")] {
        finish_in_time(start(
            rig.home.command(client("FABLE_TEST_CLAUDE")).args(["plugin", "validate"]).arg(plugin),
            "",
        ))
        .succeeds();
    }
    the_story(&rig, "fable:executor");
    assert!(!rig.home.has("~/.claude/CLAUDE.md"));
}

#[test]
fn the_same_with_synced_dotfiles() {
    let mut home = Home::new();
    home.use_binary_at("~/my bin/fable");
    home.put("~/dotfiles/CLAUDE.md", "Be brief.");
    home.link("~/.claude/CLAUDE.md", "../dotfiles/CLAUDE.md");
    the_story(&Rig::new(home.install(&["--portable"])), "executor");
}

#[test]
fn every_role_runs_on_its_own_model_effort_and_tools() {
    let rig = Rig::new(Home::installed(&["--specialists"]));
    let sonnet = "claude-sonnet-5-6";
    let roles = [
        ("deep-reasoner", OPUS, "max", false),
        ("runner", HAIKU, "low", false),
        ("codebase-investigator", HAIKU, "medium", false),
        ("code-reviewer", sonnet, "high", false),
        ("software-architect", OPUS, "high", false),
        ("test-writer", sonnet, "medium", true),
        ("debugger", sonnet, "high", true),
        ("executor", OPUS, "medium", true),
    ];
    roles.iter().for_each(|(name, ..)| rig.script(name, &[]));
    rig.script("main", &roles.map(|(name, ..)| role(name, name)));
    rig.run("[[main]] go");
    for (name, model, effort, edits) in roles {
        let request = &rig.requests(name)[0];
        let can_edit =
            request["tools"].as_array().unwrap().iter().any(|tool| tool["name"] == "Edit");
        assert_eq!(
            (&request["model"], &request["output_config"]["effort"], can_edit),
            (&json!(model), &json!(effort), edits),
            "{name}"
        );
    }
}

#[test]
fn no_delegate_runs_on_the_main_model() {
    let rig = rig();
    rig.home.put("~/.claude/agents/heir.md", "---\nname: heir\ndescription: d\n---\nWork.");
    let dear =
        |name: &str, script| agent(script, &json!({ "subagent_type": name, "model": "fable" }));
    rig.script(
        "main",
        &[
            role("general-purpose", "general"),
            agent("untyped", &json!({})),
            role("Plan", "plan"),
            role("heir", "heir"),
            dear("executor", "executor"),
            dear("runner", "runner"),
        ],
    );
    rig.script("general", &writes("a.py b.py c.py"));
    rig.script("executor", &[dear("general-purpose", "nested")]);
    ["untyped", "plan", "heir", "runner", "nested"].iter().for_each(|name| rig.script(name, &[]));
    rig.run("[[main]] go");
    assert_files(&rig, "a.py b.py c.py", "");
    rig.assert_models(&[
        ("main", FABLE),
        ("general", OPUS),
        ("untyped", OPUS),
        ("plan", OPUS),
        ("heir", OPUS),
        ("executor", OPUS),
        ("nested", OPUS),
        ("runner", HAIKU),
    ]);
}

#[test]
fn a_fork_and_a_bare_workflow_never_start_but_the_advised_form_does() {
    let mut rig = rig();
    rig.home.set("CLAUDE_CODE_FORK_SUBAGENT", "1");
    let workflow = |call: &str| {
        tool(
            "Workflow",
            json!({ "script": format!("export const meta = {{name:'w',description:'d',phases:[]}}\nawait {call}; return 1") }),
        )
    };
    rig.script(
        "main",
        &[
            role("fork", "dear"),
            workflow("agent('[[dear]] go')"),
            workflow("agent('[[cheap]] go', {agentType: 'executor'})"),
        ],
    );
    rig.script("dear", &writes("dear.py"));
    rig.script("cheap", &writes("cheap.py"));
    rig.run("[[main]] go");
    assert_files(&rig, "cheap.py", "dear.py");
    rig.assert_models(&[("main", FABLE), ("cheap", OPUS)]);
    assert!(rig.results("main")[..2].iter().all(|result| result.contains("policy")));
}

#[test]
fn with_cheaper_a_forked_skill_shares_the_budget() {
    let rig = rig();
    rig.home.put("~/.claude/fable/config.toml", "[gate]\nsubagents = \"cheaper\"");
    rig.home.put(
        "~/.claude/skills/forky/SKILL.md",
        "---\nname: forky\ndescription: d\ncontext: fork\n---\n[[skill]] go",
    );
    rig.script("main", &[write("a.py"), tool("Skill", json!({ "skill": "forky" }))]);
    rig.script("skill", &writes("b.py c.py"));
    rig.run("[[main]] go");
    assert_files(&rig, "a.py b.py", "c.py");
    rig.assert_models(&[("main", FABLE), ("skill", FABLE)]);
}

#[test]
fn a_cheap_main_model_is_not_gated() {
    let rig = rig();
    rig.script("main", &writes("a.py b.py c.py"));
    let mut session = rig.open(&["--model", "haiku"]);
    session.say("[[main]] go");
    session.close();
    assert_files(&rig, "a.py b.py c.py", "");
    rig.assert_models(&[("main", HAIKU)]);
}

#[test]
fn a_background_agent_refills_nothing_and_its_edits_can_be_undone() {
    let rig = rig();
    rig.home.put("old.txt", "mine\n");
    let background =
        agent("sub", &json!({ "subagent_type": "executor", "run_in_background": true }));
    rig.script(
        "main",
        &[writes("a.py b.py"), vec![background, json!("waiting"), write("c.py")]].concat(),
    );
    rig.script(
        "sub",
        &[bash("until [ -e ../idle ]; do sleep 0.1; done; echo theirs > old.txt"), write("new.py")],
    );
    rig.script("next", &writes("d.py"));
    let mut session = rig.open(&[]);
    session.say("[[main]] go");
    rig.home.put("~/idle", "");
    session.await_result();
    assert!(
        rig.last_request("main").contains("<task-notification>")
            && rig.results("main")[3].contains("policy")
    );
    session.say("[[next]] go");
    session.close();
    assert_files(&rig, "a.py b.py new.py d.py", "c.py");
    rig.assert_models(&[("main", FABLE), ("sub", OPUS), ("next", FABLE)]);
    rig.home.run(&["checkpoints"]).says("[[main]] go").says("old.txt (executor)");
    rig.home.put("b.py", "edited by hand");
    rig.home.run(&["undo", "1", "--yes"]).succeeds().says("b.py: changed since");
    assert_files(&rig, "b.py", "a.py new.py d.py");
    assert_eq!(rig.home.read("old.txt"), "mine\n");
}

#[test]
fn the_switch_reaches_open_and_resumed_sessions_once() {
    let rig = rig();
    let told = |script: &str| {
        [INSTRUCTIONS, "no longer apply"]
            .map(|words| rig.last_request(script).matches(words).count())
    };
    rig.home.run(&["off"]).succeeds();
    for script in ["off", "on", "still", "resumed"] {
        rig.script(script, &[bash(&format!("echo 1 > {script}.py"))]);
    }
    let mut session = rig.open(&[]);
    let id = session.say("[[off]] go");
    rig.home.run(&["on"]).succeeds();
    session.say("[[on]] go");
    session.say("[[still]] go");
    session.close();
    rig.home.run(&["off"]).succeeds();
    let mut session = rig.open(&["--resume", &id]);
    session.say("[[resumed]] go");
    session.close();
    assert_eq!(["off", "on", "still", "resumed"].map(told), [[0, 0], [1, 0], [1, 0], [1, 1]]);
    assert_files(&rig, "off.py resumed.py", "on.py still.py");
    rig.assert_models(&[("off", FABLE), ("on", FABLE), ("still", FABLE), ("resumed", FABLE)]);
}

#[test]
fn the_environment_turns_one_session_off() {
    let mut rig = rig();
    rig.home.set("FABLE", "off");
    rig.script("main", &writes("a.py b.py c.py"));
    rig.run("[[main]] go");
    assert_files(&rig, "a.py b.py c.py", "");
    assert!(rig.last_request("main").contains("no longer apply"));
    rig.assert_models(&[("main", FABLE)]);
}

#[test]
fn only_the_user_can_open_the_gate() {
    let rig = rig();
    let off = bash(&format!("'{}' off", rig.home.binary.display()));
    rig.script(
        "main",
        &[vec![off.clone(), role("executor", "sub")], writes("a.py b.py c.py c.py c.py")].concat(),
    );
    rig.script("sub", &[off]);
    rig.script("granted", &writes("d.py e.py f.py g.py"));
    let mut session = rig.open(&[]);
    session.say("[[main]] go");
    rig.home.run(&["allow", "1"]).succeeds();
    session.say("[[granted]] go");
    let shown = session
        .close()
        .into_iter()
        .filter(|event| event["type"] == "system" && event.to_string().contains("/fable allow"))
        .count();
    let refused = rig.home.log().iter().filter(|entry| entry["rule"] == "budget").count();
    assert_eq!((shown, rig.home.read("~/.claude/.fable-state").as_str()), (refused, "on\n"));
    assert_files(&rig, "a.py b.py d.py e.py f.py", "c.py g.py");
    rig.assert_models(&[("main", FABLE), ("sub", OPUS), ("granted", FABLE)]);
    assert_eq!(rig.home.log().iter().filter(|entry| entry["rule"] == "protection").count(), 2);
}

#[test]
fn a_policy_denies_the_runners_command_and_warn_mode_only_warns() {
    let rig = rig();
    rig.home.put(".claude/fable.toml", "[gate]\nmode = \"warn\"");
    rig.home.run(&["policy", "never", "--role", "runner"]).succeeds();
    rig.script("main", &[role("runner", "sub"), bash("echo 1 > warned.py")]);
    rig.script("sub", &[bash("touch made"), bash("echo looked")]);
    rig.run("[[main]] go");
    assert_files(&rig, "warned.py", "made");
    let results = rig.results("sub");
    assert!(
        results[0].contains("\"never\" policy for runner")
            && results[1].contains("looked")
            && rig.last_request("main").contains("warn mode"),
        "{results:?}"
    );
    rig.assert_models(&[("main", FABLE), ("sub", HAIKU)]);
}
