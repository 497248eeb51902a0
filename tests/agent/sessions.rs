use serde_json::json;

use crate::has;
use crate::support::provider::*;
use crate::support::{Home, eventually, finish, start};

fn session_file(home: &Home) -> std::path::PathBuf {
    let entries = std::fs::read_dir(home.at("~/.config/fable/sessions")).unwrap().flatten();
    entries.map(|entry| entry.path()).find(|path| path.is_file()).unwrap()
}

#[test]
fn a_session_killed_inside_a_delegate_goes_on_with_that_delegate() {
    let provider = Provider::scripted([
        call("delegate", json!({ "role": "executor", "task": "first half" })),
        stalls("working"),
        call("delegate", json!({ "role": "executor", "task": "second half", "follow_up": 1 })),
    ]);
    let home = Home::served_by(&provider);
    let mut child = start(&mut home.agent_command(&["go"]), "");
    eventually(|| provider.requests().len() == 2);
    home.agent(&["--continue", "too soon"]).fails().says("open elsewhere");
    child.kill().unwrap();
    finish(child);
    home.put("AGENTS.md", "A new rule.");
    home.turn("--continue");
    let requests = provider.requests();
    has(&requests[2].messages()[0].to_string(), "A new rule.");
    has(&requests[2].messages()[3].to_string(), "follow_up 1");
    has(&requests[3].body.to_string(), "first half");
}

#[test]
fn a_session_cut_at_any_byte_resumes_with_every_call_answered() {
    let look = ("glob", json!({ "pattern": "한*" }));
    let provider = Provider::scripted([calls(&[look.clone(), look])]);
    let home = Home::served_by(&provider);
    home.turn("");
    let (file, mut random) = (session_file(&home), fastrand::Rng::with_seed(3));
    let whole = std::fs::read(&file).unwrap();
    for _ in 0..20 {
        let kept = &whole
            [..random.usize(whole.iter().position(|byte| *byte == b'\n').unwrap()..whole.len())];
        std::fs::write(&file, kept).unwrap();
        home.turn("--continue");
        let request = provider.requests().pop().unwrap();
        let made: usize = request
            .messages()
            .iter()
            .filter_map(|message| Some(message["tool_calls"].as_array()?.len()))
            .sum();
        assert!(
            made == provider.results().len() && std::fs::read(&file).unwrap().starts_with(kept)
        );
    }
}

#[test]
fn a_filling_window_is_compacted_in_the_middle_of_a_turn() {
    let heavy = chunks(
        &[
            call_chunks(&[("glob", json!({ "pattern": "old" }))]),
            vec![ending("tool_calls", 170_000)],
        ]
        .concat(),
    );
    let provider = Provider::scripted([heavy, says("the brief")]);
    let home = Home::served_by(&provider);
    home.turn("").says("compacting ").omits("frequent");
    home.turn("--continue");
    let requests = provider.requests();
    assert!(requests[1].messages().starts_with(requests[0].messages()));
    assert_eq!(requests[2].messages().len(), 2);
    ["the brief", "do it"].iter().for_each(|part| has(requests[2].last(), part));
    assert!(requests[3].messages().starts_with(requests[2].messages()));
}

#[test]
fn an_overflow_is_compacted_once() {
    let overflow = || {
        refusal(400, &json!({ "message": "This endpoint's maximum context length is 9 tokens" }))
    };
    let look = || call("glob", json!({ "pattern": "*" }));
    let provider = Provider::scripted([
        look(),
        overflow(),
        says("brief"),
        says("fits"),
        look(),
        overflow(),
        says("brief"),
        overflow(),
    ]);
    let home = Home::served_by(&provider);
    assert_eq!(home.turn("").stdout, "fits\n");
    home.agent(&["go"]).fails().says("maximum context length").says("a larger model");
    assert_eq!(provider.requests().len(), 8);
}

#[test]
fn old_output_is_pruned_in_one_batch_between_turns() {
    let provider = Provider::scripted(
        (1..7)
            .map(|offset| call("read", json!({ "path": "big.txt", "offset": offset })))
            .collect::<Vec<_>>(),
    );
    let home = Home::served_by(&provider);
    home.put("big.txt", ("x".repeat(99) + "\n").repeat(450));
    home.turn("").omits("pruned");
    home.turn("--continue").says("pruned");
    assert_eq!(provider.results().iter().filter(|result| result.len() < 100).count(), 4);
    home.turn("--continue").omits("pruned");
}

