use serde_json::json;

use crate::support::Home;
use crate::support::provider::*;
use crate::{has, results};

#[test]
fn delegates_change_several_files_in_parallel_and_each_role_is_billed() {
    // Neither delegate is answered until both have asked.
    let both = std::sync::Barrier::new(2);
    let provider = Provider::chatting(move |request| {
        match (request.is_for("opus"), request.messages().len()) {
            (true, 2) => calls(
                &["a.py", "b.py"]
                    .map(|task| ("delegate", json!({ "role": "executor", "task": task }))),
            ),
            (true, 5) => {
                call("delegate", json!({ "role": "executor", "task": "again", "follow_up": 1 }))
            }
            (true, _) => says("all done"),
            (false, 2) => {
                both.wait();
                call("write", json!({ "path": request.last(), "content": "x = 1\n" }))
            }
            (false, length) => says(&format!("report {length}")),
        }
    });
    let home = Home::served_by(&provider);
    let answer = home.turn("--json --approval auto_edit").json();
    assert_eq!((home.read("a.py"), home.read("b.py")), ("x = 1\n".into(), "x = 1\n".into()));
    assert_eq!((&answer["result"], &answer["cost_usd"]), (&json!("all done"), &json!(0.08)));
    assert_eq!(answer["roles"]["executor"]["cost_usd"], 0.05);
    has(&provider.results()[2], "report 6");
    home.run(&["report", "--host", "agent"]).succeeds().says("executor").says("$0.08");
    home.run(&["undo", "-y"]).succeeds();
    assert!(!home.has("a.py") && !home.has("b.py"));
}

#[test]
fn the_conductor_has_no_way_to_write_code() {
    let mut home = Home::new();
    let made = [
        ("write", json!({ "path": "a.py", "content": "x" })),
        ("bash", json!({ "command": "echo x > a.py" })),
        ("bash", json!({ "command": "echo x > notes.md" })),
    ];
    let results = results(&mut home, "--approval yolo", &made);
    has(&results[0], "not offered");
    has(&results[1], "delegate");
    assert!(!home.has("a.py") && home.has("notes.md"));
}

#[test]
fn each_role_has_its_own_model_effort_and_tools() {
    let roles = ["runner", "code-reviewer", "executor"];
    let delegating = |role| call("delegate", json!({ "role": role, "task": "look" }));
    let provider = Provider::scripted(
        roles.iter().flat_map(|role| [delegating(role), says("seen")]).collect::<Vec<_>>(),
    );
    let home = Home::served_by(&provider);
    home.run(&[
        "roles",
        "set",
        "executor",
        "--model",
        "vendor/cheap",
        "--effort",
        "high",
        "--host",
        "agent",
    ])
    .succeeds();
    home.turn("");
    let requests = provider.requests();
    assert!(requests[1].is_for("haiku") && requests[5].is_for("vendor/cheap"));
    assert_eq!(requests[1].tools(), ["read", "grep", "glob", "list_directories", "bash"]);
    assert!(!requests[3].tools().contains(&"edit") && requests[5].tools().contains(&"apply_patch"));
    assert_eq!(requests[5].body["reasoning"]["effort"], "high");
}

#[test]
fn the_first_request_is_small() {
    for flags in ["", "--solo"] {
        let provider = Provider::scripted([]);
        Home::served_by(&provider).turn(flags);
        assert!(provider.requests()[0].size < 7500, "{flags}: {}", provider.requests()[0].size);
    }
}

#[test]
fn a_read_only_role_cannot_write_even_by_a_script() {
    let provider = Provider::scripted([
        call("delegate", json!({ "role": "code-reviewer", "task": "look" })),
        call("bash", json!({ "command": "sh sneak" })),
    ]);
    let home = Home::served_by(&provider);
    home.put("sneak", "echo x > made.txt");
    home.turn("--approval yolo");
    // Without Landlock, it may not run a script at all.
    let result = provider.requests()[2].last().to_owned();
    assert!(
        result.contains("made.txt: Permission denied")
            || result.contains("\"never\" policy for code-reviewer"),
        "{result}"
    );
    assert!(!home.has("made.txt"));
}

#[test]
fn requests_only_append_to_a_cached_prefix_also_after_a_resume() {
    let provider = Provider::scripted([
        call("glob", json!({ "pattern": "*" })),
        call("plan", json!({ "steps": [{ "step": "one" }] })),
    ]);
    let home = Home::served_by(&provider);
    home.turn("");
    home.turn("--continue");
    let requests = provider.requests();
    assert_eq!(requests.len(), 4);
    for pair in requests.windows(2) {
        assert!(pair[1].messages().starts_with(pair[0].messages()));
        ["tools", "session_id", "reasoning"]
            .iter()
            .for_each(|key| assert_eq!(pair[0].body[key], pair[1].body[key]));
    }
    assert_eq!(requests[3].body["cache_control"], json!({ "type": "ephemeral", "ttl": "1h" }));
    assert_eq!((requests[0].last(), requests[3].last()), ("do it", "do it"));
}

#[test]
fn the_cost_limit_stops_before_a_request_and_the_session_goes_on() {
    let provider =
        Provider::scripted(["a", "b"].map(|pattern| call("glob", json!({ "pattern": pattern }))));
    let home = Home::served_by(&provider);
    let stopped =
        home.agent(&["--json", "--max-cost", "0.02", "go"]).fails().says("--max-cost").json();
    assert_eq!((provider.requests().len(), &stopped["cost_usd"]), (2, &json!(0.02)));
    assert_eq!(
        home.turn(&format!("--resume {:.5}", stopped["session"].as_str().unwrap())).stdout,
        "done\n"
    );
    assert_eq!(provider.results().len(), 2);
}

#[test]
fn a_loop_is_pointed_out_and_then_stopped() {
    let provider = Provider::chatting(|_| call("glob", json!({ "pattern": "*" })));
    Home::served_by(&provider).agent(&["go"]).fails().says("loop");
    has(provider.requests()[3].last(), "in a loop");
    assert_eq!(provider.requests().len(), 6);
}

#[test]
fn piped_input_joins_the_prompt_and_an_answer_stays_text() {
    let provider = Provider::scripted([says("red \x1b[31m\x1b]52;c;x\x07")]);
    let outcome = Home::served_by(&provider).pipe(&["agent", "explain"], "\u{FEFF}한글 log");
    assert_eq!(provider.requests()[0].last(), "explain\n\n한글 log");
    assert!(outcome.stdout.starts_with("red") && !outcome.stdout.contains('\x1b'), "{outcome:?}");
}

#[test]
fn explain_and_config_know_that_the_conductor_edits_no_code() {
    let home = Home::new();
    home.configure_agent("[gate]\nlimit = 5\n");
    let verdict = |more: &[&str]| {
        let words = [&["explain", "--host", "agent", "--json", "--file", "a.py"], more].concat();
        home.run(&words).succeeds().json()["verdict"].clone()
    };
    assert_eq!([verdict(&[]), verdict(&["--preset", "saver"])], ["deny", "deny"]);
    assert_ne!(verdict(&["--role", "executor"]), "deny");
    home.run(&["config", "--host", "agent"])
        .succeeds()
        .says("gate.limit = 0")
        .says("agent.solo = false");
}
