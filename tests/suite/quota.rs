//! The cold cache, and the quota that clients report.

use serde_json::{Value, json};

use crate::support::{FABLE, Home, Outcome, json_fixture, merged, now, seconds_ago};

const DAY: u64 = 86_400;

fn reply(age: u64, tokens: u64, lifetime: &str) -> String {
    let usage = json!({ "input_tokens": 0, "output_tokens": 0, "cache_read_input_tokens": tokens - 1000, "cache_creation_input_tokens": 1000, "cache_creation": { format!("ephemeral_{lifetime}_input_tokens"): 1000 } });
    json!({ "type": "assistant", "timestamp": seconds_ago(age), "message": { "model": FABLE, "usage": usage } }).to_string() + "\n"
}

fn prompt(home: &Home, text: &str) -> Outcome {
    home.hook(&json!({ "hook_event_name": "UserPromptSubmit", "prompt": text, "transcript_path": home.at("~/t.jsonl") })).succeeds()
}

fn is_held(home: &Home, transcript: &str) -> bool {
    home.put("~/t.jsonl", transcript);
    prompt(home, "go on").stdout.contains(r#""decision":"block""#)
}

#[test]
fn a_cold_prompt_is_held_once_with_its_price() {
    let home = Home::with_preset("saver");
    home.write("a.py").passes();
    home.put("~/t.jsonl", reply(7230, 200_000, "1h"));
    let held = prompt(&home, "go on")
        .says("1h 0m ago")
        .says("200.0k tokens")
        .says("$3.20")
        .says("$0.04")
        .says("/clear")
        .json();
    assert_eq!((&held["decision"], &held["hookSpecificOutput"]), (&json!("block"), &Value::Null));
    assert_eq!(home.json("~/.claude/fable/state/s1.json")["files"].as_array().unwrap().len(), 1);
    prompt(&home, "go on").omits("block");
    assert_eq!(home.logged(), ["hold cold-cache"]);
    assert!(is_held(&home, &reply(3700, 200_000, "1h")));
}

#[test]
fn only_a_large_context_whose_cache_has_expired_is_held() {
    let cold = reply(7200, 200_000, "1h");
    let long_line = json!({ "type": "user", "message": { "content": "x".repeat(900_000) } });
    let cases = [
        (reply(400, 100_001, "5m"), true),
        (format!("{cold}{long_line}\r\n{{\"type\":\"assistant\",\"usage\""), true),
        (cold.clone() + &reply(1, 2000, "5m").replacen('{', "{\"isSidechain\":true,", 1), true),
        (reply(200, 200_000, "5m"), false),
        (reply(3500, 200_000, "1h"), false),
        (reply(7200, 100_000, "1h"), false),
        (cold.clone() + "{\"type\":\"system\",\"subtype\":\"compact_boundary\"}\n", false),
        ("not json".to_owned(), false),
    ];
    for (transcript, held) in cases {
        assert_eq!(is_held(&Home::with_preset("saver"), &transcript), held, "{transcript:.300}");
    }
    assert!(!is_held(&Home::on(), &cold));
}

#[test]
fn nothing_is_held_without_a_person_or_against_their_word() {
    let cold = reply(7200, 200_000, "1h");
    let exceptions: [fn(&mut Home); 5] = [
        |home| home.set("CLAUDE_CODE_SESSION_ATTENDED", "0"),
        |home| {
            home.hook(&json!({ "hook_event_name": "Stop", "session_crons": [{ "id": 1 }] }))
                .passes();
        },
        |home| home.put(".claude/fable.toml", "gate.mode = \"warn\""),
        |home| home.put("~/.claude/fable/state", "not a folder"),
        |home| {
            drop(
                home.sh(&format!("CLAUDE_CODE_SESSION_ID=s1 {} allow 1", home.binary.display()))
                    .succeeds(),
            );
        },
    ];
    for (number, exception) in exceptions.iter().enumerate() {
        let mut home = Home::with_preset("saver");
        exception(&mut home);
        assert!(!is_held(&home, &cold), "{number}");
    }
    let home = Home::with_preset("saver");
    home.put("~/t.jsonl", cold);
    prompt(&home, "<task-notification>").omits("block");
}

fn status_line(home: &Home, used: f64, resets_in: u64, cache: &Value) -> String {
    let limits = json!({ "five_hour": { "used_percentage": 42, "resets_at": now() + 60 }, "seven_day": { "used_percentage": used, "resets_at": now() + resets_in } });
    let usage =
        json!({ "current_usage": { "input_tokens": 100, "cache_read_input_tokens": 152_000 } });
    let fields = json!({ "cwd": home.project, "rate_limits": limits, "context_window": usage, "prompt_cache": cache });
    let input = merged(json_fixture("fixtures/claude/payloads/status-line.json"), &fields);
    home.pipe(&["statusline"], input.to_string()).succeeds().stdout
}

#[test]
fn the_status_line_shows_what_the_client_reports_and_the_pace() {
    let (home, warm) = (Home::on(), json!({ "warm": true }));
    assert_eq!(
        status_line(&home, 50.0, 3 * DAY, &warm),
        "fable 0/2 · 152k context · 5h 42% · all-models week 50%, will last at this pace\n"
    );
    assert_eq!(
        status_line(&home, 70.0, 3 * DAY, &json!({ "warm": false })),
        "fable 0/2 · 152k context · cache cold · 5h 42% · all-models week 70%, runs out in 1d 17h at this pace\n"
    );
    assert!(status_line(&home, 2.0, 7 * DAY - 600, &warm).ends_with("week 2%\n"));
    assert!(status_line(&home, 0.0, DAY, &warm).contains("will last"));
}

#[test]
fn strict_applies_while_the_week_is_above_the_mark() {
    let home = Home::installed(&[]);
    home.put("~/.claude/fable/config.toml", "[quota]\nstrict_above = 80");
    home.run(&["status"]).fails().says("--statusline");
    let heard = |ago: u64| json!({ "ttl": "1h", "expires_at": now() + 3600 - ago });
    status_line(&home, 80.0, DAY, &heard(50));
    home.write("a.py").passes();
    status_line(&home, 85.0, DAY, &heard(40));
    // An idle session repeats what it heard earlier.
    status_line(&home, 60.0, DAY, &heard(3000));
    home.write("b.py")
        .denies("budget")
        .says("85% of this week")
        .says("edit no code files")
        .omits("Fable limit");
    home.prompt("p2", "go").passes();
    home.run(&["preset"]).says("strict applies for now");
    status_line(&home, 85.0, 0, &heard(0));
    home.prompt("p1", "go").says("at most 2 code files").omits("systemMessage");
    home.write("b.py").passes();
    home.put(".claude/fable.toml", "quota.strict_above = 100");
    home.run(&["config"]).fails().says("cannot set [quota]");
}
