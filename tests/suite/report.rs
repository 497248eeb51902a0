use serde_json::{Value, json};

use crate::support::{FABLE, HAIKU, Home, OPUS, fixture, json_fixture, merged};

const NOON: &str = "2026-03-10T12:00:00Z";

fn recorded() -> Home {
    let home = Home::on();
    home.link("~/.claude/projects", fixture("fixtures/claude/transcripts/projects"));
    home
}

fn line(id: &str, model: &str, time: &str, usage: &Value) -> String {
    json!({ "type": "assistant", "timestamp": time, "cwd": "/p/app", "message": { "id": id, "model": model, "usage": usage } }).to_string() + "\n"
}

fn output(id: &str, model: &str, time: &str) -> String {
    line(id, model, time, &json!({ "output_tokens": 1_000_000 }))
}

fn report(home: &Home, arguments: &[&str]) -> Value {
    home.run(&[&["report", "--json"], arguments].concat()).succeeds().json()
}

fn costs(report: &Value) -> Value {
    report["rows"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| (row["key"].as_str().unwrap().to_owned(), row["cost_usd"].clone()))
        .collect()
}

#[test]
fn the_recorded_tree_gives_the_clients_own_total() {
    let (report, expected) = (
        report(&recorded(), &["--all"]),
        json_fixture("fixtures/claude/transcripts/expected.json"),
    );
    assert_eq!(report["total"]["cost_usd"], expected["derived"]["cost_usd"]);
    let roles = expected["derived"]["by_role"].as_object().unwrap();
    assert_eq!(report["rows"].as_array().unwrap().len(), roles.len());
    for row in report["rows"].as_array().unwrap() {
        ["messages", "output_tokens", "cost_usd"].iter().for_each(|field| {
            assert_eq!(row[field], roles[row["key"].as_str().unwrap()][field], "{row}");
        });
    }
    // At Fable's prices, Opus's tokens cost $0.216724 and Haiku's $0.046288; the rest ran on Fable.
    assert_eq!(
        (&report["delegated"]["cost_usd"], &report["delegated"]["cost_at_main_usd"]),
        (&json!(0.303_708_6), &json!(0.455_74))
    );
    assert_eq!(report["on_main_model"].as_array().unwrap().len(), 3);
}

#[test]
fn the_overview_fits_one_screen_and_is_honest() {
    let home = recorded();
    home.bash("echo 1 > a.py").denies("shell-write");
    let shown = home
        .run(&["report", "--all"])
        .succeeds()
        .says("$0.73")
        .says("not money saved")
        .says("1 denial")
        .says("█")
        .omits("\u{1b}");
    assert!(
        shown.stdout.lines().count() <= 24
            && shown.stdout.lines().all(|line| line.chars().count() <= 80),
        "{}",
        shown.stdout
    );
}

/// Each figure is what the real client reported for the same usage.
#[test]
fn prices_follow_speed_region_searches_and_prompt_length() {
    let base = json!({ "input_tokens": 1000, "output_tokens": 1_000_000, "cache_read_input_tokens": 10_000, "cache_creation_input_tokens": 100 });
    let cases = [
        (FABLE, json!({ "speed": "fast" }), 80.022),
        ("claude-fable-5-1", json!({ "speed": "fast" }), 50.013_75),
        (OPUS, json!({ "inference_geo": "us" }), 22.007_15),
        (
            "us.anthropic.claude-opus-4-8-20260101-v1:0[1m]",
            json!({ "server_tool_use": { "web_search_requests": 3 } }),
            25.040_625,
        ),
        (HAIKU, json!({ "cache_read_input_tokens": 300_000 }), 2.515_562_5),
    ];
    for (model, usage, cost) in cases {
        let home = Home::new();
        home.put(
            "~/.claude/projects/p/s.jsonl",
            line("m", model, NOON, &merged(base.clone(), &usage)),
        );
        assert_eq!(report(&home, &["--all"])["total"]["cost_usd"], cost, "{model}");
    }
}

