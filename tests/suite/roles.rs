//! The launcher, with a stand-in client that runs its task as a shell script.

use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use serde_json::{Value, json};

use crate::support::{Home, Outcome, eventually, finish};

const CLIENT: &str = r#"#!/bin/sh
printf '%s\n' "$@" > "$HOME/arguments"; env > "$HOME/environment"; echo run >> "$HOME/runs"
say() { printf '{"type":"item.completed","item":{"type":"agent_message","text":%s}}\n' "$1"; }
echo '{"type":"thread.started","thread_id":"child-thread"}'
eval "$(cat)"
echo '{"type":"turn.completed","usage":{"input_tokens":9,"output_tokens":4}}'
"#;

/// Starts a grandchild in a process group of its own, as Codex does for commands, and waits.
pub const HANG: &str = r#"bash -c 'set -m; sleep 60 & echo $! > "$HOME/pid.new"; mv "$HOME/pid.new" "$HOME/pid"; wait' >/dev/null 2>&1"#;

pub fn with_client(config: &str) -> Home {
    let mut home = Home::new();
    home.put_program("~/bin/codex", CLIENT);
    home.put("~/.codex/fable/config.toml", config);
    home.set("PATH", format!("{}:/usr/bin:/bin", home.at("~/bin").display()));
    home
}

pub fn reply(report: &str, request: &Value) -> String {
    let text = Value::from(json!({ "report": report, "request": request }).to_string()).to_string();
    format!("say '{}'", text.replace('\'', r"'\''"))
}

pub fn request_id(text: &str) -> String {
    text.split([' ', '`'])
        .find(|word| word.len() == 32)
        .unwrap_or_else(|| panic!("no id in {text}"))
        .to_owned()
}

pub fn assert_grandchild_ends(home: &Home) {
    let id: i32 = home.read("~/pid").trim().parse().unwrap();
    let is_zombie = || {
        std::fs::read_to_string(format!("/proc/{id}/stat")).is_ok_and(|stat| stat.contains(") Z "))
    };
    eventually(|| test_kill_process(Pid::from_raw(id).unwrap()).is_err() || is_zombie());
}

fn role(home: &Home, name: &str, task: &str) -> Outcome {
    home.pipe(&["role", name], task)
}

fn request(home: &Home, task: &str) -> String {
    request_id(
        &role(home, "executor", &reply("built", &json!({ "role": "runner", "task": task })))
            .succeeds()
            .stdout,
    )
}

#[test]
fn every_launch_pins_model_effort_tier_and_sandbox() {
    let home = with_client("[roles.runner]\nmodel = \"vendor/small\"\nprovider = \"router\"");
    let pinned = [
        ("executor", "-m\ngpt-6.2-sol\n-s\nworkspace-write\n-c\nmodel_reasoning_effort=\"medium\""),
        ("deep-reasoner", "-m\ngpt-6.2-sol\n-s\nread-only\n-c\nmodel_reasoning_effort=\"max\""),
        ("runner", "-m\nvendor/small\n-s\nworkspace-write\n-c\nmodel_reasoning_effort=\"low\""),
    ];
    for (name, flags) in pinned {
        assert_eq!(role(&home, name, &reply("done", &Value::Null)).succeeds().stdout, "done\n");
        assert!(
            home.read("~/arguments").contains(&format!("{flags}\n-c\nservice_tier=\"default\""))
        );
    }
    assert!(home.read("~/arguments").contains("model_provider=\"router\""));
    let end = &home.log()[1];
    assert!(
        end["role"] == "executor"
            && end["depth"] == 1
            && end["model"] == "gpt-6.2-sol"
            && end["outcome"] == "ok"
            && end["tokens"]["output_tokens"] == 4,
        "{end}"
    );
}

#[test]
fn the_child_gets_the_callers_environment_without_role_variables() {
    let mut home = with_client("");
    ["MINE", "FABLE_ROLE_DEPTH", "CODEX_ROLE_X"].iter().for_each(|name| home.set(name, "kept"));
    role(&home, "runner", ":").succeeds();
    let environment = home.read("~/environment");
    assert!(
        environment.matches("=kept").count() == 1
            && environment.contains("FABLE_ROLE=runner\n")
            && environment.contains("/home/.codex\n")
    );
}

#[test]
fn a_child_cannot_launch_a_role() {
    let mut home = with_client("");
    let fable = home.binary.display().to_string();
    role(&home, "executor", &format!("echo : | '{fable}' role runner 2> \"$HOME/refusal\""))
        .succeeds();
    assert!(home.read("~/refusal").contains("cannot launch"));
    home.set("CODEX_THREAD_ID", "child-thread");
    role(&home, "runner", ":").fails().says("cannot launch");
    assert_eq!(home.read("~/runs"), "run\n");
}

