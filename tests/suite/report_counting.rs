//! What the report counts that is in no message, or in more than one file.

use serde_json::{Value, json};

use crate::support::history::{History, subscribe};
use crate::support::{FABLE, HAIKU, Home, OPUS, now};

fn report(home: &Home, arguments: &[&str]) -> Value {
    home.run(&[&["report", "--json"], arguments].concat()).succeeds().json()
}

fn outputs(report: &Value) -> Value {
    let rows = report["rows"].as_array().unwrap().iter();
    rows.map(|row| (row["key"].as_str().unwrap().to_owned(), row["output_tokens"].clone()))
        .collect()
}

/// The client's totals, for a session that began when every `History` does.
fn closed(usage: &Value) -> Value {
    json!({ "type": "cost-state", "startTime": 1_770_000_000_000_u64, "modelUsage": usage })
}

#[test]
fn side_requests_count_once_through_a_resume_and_a_fork() {
    let home = Home::new();
    let totals = |output: u32| {
        closed(&json!({
            "claude-fable-5-2[1m]": { "outputTokens": output, "webSearchRequests": 3 },
            OPUS: { "outputTokens": 100 },
        }))
    };
    let mut delegate = History::new("sub");
    delegate.model = OPUS;
    delegate.answer().save_as(&home, "s/subagents/agent-1");
    let mut history = History::new("s");
    history.prompt("search").answer().line(totals(100 + 800));
    history.prompt("resumed").answer().line(totals(200 + 800 + 6000)).save(&home);
    let alone = report(&home, &["--all"]);
    assert_eq!(outputs(&alone), json!({ "main": 200, "subagent": 100, "side requests": 6800 }));
    assert_eq!(alone["rows"][1]["cost_usd"], 0.302);
    assert_eq!(alone["delegated"]["output_tokens"], 100);

    // A fork has its parent's messages, but none of its totals or subagents.
    history.prompt("forked").answer().line(totals(300 + 6800 + 50)).save_as(&home, "t");
    let fork = home.read("~/.claude/projects/-p-app/t.jsonl");
    let lines: Vec<&str> = fork.lines().collect();
    let copied = lines.iter().filter(|line| !line.contains("cost-state")).chain(lines.last());
    home.put("~/.claude/projects/-p-app/t.jsonl", copied.copied().collect::<Vec<_>>().join("\n"));
    assert_eq!(
        outputs(&report(&home, &["--all"])),
        json!({ "main": 300, "subagent": 100, "side requests": 6850 })
    );
}

#[test]
fn totals_are_not_trusted_beyond_what_they_show() {
    let cases = [
        // The messages of a session that is open again are in no totals yet.
        (json!({ FABLE: { "outputTokens": 150 } }), json!(0.002)),
        // Many small requests are no long prompt.
        (json!({ FABLE: {}, HAIKU: { "inputTokens": 1_000_000 } }), json!(0.1)),
        (json!({ "arn:aws:bedrock:profile/x": { "outputTokens": 100 } }), Value::Null),
        (json!("damaged"), Value::Null),
    ];
    for (usage, cost) in cases {
        let home = Home::new();
        let mut history = History::new("s");
        history.prompt("a").answer().line(closed(&usage)).prompt("b").answer().save(&home);
        assert_eq!(report(&home, &["--all"])["rows"][1]["cost_usd"], cost, "{usage}");
    }
}

#[test]
fn one_model_and_whole_weeks_can_be_asked_for() {
    let home = Home::new();
    let mut history = History::new("s");
    // From a Monday.
    for (model, days) in [(FABLE, 0), (OPUS, 3), (FABLE, 3), (FABLE, 1)] {
        history.model = model;
        history.time += days * 86_400;
        history.prompt("go").answer();
    }
    history.save(&home);
    let by_week =
        |more: &[&str]| outputs(&report(&home, &[&["--all", "--by", "week"], more].concat()));
    assert_eq!(by_week(&[]), json!({ "2026-02-02": 300, "2026-02-09": 100 }));
    assert_eq!(by_week(&["--model", "Fable"]), json!({ "2026-02-02": 200, "2026-02-09": 100 }));
    assert_eq!(by_week(&["--model", OPUS]), json!({ "2026-02-02": 100 }));
}