#[test]
fn copied_history_counts_once_and_older_layouts_are_read() {
    let home = Home::new();
    home.put("~/.claude/projects/-p-app/first.jsonl", output("m1", FABLE, NOON));
    home.put(
        "~/.claude/projects/-p-app/later.jsonl",
        output("m1", FABLE, NOON) + &output("m2", OPUS, "2026-03-11T12:00:00Z"),
    );
    home.put(
        "~/.claude/projects/-p-app/agent-1.jsonl",
        output("m3", HAIKU, NOON).replacen(
            '{',
            "{\"isSidechain\":true,\"sessionId\":\"first\",",
            1,
        ),
    );
    home.put("~/.claude/projects/-p-app/first/subagents/agent-2.jsonl", output("m4", OPUS, NOON));
    home.put(
        "~/.claude/projects/-p-app/first/subagents/agent-2.meta.json",
        "{\"agentType\":\"fable:executor\"}",
    );
    assert_eq!(
        costs(&report(&home, &["--all"])),
        json!({ "main": 60.0, "executor": 20.0, "subagent": 0.5 })
    );
    assert_eq!(
        costs(&report(&home, &["--all", "--by", "session"])),
        json!({ "first": 60.5, "later": 20.0 })
    );
    assert_eq!(
        costs(&report(&home, &["--all", "--by", "project", "--project", "APP"])),
        json!({ "/p/app": 80.5 })
    );
    assert_eq!(report(&home, &["--session", "fir"])["delegated"]["cost_at_main_usd"], 80.0);
    assert_eq!(report(&home, &["--all", "--project", "/p/other"])["total"]["messages"], 0);
}

#[test]
fn dates_are_local_and_typed_as_people_type_them() {
    let mut home = Home::new();
    home.set("TZ", "KST-9");
    let days_ago = |days: i64| {
        (jiff::Timestamp::now() - jiff::SignedDuration::from_hours(24 * days)).to_string()
    };
    home.put(
        "~/.claude/projects/p/s.jsonl",
        [
            output("m1", OPUS, "2020-03-10T16:00:00Z"),
            output("m2", OPUS, &days_ago(3)),
            output("m3", OPUS, &days_ago(9)),
        ]
        .concat(),
    );
    for day in
        ["2020-03-11", "2020/3/11", "20200311", "Mar 11, 2020", "11 March 2020", "2020년 3월 11일"]
    {
        assert_eq!(
            costs(&report(&home, &["--since", day, "--until", day, "--by", "day"])),
            json!({ "2020-03-11": 20.0 }),
            "{day}"
        );
    }
    let counts = [&[][..], &["--since", "2w"], &["--since", "Today"], &["--until", "yesterday"]]
        .map(|arguments| report(&home, arguments)["total"]["messages"].clone());
    assert_eq!(counts, [1, 2, 0, 3]);
    home.run(&["report", "--since", "01/02/2026"]).fails().says("could be");
    let in_days = |days: i64| {
        let time = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(24 * days);
        time.strftime("%b %d").to_string().replace("Feb 29", "Mar 1")
    };
    let messages = |arguments: &[&str]| report(&home, arguments)["total"]["messages"].clone();
    assert_eq!(messages(&["--since", &in_days(5)]), 2);
    assert_eq!(messages(&["--since", &in_days(-5), "--until", &in_days(5)]), 1);
    assert_eq!(messages(&["--since", &in_days(5), "--until", &in_days(10)]), 0);
    home.run(&["report", "--since", "soon"]).fails().says("not a date");
    home.run(&["report", "--since", "today", "--until", "30d"]).fails().says("later than");
}

#[test]
fn an_unknown_model_is_unpriced_until_the_config_prices_it() {
    let home = Home::new();
    home.put("~/.claude/projects/p/s.jsonl", output("m1", "claude-opus-9", NOON));
    home.run(&["report", "--all"]).succeeds().says("unpriced").says("claude-opus-9");
    assert_eq!(report(&home, &["--all"])["total"]["cost_usd"], 0.0);
    home.put(
        "~/.claude/fable/config.toml",
        "[prices.claude-opus-9]\ninput = 1\noutput = 7.5\ncache_read = 0\ncache_write_5m = \
         0\ncache_write_1h = 0",
    );
    assert_eq!(report(&home, &["--all"])["total"]["cost_usd"], 7.5);
}