#[test]
fn only_the_listed_routes_are_open_and_the_report_always_arrives() {
    let home = with_client("");
    for from in ["executor", "deep-reasoner", "runner"] {
        for to in ["executor", "deep-reasoner", "runner"] {
            let is_open = matches!(
                (from, to),
                ("executor", "runner" | "deep-reasoner") | ("deep-reasoner", "runner")
            );
            role(&home, from, &reply("my report", &json!({ "role": to, "task": ":" })))
                .succeeds()
                .says("my report")
                .says(if is_open { "--continue" } else { "no route" });
        }
    }
    for malformed in [
        json!("runner"),
        json!({ "role": "runner", "task": "" }),
        json!({ "role": "runner", "task": ":", "cwd": "/" }),
    ] {
        role(&home, "executor", &reply("my report", &malformed))
            .succeeds()
            .says("my report")
            .says("malformed");
    }
    role(&home, "executor", "say '\"plain words\"'").succeeds().says("plain words");
    let second = reply(
        "",
        &json!({ "role": "deep-reasoner", "task": reply("thought", &json!({ "role": "runner", "task": ":" })) }),
    );
    let id = request_id(&role(&home, "executor", &second).stdout);
    home.run(&["role", "--continue", &id]).succeeds().says("thought").says("depth 3");
}

#[test]
fn of_32_racing_continuations_exactly_one_runs() {
    let home = with_client("");
    let id = request(&home, ":");
    let racing: Vec<_> = (0..32).map(|_| home.start(&["role", "--continue", &id], "")).collect();
    let refused = racing
        .into_iter()
        .map(finish)
        .filter(|outcome| outcome.code == 1 && outcome.stderr.contains("already used"))
        .count();
    assert_eq!((refused, home.read("~/runs").as_str()), (31, "run\nrun\n"));
}

#[test]
fn an_altered_expired_or_invented_request_is_refused() {
    let home = with_client("");
    let id = request(&home, ":");
    let file = format!("~/.codex/fable/launcher/requests/{id}.json");
    home.put(&file, home.read(&file).replace("\"role\":\"runner\"", "\"role\":\"deep-reasoner\""));
    home.run(&["role", "--continue", &id]).fails().says("altered");
    home.run(&["role", "--continue", "../../config"]).fails().says("malformed");
    home.run(&["role", "--continue", &"0".repeat(32)]).fails().says("no request");
    home.put("~/.codex/fable/config.toml", "[launcher]\nrequest_ttl = 0");
    home.run(&["role", "--continue", &request(&home, ":")]).fails().says("expired");
    assert_eq!(home.read("~/runs"), "run\nrun\n");
}

#[test]
fn a_second_executor_names_the_holder_and_a_killed_one_leaves_no_lock() {
    let home = with_client("[launcher]\nlock_wait = 0");
    let mut first = home.start(&["role", "executor"], "touch \"$HOME/started\"; exec sleep 30");
    eventually(|| home.has("~/started"));
    role(&home, "executor", ":").fails().says(&format!("process {}", first.id()));
    home.put("sub/file", "");
    home.pipe(&["role", "executor", "--cwd", "sub"], ":").fails().says("holds the lock");
    role(&home, "runner", ":").succeeds();
    first.kill().unwrap();
    first.wait().unwrap();
    role(&home, "executor", ":").succeeds();
}

#[test]
fn a_deadline_or_ctrl_c_stops_the_whole_tree() {
    let home = with_client("[launcher]\ndeadline = 2");
    role(&home, "runner", HANG).fails().says("deadline");
    assert_grandchild_ends(&home);
    let home = with_client("");
    let launcher = home.start(&["role", "runner"], HANG);
    eventually(|| home.has("~/pid"));
    kill_process(Pid::from_child(&launcher), Signal::INT).unwrap();
    finish(launcher).fails().says("cancelled");
    assert_grandchild_ends(&home);
    assert_eq!(home.log()[1]["outcome"], "cancelled");
}

