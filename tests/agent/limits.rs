//! Money and work are bounded, and what the user asked for is kept.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::has;
use crate::support::Home;
use crate::support::provider::*;

fn looks(pattern: &str, end: Value) -> Answer {
    chunks(&[call_chunks(&[("glob", json!({ "pattern": pattern }))]), vec![end]].concat())
}

fn without_cost(tokens: u32) -> Answer {
    let usage = json!({ "prompt_tokens": tokens, "completion_tokens": 0 });
    looks("*", json!({ "choices": [{ "finish_reason": "tool_calls" }], "usage": usage }))
}

fn cut(text: &str, tokens: u32) -> Answer {
    chunks(&[delta(&json!({ "content": text })), ending("length", tokens)])
}

#[test]
fn with_no_cost_reported_the_limit_holds_by_listed_prices_or_stops_the_run() {
    let provider = Provider::chatting(|_| without_cost(100_000));
    let home = Home::served_by(&provider);
    let run = |model| home.agent(&["--json", "--max-cost", "0.05", "-m", model, "go"]).fails();
    assert_eq!(run("vendor/cheap").says("listed prices").json()["cost_usd"], 0.06);
    assert_eq!(provider.requests().len(), 3);
    run("vendor/unlisted").says("no cost or price for vendor/unlisted").says("--max-cost off");
    assert_eq!(provider.requests().len(), 4);
}

#[test]
fn a_total_that_leaves_out_a_request_says_so() {
    let provider = Provider::scripted([without_cost(9)]);
    let home = Home::served_by(&provider);
    home.configure_agent("agent.max_cost = 1");
    let answer = home.turn("--json --max-cost off -m unlisted").says("at least $0.0100").json();
    assert_eq!(answer["cost_is_partial"], true);
    assert_eq!(home.turn("--json").omits("at least").json()["cost_is_partial"], false);
}

#[test]
fn a_broken_streams_cost_is_looked_for_again() {
    for (misses, cost) in [(2, 1.01), (usize::MAX, 0.01)] {
        let posts = AtomicUsize::new(0);
        let looks = AtomicUsize::new(0);
        let provider = Provider::serving(move |request| {
            if !request.path.contains("generation") {
                let is_first = posts.fetch_add(1, Ordering::Relaxed) == 0;
                if is_first { chunks(&[delta(&json!({ "content": "ha" }))]) } else { says("done") }
            } else if looks.fetch_add(1, Ordering::Relaxed) < misses {
                refusal(404, &json!({}))
            } else {
                raw(200, "application/json", &json!({ "data": { "total_cost": 1 } }))
            }
        });
        let answer = Home::served_by(&provider).turn("--json").json();
        assert_eq!(answer["cost_usd"], cost);
        assert_eq!(answer["cost_is_partial"], misses > 2);
    }
}

#[test]
fn a_long_cycle_is_stopped_across_compactions() {
    let step = AtomicUsize::new(0);
    let provider = Provider::chatting(move |request| {
        if request.last().contains("continuation brief") {
            return says("brief");
        }
        let step = step.fetch_add(1, Ordering::Relaxed) % 7;
        looks(&step.to_string(), ending("tool_calls", if step == 6 { 190_000 } else { 900 }))
    });
    Home::served_by(&provider).agent(&["go"]).fails().says("compacting").says("in a loop");
    assert_eq!(provider.requests().len(), 6 * 7 + 5);
}

#[test]
fn the_same_check_between_different_steps_is_no_loop() {
    let steps = (0..10).flat_map(|step| [step.to_string(), "same".to_owned()]);
    let steps = steps.map(|pattern| looks(&pattern, ending("tool_calls", 900)));
    let provider = Provider::scripted(steps.collect::<Vec<_>>());
    Home::served_by(&provider).turn("");
    assert!(!provider.results().concat().contains("loop"));
}

#[test]
fn a_brief_that_was_cut_off_never_replaces_the_conversation() {
    let full = || looks("FINDING", ending("tool_calls", 170_000));
    let provider = Provider::scripted([full(), cut("half", 9), says("whole")]);
    Home::served_by(&provider).turn("");
    let after = provider.requests()[3].last().to_owned();
    assert!(after.contains("whole") && !after.contains("half"), "{after}");
    let provider = Provider::scripted([full(), cut("half", 9), cut("half", 9)]);
    let home = Home::served_by(&provider);
    home.agent(&["go"]).fails().says("cut the brief off");
    home.turn("--continue");
    has(&provider.requests()[3].body.to_string(), "FINDING");
}

#[test]
fn the_request_survives_every_compaction_whole() {
    let request =
        (0..1500).map(|number| format!("rule {number}: item")).collect::<Vec<_>>().join("\n");
    let full = |pattern| looks(pattern, ending("tool_calls", 30_000));
    let provider = Provider::scripted([says("old"), full("a"), says("brief"), full("b")]);
    let home = Home::served_by(&provider);
    home.configure_agent("agent.context_window = 32000");
    home.agent(&["an answered question"]).answers();
    home.agent(&["--continue", "--max-cost", "0.03", &request]).fails();
    home.agent(&["--continue", "go on"]).answers();
    let last = provider.requests().pop().unwrap();
    assert!(last.messages().len() == 2 && last.last().ends_with(&(request + "\n\ngo on")));
    assert!(!last.last().contains("an answered question"));
}

#[test]
fn a_reply_that_runs_into_the_window_is_compacted_and_asked_for_again() {
    let by_name = chunks(&[ending("model_context_window_exceeded", 9)]);
    for reply in [cut("half", 199_000), cut("", 199_000), by_name] {
        let provider =
            Provider::scripted([looks("*", ending("tool_calls", 9)), reply, says("brief")]);
        assert_eq!(Home::served_by(&provider).turn("").says("compacting").stdout, "done\n");
    }
}

#[test]
fn a_mistaken_command_is_not_billed() {
    let provider = Provider::scripted([]);
    let home = Home::served_by(&provider);
    home.agent(&["help"]).succeeds().says("Usage");
    home.agent(&["help", "login"]).succeeds().says("--paste");
    for words in
        ["version", "logn", "model kimi", "resume a81f", "/stats", "Help", "undo", "config set a 5"]
    {
        home.agent(&words.split(' ').collect::<Vec<_>>()).fails().says("there is no command");
    }
    home.agent(&["--json", "sessions"]).fails().says("only --cwd");
    assert!(provider.requests().is_empty());
    home.agent(&["--", "help"]).answers();
    home.agent(&["help", "me", "out"]).answers();
    home.agent(&["-c", "continue"]).answers();
    assert_eq!(provider.requests().len(), 3);
}

#[test]
fn resuming_on_another_model_says_what_that_costs() {
    let provider = Provider::scripted([]);
    let home = Home::served_by(&provider);
    home.turn("-m vendor/cheap");
    home.turn("-c").omits("cache");
    home.turn("-c -m ~anthropic/claude-opus-latest").says("1020 tokens: about $0.0153");
}

#[test]
fn a_loop_is_stopped_though_its_timings_differ() {
    let run = call("bash", json!({ "command": "echo 1 failed in 0.$RANDOM$$s" }));
    let provider = Provider::scripted(vec![run; 9]);
    Home::served_by(&provider).agent(&["--approval=auto", "go"]).fails().says("in a loop");
}

#[test]
fn an_answer_that_was_cut_off_fails_the_run() {
    let provider = Provider::scripted([cut("I will now", 900)]);
    Home::served_by(&provider).agent(&["go"]).fails().says("I will now").says("was cut off");
}
