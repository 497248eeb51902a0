use serde_json::{Value, json};

use crate::support::{HAIKU, Home, bash, by, merged, tool};

fn batch() -> Value {
    json!({ "hook_event_name": "PostToolBatch", "tool_calls": [bash("ls"), bash("pwd")] })
}

/// Which of so many round trips get a note.
fn noted(home: &Home, payload: &Value, rounds: usize) -> Vec<usize> {
    (1..=rounds)
        .filter(|_| home.hook(payload).succeeds().stdout.contains("hand the rest"))
        .collect()
}

#[test]
fn the_note_comes_every_so_many_round_trips() {
    let home = Home::on();
    assert_eq!(noted(&home, &batch(), 44), [15, 30]);
    let reply =
        home.hook(&batch()).succeeds().says("45 round trips this turn").says("ten or more").json();
    assert_eq!(reply["hookSpecificOutput"]["hookEventName"], "PostToolBatch");
    assert_eq!(home.logged(), ["note steps"; 3]);
}

#[test]
fn delegating_or_a_new_message_starts_the_count_again() {
    let home = Home::configured("gate.steps = 3");
    let agent = tool("Agent", json!({ "subagent_type": "executor" }));
    assert_eq!(noted(&home, &batch(), 2), [0; 0]);
    home.hook(&agent).passes();
    home.batch(std::slice::from_ref(&agent)).passes();
    assert_eq!(noted(&home, &batch(), 5), [3]);
    home.batch(&[tool("SendMessage", json!({}))]).passes();
    assert_eq!(noted(&home, &batch(), 2), [0; 0]);
    home.prompt("p1", "<task-notification>").passes();
    let fork = tool("Agent", json!({ "subagent_type": "fork" }));
    home.hook(&fork).denies("delegation");
    home.batch(&[merged(fork, &json!({ "tool_response": "PreToolUse:Agent hook error: no" }))])
        .says("3 round trips");
    assert_eq!(noted(&home, &batch(), 2), [0; 0]);
    home.prompt("p1", "next").passes();
    assert_eq!(noted(&home, &batch(), 3), [3]);
}

#[test]
fn subagents_cheap_models_and_a_granted_turn_get_no_note() {
    let home = Home::configured("gate.steps = 1");
    assert_eq!(noted(&home, &by("executor", batch()), 2), [0; 0]);
    assert_eq!(noted(&home, &merged(batch(), &json!({ "model": HAIKU })), 2), [0; 0]);
    assert_eq!(noted(&home, &batch(), 1), [1]);
    home.run(&["allow", "1"]).succeeds();
    assert_eq!(noted(&home, &batch(), 2), [0; 0]);
    let home = Home::configured("gate.steps = 1");
    home.put("~/.claude/fable/state", "not a folder");
    home.hook(&batch()).fails_open("state");
    assert_eq!(home.logged(), ["fail-open state", "fail-open config"]);
}

#[test]
fn a_to_do_list_gets_the_note_at_once_if_plans_count() {
    let home = Home::configured("gate.plans = true");
    let plan = [tool("TaskCreate", json!({}))];
    home.batch(&plan).says("you have a plan").says("hand the rest over");
    home.batch(&plan).passes();
    assert_eq!(noted(&home, &batch(), 13), [13]);
    Home::on().batch(&plan).passes();
}