#[test]
fn failures_name_their_cause() {
    let mut home = with_client("");
    role(&home, "runner", " \n").fails().says("empty");
    home.pipe(&["role", "runner", "--cwd", "nowhere"], ":").fails().says("not a folder");
    role(&home, "runner", r#"echo '{"type":"turn.failed","error":{"message":"You have hit your usage limit."}}'; exit 1"#).fails().says("hit the usage limit for gpt-6-luna");
    role(&home, "runner", "echo bad flag >&2; exit 2").fails().says("bad flag");
    home.set("PATH", "/nowhere");
    role(&home, "runner", ":").fails().says("not on PATH");
    role(&with_client("[roles.runner]\nmodle = \"x\""), "runner", ":")
        .fails()
        .says("did you mean `model`");
}

#[test]
fn a_noisy_child_is_cut_short_and_keeps_its_last_words() {
    let home = with_client("");
    role(&home, "runner", "seq 99999 >&2; echo the cause >&2; exit 2").fails().says("the cause");
    let long = role(&home, "runner", r#"say "\"$(seq -s ' ' 100000)\"""#).succeeds();
    assert!((90_000..101_000).contains(&long.stdout.len()), "{}", long.stdout.len());
    let leftover =
        format!("(while echo more; do sleep 0.1; done) & {}", reply("done", &Value::Null));
    assert_eq!(role(&home, "runner", &leftover).succeeds().stdout, "done\n");
}

#[test]
fn a_hang_up_under_nohup_stops_nothing() {
    let home = with_client("");
    let task = format!("kill -HUP $PPID; sleep 0.3; {}", reply("done", &Value::Null));
    let under_nohup = crate::support::start(
        home.command("nohup").arg(&home.binary).args(["role", "runner"]),
        &task,
    );
    assert_eq!(finish(under_nohup).succeeds().stdout, "done\n");
    // The tests may be under nohup themselves. A signal that they handle is not ignored in a child.
    signal_hook::flag::register(signal_hook::consts::SIGHUP, std::sync::Arc::default()).unwrap();
    role(&home, "runner", &task).fails().says("cancelled");
}

#[test]
fn the_audit_has_each_run_and_each_refusal() {
    let mut home = with_client("");
    home.set("CODEX_THREAD_ID", "root-thread");
    let id = request(&home, ":");
    home.run(&["role", "--continue", &id]).succeeds();
    home.run(&["role", "--continue", &id]).fails();
    let log = home.log();
    assert!(log[0]["run_id"] == log[1]["run_id"] && log[1]["run_id"] != log[2]["run_id"]);
    assert_ne!(log[0]["task_hash"], log[2]["task_hash"]);
    assert_eq!(
        [&log[0]["parent"], &log[0]["effort"], &log[0]["cwd"], &log[4]["event"]],
        ["root-thread", "medium", home.project.to_str().unwrap(), "role-refused"]
    );
}

#[test]
fn a_role_of_ones_own_has_its_sandbox_and_routes() {
    let home = with_client("# mine\n");
    let roles = |words: &str| {
        home.run(
            &[&["roles"], &*words.split(' ').collect::<Vec<_>>(), &["--host", "codex"]].concat(),
        )
    };
    roles("add auditor --model gpt-6-luna --routes nobody").fails().says("unknown role");
    roles("add auditor --model gpt-6-luna --routes runner").succeeds();
    roles("set executor --routes auditor").succeeds();
    home.run(&["roles", "--host", "codex"]).succeeds().says("auditor");
    let asks = |to: &str| reply("seen", &json!({ "role": to, "task": ":" }));
    role(&home, "auditor", &asks("executor")).succeeds().says("no route");
    assert!(home.read("~/arguments").contains("-m\ngpt-6-luna\n-s\nread-only"));
    roles("set auditor --sandbox workspace-write").succeeds();
    let id = request_id(&role(&home, "executor", &asks("auditor")).succeeds().stdout);
    home.run(&["role", "--continue", &id]).succeeds();
    assert!(home.read("~/arguments").contains("-m\ngpt-6-luna\n-s\nworkspace-write"));
    let nested = format!("echo : | '{}' role runner", home.binary.display());
    role(&home, "auditor", &nested).succeeds();
    assert!(home.logged().contains(&"role-refused role".to_owned()));
    roles("remove auditor").fails().says("has a route");
    roles("set executor --routes runner").succeeds();
    roles("remove auditor").succeeds();
    role(&home, "auditor", ":").fails().says("unknown role");
    assert!(home.read("~/.codex/fable/config.toml").contains("# mine"));
    role(&with_client("[roles.auditor]\neffort = 'low'"), "auditor", ":")
        .fails()
        .says("needs a model");
}

#[test]
fn a_refusal_before_any_run_is_logged_with_its_role_and_cause() {
    let home = with_client("");
    role(&home, "nobody", ":").fails();
    home.pipe(&["role", "runner", "--cwd", "nowhere"], ":").fails();
    role(&home, "runner", &reply("seen", &json!({ "role": "executor", "task": ":" }))).succeeds();
    let mut refusals = home.log();
    refusals.retain(|entry| entry["event"] == "role-refused");
    let expected = [("nobody", "unknown role"), ("runner", "not a folder"), ("runner", "no route")];
    assert_eq!(refusals.len(), expected.len());
    for (entry, (role, cause)) in refusals.iter().zip(expected) {
        assert!(entry["role"] == role && entry["detail"].to_string().contains(cause), "{entry}");
    }
}

#[test]
fn a_report_that_is_cut_short_keeps_its_request() {
    let home = with_client("");
    let task = reply(&"word ".repeat(24_000), &json!({ "role": "runner", "task": ":" }));
    let report = role(&home, "executor", &task).succeeds().stdout;
    assert!(report.starts_with("word word") && report.len() < 101_000);
    home.run(&["role", "--continue", &request_id(&report)]).succeeds();
}