#[test]
fn damage_is_skipped_and_counted() {
    let home = Home::new();
    home.run(&["report"]).succeeds().says("No transcripts");
    let whole = output("m1", OPUS, NOON);
    home.put(
        "~/.claude/projects/p/s.jsonl",
        format!("\u{FEFF}{}\r\n\r\ngarbage\n{{\"assistant\" 1}}\n{}", whole.trim(), &whole[..50]),
    );
    home.link("~/.claude/projects/p/gone.jsonl", "nowhere");
    home.run(&["report", "--all"]).succeeds().says("$20.00").says("3 corrupt").says("1 unreadable");
}

#[test]
fn a_file_longer_than_the_buffer_loses_no_line() {
    let home = Home::new();
    let lines: String = (0..9000)
        .map(|number| {
            line(
                &format!("m{number}"),
                OPUS,
                NOON,
                &json!({ "output_tokens": 1, "padding": "x".repeat(number % 4000) }),
            )
        })
        .collect();
    home.put("~/.claude/projects/p/s.jsonl", lines);
    let report = report(&home, &["--all"]);
    assert_eq!(
        (&report["total"]["output_tokens"], &report["skipped_lines"]),
        (&json!(9000), &json!(0))
    );
}

#[test]
fn names_stay_text_in_csv_and_on_screen() {
    let home = Home::new();
    home.put("~/.claude/projects/p/s.jsonl", output("m1", "=cmd(\"a,b\")\u{1b}[2J", NOON));
    home.run(&["report", "--all", "--by", "model", "--csv"])
        .says("\n\"'=cmd(\"\"a,b\"\")\\u{1b}[2J\",")
        .omits("\u{1b}");
    home.run(&["report", "--all"]).omits("\u{1b}");
}

#[test]
fn codex_gives_tokens_by_role_and_no_dollars() {
    let home = recorded();
    let usage = json_fixture("fixtures/codex/payloads/rollout-token-usage-record.json");
    let meta = json!({ "type": "session_meta", "payload": { "id": "t", "thread_source": "fable-executor" } });
    home.put("~/.codex/sessions/2026/12/25/rollout-1.jsonl", format!("{meta}\n{usage}\n{usage}\n"));
    let row = json!({ "key": "executor", "models": ["gpt-6.2-sol"], "messages": 1, "input_tokens": 600, "output_tokens": 50, "cache_read_tokens": 400, "cache_write_tokens": 0 });
    assert_eq!(report(&home, &["--all", "--host", "codex"])["rows"], json!([row]));
    home.run(&["report", "--all", "--host", "codex"]).succeeds().omits("$").omits("opus");
}

#[test]
fn delegated_work_is_compared_only_with_a_main_model_whose_price_is_known() {
    let home = Home::new();
    let now = jiff::Timestamp::now().to_string();
    let session = |name: &str, model: &str| {
        let main = format!("~/.claude/projects/p/{name}.jsonl");
        home.put(&main, output(name, model, NOON));
        home.age(&main, 24 * 30);
        home.put(
            &format!("~/.claude/projects/p/{name}/subagents/agent-1.jsonl"),
            output(&format!("{name}-sub"), OPUS, &now),
        );
    };
    session("s1", "claude-new-9");
    home.run(&["report"]).succeeds().says("no comparison");
    session("s2", FABLE);
    let delegated = &report(&home, &[])["delegated"];
    assert_eq!(
        ["cost_usd", "uncompared_usd", "cost_at_main_usd"].map(|key| delegated[key].clone()),
        [40.0, 20.0, 40.0]
    );
}