#[test]
fn a_person_gets_the_quota_week_once_it_is_known() {
    let home = Home::new();
    let reset = now() - 2 * 86_400;
    let mut history = History::new("s");
    for time in [reset - 60, reset + 60] {
        history.time = time.cast_signed();
        history.prompt("go").answer();
    }
    history.save(&home);
    home.run(&["report", "--since", "reset"]).fails().says("fable week");
    home.run(&["report"]).succeeds().says("2 turns");
    subscribe(&home, reset);
    home.run(&["report"]).succeeds().says("since the reset on").says("(1 turn)");
    assert_eq!(report(&home, &[])["total"]["messages"], 2);
    assert_eq!(report(&home, &["--since", "Reset"])["total"]["messages"], 1);
    let day = |time: u64| {
        jiff::Timestamp::from_second(time.cast_signed()).unwrap().strftime("%F").to_string()
    };
    assert_eq!(
        outputs(&report(&home, &["--by", "week"])),
        json!({ day(reset - 7 * 86_400): 100, day(reset): 100 })
    );
    assert_eq!(home.run(&["replay", "--json", "--since", "reset"]).json()["requests"], 1);
}

/// An older Codex's rollout, with a request of 50 output tokens for each running total.
fn rollout(meta: &Value, totals: std::ops::RangeInclusive<u64>) -> String {
    let usage = |times: u64| json!({ "input_tokens": 1000 * times, "output_tokens": 50 * times });
    let count = |total| {
        let info = json!({ "last_token_usage": usage(1), "total_token_usage": usage(total) });
        let payload = json!({ "type": "token_count", "info": info });
        json!({ "timestamp": jiff::Timestamp::now(), "type": "event_msg", "payload": payload })
    };
    let lines =
        [json!({ "type": "session_meta", "payload": meta })].into_iter().chain(totals.map(count));
    lines.flat_map(|line| [line.to_string(), "\n".into()]).collect()
}

#[test]
fn an_older_codex_fork_adds_only_its_own_requests() {
    let home = Home::new();
    let file = |id: &str| format!("~/.codex/sessions/rollout-{id}.jsonl");
    let spawned = json!({ "subagent": { "thread_spawn": { "parent_thread_id": "root" } } });
    for (meta, requests) in [
        (json!({ "id": "root" }), 3),
        (json!({ "id": "fork", "forked_from_id": "root" }), 4),
        (json!({ "id": "again", "forked_from_id": "fork" }), 6),
        (json!({ "id": "child", "source": spawned }), 4),
        (json!({ "id": "stranger" }), 1),
    ] {
        home.put(&file(meta["id"].as_str().unwrap()), rollout(&meta, 1..=requests));
    }
    let by_session = || outputs(&report(&home, &["--host", "codex", "--by", "session"]));
    assert_eq!(
        by_session(),
        json!({ "root": 150, "fork": 50, "again": 100, "child": 50, "stranger": 50 })
    );
    home.age(&file("root"), 24 * 30);
    assert_eq!(by_session(), json!({ "fork": 50, "again": 100, "child": 50, "stranger": 50 }));
}

#[test]
fn a_compressed_rollout_counts_and_a_damaged_one_is_noted() {
    let home = Home::new();
    let text = rollout(&json!({ "id": "t" }), 1..=3000);
    let level = ruzstd::encoding::CompressionLevel::Fastest;
    let packed = ruzstd::encoding::compress_to_vec(text.as_bytes(), level);
    home.put("~/.codex/sessions/rollout-t.jsonl.zst", packed);
    home.put("~/.codex/sessions/rollout-u.jsonl.zst", "not compressed");
    let report = report(&home, &["--host", "codex"]);
    assert_eq!(
        json!([report["total"]["output_tokens"], report["unreadable_files"]]),
        json!([150_000, 1])
    );
}

#[test]
fn copied_history_is_never_taken_for_side_requests() {
    let home = Home::new();
    let mut history = History::new("s");
    // The copy is the older file, as it may be after a sync, and has no totals of its own.
    history.prompt("a").answer().save_as(&home, "copy");
    let file = "~/.claude/projects/-p-app/copy.jsonl";
    home.put(file, home.read(file).replace(r#""sessionId":"s""#, r#""sessionId":"copy""#));
    history
        .prompt("b")
        .answer()
        .line(closed(&json!({ FABLE: { "outputTokens": 200 } })))
        .save(&home);
    let report = report(&home, &["--all", "--by", "session"]);
    assert_eq!(outputs(&report), json!({ "copy": 100, "s": 100 }));
}
