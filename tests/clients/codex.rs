use serde_json::{Value, json};

use crate::codex_rig::{LAST_ID, Rig, add, call, say, shell};
use crate::support::eventually;

const ROOT: (&str, &str, &str) = ("root", "gpt-6.3-astra", "high");
const INSTRUCTIONS: &str = "delegate the typing";

pub fn delegate(role: &str, script: &str) -> Value {
    call("mcp__fable", "delegate", &json!({ "role": role, "task": format!("[[{script}]] go") }))
}

fn go_on() -> Value {
    call("mcp__fable", "continue_request", &json!({ "id": LAST_ID }))
}

fn report(text: &str, role: &str, script: &str) -> Value {
    say(&json!({ "report": text, "request": { "role": role, "task": format!("[[{script}]] go") } })
        .to_string())
}

fn spawn() -> Value {
    call(
        "collaboration",
        "spawn_agent",
        &json!({ "task_name": "k", "message": "hello", "fork_turns": "none" }),
    )
}

#[test]
fn the_roots_third_file_goes_to_the_executor_and_on_to_the_runner() {
    let rig = Rig::new(&[]).trusted();
    let heredoc =
        shell("apply_patch <<'E'\n*** Begin Patch\n*** Add File: b.py\n+x\n*** End Patch\nE");
    rig.script(
        "root",
        &[
            add("a.py"),
            heredoc,
            add("c.py"),
            shell("echo 1 > d.py"),
            spawn(),
            delegate("executor", "executor"),
            go_on(),
        ],
    );
    let launch = shell(&format!("echo go | '{}' role runner", rig.home.binary.display()));
    rig.script("executor", &[add("c.py"), launch, report("implemented", "runner", "runner")]);
    rig.script(
        "runner",
        &[add("e.py"), shell("mkdir built"), say(r#"{"report":"tests pass","request":null}"#)],
    );
    rig.run("[[root]] go", "workspace-write");
    rig.assert_models(&[
        ROOT,
        ("executor", "gpt-6.2-sol", "medium"),
        ("runner", "gpt-6-luna", "low"),
    ]);
    assert_eq!(
        ["a.py", "b.py", "c.py", "built", "d.py", "e.py"].map(|name| rig.home.has(name)),
        [true, true, true, true, false, false]
    );
    let results = rig.results("root");
    assert!(
        results[2..5].iter().all(|result| result.contains("delegate tool"))
            && results[6].contains("tests pass"),
        "{results:#?}"
    );
    assert!(rig.results("executor")[1].contains("cannot launch"));
    let (root, child) = (&rig.requests("root")[0], &rig.requests("executor")[0]);
    assert_eq!(root.to_string().matches(INSTRUCTIONS).count(), 1);
    assert!(
        [INSTRUCTIONS, "spawn_agent", "continue_request"]
            .iter()
            .all(|words| !child.to_string().contains(words))
    );
    assert!(root["service_tier"] == "priority" && child["service_tier"] != "priority");
    let rows =
        rig.home.run(&["report", "--host", "codex", "--json"]).succeeds().json()["rows"].clone();
    assert_eq!(
        rows.as_array()
            .unwrap()
            .iter()
            .map(|row| (row["key"].as_str().unwrap(), row["output_tokens"].as_u64().unwrap()))
            .collect::<Vec<_>>(),
        [("main", 400), ("executor", 150), ("runner", 150)]
    );
    rig.home.run(&["checkpoints"]).says("[[root]] go").says("c.py (executor)").omits("  2  ");
    rig.home.run(&["undo", "--yes"]).succeeds().omits("skip");
    assert!(!rig.home.has("b.py") && !rig.home.has("c.py"));
}

#[test]
fn depth_three_is_refused_and_the_reasoner_cannot_write() {
    let rig = Rig::new(&[]).trusted();
    rig.script("root", &[delegate("executor", "executor"), go_on()]);
    rig.script("executor", &[report("stuck", "deep-reasoner", "reasoner")]);
    rig.script("reasoner", &[shell("touch made"), report("the cause", "runner", "third")]);
    rig.script("third", &[]);
    rig.run("[[root]] go", "workspace-write");
    rig.assert_models(&[
        ROOT,
        ("executor", "gpt-6.2-sol", "medium"),
        ("reasoner", "gpt-6.2-sol", "max"),
    ]);
    let answer = &rig.results("root")[1];
    assert!(
        answer.contains("the cause") && answer.contains("depth 3") && !rig.home.has("made"),
        "{answer}"
    );
}

#[test]
fn a_read_only_roots_executor_cannot_write_and_a_full_access_roots_can() {
    for (sandbox, writes) in [("read-only", false), ("danger-full-access", true)] {
        let rig = Rig::new(&[]).trusted();
        rig.script("root", &[delegate("executor", "executor")]);
        rig.script("executor", &[shell("touch made ../outside")]);
        rig.run("[[root]] go", sandbox);
        assert_eq!(
            (rig.results("executor").len(), rig.home.has("made"), rig.home.has("~/outside")),
            (1, writes, false)
        );
    }
}

#[test]
fn a_role_can_run_on_another_provider() {
    let rig = Rig::new(&[]).trusted();
    rig.home.put(
        "~/codex home/fable/config.toml",
        "[roles.runner]\nmodel = \"vendor/small\"\neffort = \"medium\"\nprovider = \"other\"",
    );
    rig.script("root", &[delegate("runner", "runner")]);
    rig.script("runner", &[say("through the other provider")]);
    rig.run("[[root]] go", "workspace-write");
    assert!(
        rig.results("root")[0].contains("through the other provider"),
        "{:?}",
        rig.results("root")
    );
    assert_eq!(rig.requests("runner")[0]["model"], "vendor/small");
    rig.home.run(&["status"]).succeeds().says("through other");
}

#[test]
fn off_changes_nothing() {
    let rig = Rig::new(&[]).trusted();
    rig.home.run(&["off"]).succeeds();
    rig.script("root", &[add("a.py"), add("b.py"), add("c.py"), shell("echo 1 > d.py")]);
    rig.run("[[root]] go", "workspace-write");
    rig.assert_models(&[ROOT]);
    let last = rig.requests("root").pop().unwrap().to_string();
    assert!(
        rig.home.has("c.py")
            && rig.home.has("d.py")
            && last.contains("spawn_agent")
            && !last.contains(INSTRUCTIONS)
            && !last.contains("fable is now")
    );
}

#[test]
fn status_verifies_trust_native_agents_and_the_catalogue() {
    let rig = Rig::new(&["--no-native-agents"]);
    rig.home
        .run(&["status"])
        .fails()
        .says("codex-cli 0.")
        .says("not trusted")
        .says("[OK] native collaboration is off");
    rig.script("root", &[]);
    rig.run("[[root]] go", "workspace-write");
    assert!(!rig.requests("root")[0].to_string().contains("spawn_agent"));
    let rig = rig.trusted();
    rig.home.run(&["install", "--host", "codex"]).succeeds();
    rig.home.run(&["status"]).succeeds().says("the hooks are trusted");
    rig.home.put(
        "~/codex home/fable/config.toml",
        "[roles.runner]\nmodel = \"gpt-nope\"\n[roles.deep-reasoner]\nmodel = \"gpt-5.5\"",
    );
    rig.home
        .run(&["status"])
        .fails()
        .says("gpt-nope is not in the client's catalogue")
        .says("gpt-5.5 has no effort max");
}

#[test]
fn a_usage_limit_is_named_and_an_interrupt_ends_the_childs_commands() {
    let rig = Rig::new(&[]);
    rig.script(
        "limited",
        &[json!({ "error": { "type": "usage_limit_reached", "message": "limit" } })],
    );
    rig.home.pipe(&["role", "runner"], "[[limited]] go").fails().says("hit the usage limit");
    rig.script("busy", &[shell("for i in $(seq 600); do echo $i > tick; sleep 0.05; done")]);
    let launcher = rig.home.start(&["role", "executor"], "[[busy]] go");
    eventually(|| rig.home.has("tick"));
    rustix::process::kill_process(
        rustix::process::Pid::from_child(&launcher),
        rustix::process::Signal::INT,
    )
    .unwrap();
    crate::api::finish_in_time(launcher).fails().says("cancelled");
    let last = rig.home.read("tick");
    std::thread::sleep(std::time::Duration::from_millis(500));
    assert_eq!(rig.home.read("tick"), last);
}

#[test]
fn a_sol_root_gets_a_cheaper_executor_whom_it_can_follow_up() {
    let rig = Rig::new(&[]);
    let config = "~/codex home/config.toml";
    rig.home.put(config, format!("model = 'gpt-6.2-sol'\n{}", rig.home.read(config)));
    rig.home.run(&["install", "--host", "codex"]).succeeds().says("Picked gpt-6.1-terra");
    rig.home.run(&["install", "--host", "codex"]).succeeds().says("already installed");
    let rig = rig.trusted();
    let again = json!({ "role": "executor", "task": "and the rest", "follow_up": LAST_ID });
    let from_sandbox = shell(&format!("echo go | '{}' role runner", rig.home.binary.display()));
    rig.script(
        "root",
        &[delegate("executor", "executor"), call("mcp__fable", "delegate", &again), from_sandbox],
    );
    rig.script("executor", &[say("first part"), say("second part")]);
    rig.run("[[root]] go", "workspace-write");
    rig.assert_models(&[ROOT, ("executor", "gpt-6.1-terra", "medium")]);
    let results = rig.results("root");
    assert!(
        results[1].contains("second part") && results[2].contains("delegate tool"),
        "{results:#?}"
    );
    assert!(rig.requests("executor")[1].to_string().contains("first part"));
    assert_eq!(rig.home.log()[3]["tokens"]["output_tokens"], 50);
}

#[test]
fn the_screen_shows_the_role_its_model_and_its_progress() {
    let rig = Rig::new(&[]).trusted();
    rig.script("root", &[delegate("executor", "executor")]);
    rig.script("executor", &[shell("until [ -e seen ]; do sleep 0.1; done")]);
    let terminal = rig.terminal(&["[[root]] go"]);
    terminal.shows("executor on gpt-6.2-sol");
    eventually(|| !rig.requests("executor").is_empty());
    terminal.press("!");
    terminal.enter(&format!("'{}' status | grep running", rig.home.binary.display()));
    terminal.shows("-e seen");
    rig.home.put("seen", "");
    eventually(|| rig.home.logged().contains(&"role-end role".to_owned()));
}