#[test]
fn sessions_are_listed_removed_aged_out_or_never_saved() {
    let provider = Provider::scripted([]);
    let home = Home::served_by(&provider);
    let new = || home.turn("--json").json()["session"].as_str().unwrap().to_owned();
    let old = new();
    home.age(session_file(&home).to_str().unwrap(), 31 * 24);
    new();
    home.agent(&["sessions"]).succeeds().says(&old);
    home.configure_agent("[agent]\nkeep_days = 30\n");
    let id = home.turn("--continue --json").json()["session"].as_str().unwrap().to_owned();
    home.agent(&["sessions"]).succeeds().says(&id).says("do it").omits(&old);
    home.agent(&["sessions", "rm", &id[..4]]).succeeds();
    home.agent(&["--resume", &id, "go"]).fails().says("no session");
    home.configure_agent("[agent]\nsave_sessions = false\n");
    new();
    home.agent(&["sessions"]).succeeds().says("no saved sessions");
}

#[test]
fn a_finished_delegates_report_survives_a_kill_while_another_works() {
    let provider = Provider::chatting(|request| match request.last() {
        "go" => calls(
            &["slow", "quick"].map(|task| ("delegate", json!({ "role": "runner", "task": task }))),
        ),
        "slow" => stalls("working"),
        _ => chunks(&[delta(&json!({ "content": "half a rep" })), ending("length", 9)]),
    });
    let home = Home::served_by(&provider);
    let mut child = start(&mut home.agent_command(&["go"]), "");
    eventually(|| {
        provider.requests().len() == 3
            && std::fs::read_to_string(session_file(&home)).unwrap().contains("reported")
    });
    child.kill().unwrap();
    finish(child);
    home.agent(&["--continue", "and now?"]).says("half a rep");
    has(&provider.results().concat(), "half a rep\n[cut off");
}

#[test]
fn a_window_that_the_instructions_nearly_fill_is_named_as_the_cause() {
    let look = call_chunks(&[("glob", json!({ "pattern": "*" }))]);
    let provider = Provider::scripted([chunks(&[look, vec![ending("tool_calls", 7000)]].concat())]);
    let home = Home::served_by(&provider);
    home.put(".fable/fable.toml", "[agent]\ncontext_window = 8000\n");
    home.put("AGENTS.md", "A rule of the house.\n".repeat(1000));
    home.turn("").says("compacting will be frequent").says("AGENTS.md");
}

#[test]
fn a_session_in_the_first_format_goes_on_whole_with_its_delegate() {
    let follow_up = json!({ "role": "executor", "task": "more", "follow_up": 1 });
    let provider = Provider::scripted([call("delegate", follow_up)]);
    let home = Home::served_by(&provider);
    let stored = std::fs::read(crate::support::fixture("fixtures/agent-session-v1.jsonl")).unwrap();
    home.put("~/.config/fable/sessions/e31a03c81bed.jsonl", &stored);
    home.turn("--resume e31a --cwd .");
    let requests = provider.requests();
    let said = |request: &Request| {
        let texts = request.messages()[1..].iter().filter_map(|one| one["content"].as_str());
        texts.map(|text| text.lines().next().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert!(requests[0].is_for("vendor/big"));
    assert_eq!(said(&requests[0]), ["go", "one", "report", "answer", "do it"]);
    assert_eq!(said(&requests[1])[..3], ["t", "Changed a.txt", "report"]);
    assert!(std::fs::read(session_file(&home)).unwrap().starts_with(&stored));
}

#[test]
fn git_ignores_what_the_agent_stores() {
    let provider = Provider::scripted([call("memory", json!({ "add": "a note" }))]);
    let home = Home::served_by(&provider);
    home.turn("--approval yolo");
    assert!(home.has("~/.config/fable/sessions") && home.has("~/.config/fable/memory"));
    let staged = home.sh("cd ~/.config && git init -q && git add -A && git ls-files").succeeds();
    assert_eq!(staged.stdout.replace("fable/config.toml\n", ""), "");
}