#[test]
fn every_model_that_the_client_prices_has_its_price() {
    let models = [
        ("claude-sonnet-4-20250514", 15.0),
        ("claude-sonnet-4-5-20250929", 15.0),
        ("claude-opus-4-1-20250805", 75.0),
        ("claude-opus-4-20250514", 75.0),
        ("claude-3-7-sonnet-20250219", 15.0),
        ("claude-3-5-haiku-20241022", 4.0),
        ("claude-mythos-5", 50.0),
        ("claude-mythos-5-2", 40.0),
    ];
    for (model, cost) in models {
        let home = Home::new();
        home.put("~/.claude/projects/p/s.jsonl", output("m", model, NOON));
        assert_eq!(report(&home, &["--all"])["total"]["cost_usd"], cost, "{model}");
    }
    let call = json!({ "model": "claude-mythos-5-2", "tool_name": "Agent", "tool_input": {} });
    Home::on().hook(&call).says(r#""model":"opus""#);
}

#[test]
fn advisors_progress_lines_and_teammates_count_under_their_roles() {
    let home = Home::new();
    let parsed = |id: &str| serde_json::from_str::<Value>(&output(id, OPUS, NOON)).unwrap();
    let advice = json!({ "type": "advisor_message", "model": FABLE, "input_tokens": 100_000, "output_tokens": 2000 });
    let advised = line(
        "m",
        OPUS,
        NOON,
        &json!({ "output_tokens": 1000, "iterations": [{ "type": "message", "output_tokens": 1000 }, advice] }),
    );
    let call = json!({ "type": "tool_use", "id": "t1", "name": "Task", "input": { "subagent_type": "Explore" } });
    let advised = advised.replace("\"usage\"", &format!("\"content\":[{call}],\"usage\""));
    let progress = |id: &str| json!({ "type": "progress", "timestamp": NOON, "parentToolUseID": "t1", "data": { "type": "agent_progress", "message": parsed(id) } });
    home.put(
        "~/.claude/projects/p/s.jsonl",
        format!("{advised}{advised}{}\n{}\n", progress("only here"), progress("own file")),
    );
    home.put(
        "~/.claude/projects/p/s/subagents/agent-1.jsonl",
        merged(parsed("own file"), &json!({ "attributionAgent": "bob" })).to_string(),
    );
    home.put(
        "~/.claude/projects/p/s/subagents/agent-1.meta.json",
        r#"{"agentType":"bob","teamName":"t","customAgentType":"debugger"}"#,
    );
    let in_pane = |id: &str| merged(parsed(id), &json!({ "teamName": "t", "agentName": "eve" }));
    home.put(
        "~/.claude/projects/p/pane.jsonl",
        format!(
            "{}\n{}",
            json!({ "type": "agent-setting", "agentSetting": "executor" }),
            in_pane("a")
        ),
    );
    home.put("~/.claude/projects/p/plain-pane.jsonl", in_pane("b").to_string());
    assert_eq!(
        costs(&report(&home, &["--all"])),
        json!({ "main": 0.02, "advisor": 0.88, "Explore": 20.0, "debugger": 20.0, "executor": 20.0, "teammate": 20.0 })
    );
}

#[test]
fn archived_and_older_codex_threads_show_beside_claude_code() {
    let home = Home::new();
    let usage = |times: u64| json!({ "input_tokens": 1000 * times, "cached_input_tokens": 400 * times, "cache_write_input_tokens": 100 * times, "output_tokens": 50 * times });
    let count = |total| json!({ "timestamp": NOON, "type": "event_msg", "payload": { "type": "token_count", "info": { "last_token_usage": usage(1), "total_token_usage": usage(total) } } });
    let record = json!({ "timestamp": NOON, "type": "token_usage_record", "payload": { "response_id": "r", "model": "gpt-5.5", "usage": usage(1) } });
    let context = json!({ "type": "turn_context", "payload": { "model": "gpt-5.5" } });
    home.put("~/.codex/archived_sessions/rollout-1.jsonl", format!("{record}\n{}\n", count(7)));
    home.put(
        "~/.codex/sessions/2026/rollout-2.jsonl",
        format!("{context}\n{0}\n{0}\n{1}\n", count(1), count(2)),
    );
    let row = json!({ "key": "main", "models": ["gpt-5.5"], "messages": 3, "input_tokens": 1500, "output_tokens": 150, "cache_read_tokens": 1200, "cache_write_tokens": 300 });
    let both = report(&home, &["--all"]);
    assert_eq!((&both["host"], &both["other_hosts"][0]["rows"]), (&json!("claude"), &json!([row])));
    home.run(&["report", "--all"]).succeeds().says("== Codex").omits("No transcripts");
    home.put("~/.claude/projects/p/s.jsonl", output("m", OPUS, NOON));
    home.run(&["report", "--all"]).succeeds().says("== Claude Code").says("gpt-5.5");
}
