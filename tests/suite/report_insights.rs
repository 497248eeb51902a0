//! What the report says of the main agent, beyond the totals.

use serde_json::{Value, json};

use crate::support::history::History;
use crate::support::{Home, OPUS, bash, tool, write};

const DENIAL: &str =
    "PreToolUse:Write hook error: [fable hook]: fable: refused by policy, not a fault: no";

fn report(home: &Home) -> Value {
    home.run(&["report", "--all", "--json"]).succeeds().json()
}

#[test]
fn the_sources_sum_to_the_main_agents_cost_whatever_happened() {
    for seed in 0..20 {
        let (home, mut history, mut random) =
            (Home::new(), History::new("s"), fastrand::Rng::with_seed(seed));
        for _ in 0..30 {
            match random.usize(..6) {
                0 => history.prompt("more"),
                1 => history.answer(),
                2 => history.call(&tool("Read", json!({})), &"r".repeat(random.usize(..9000))),
                3 => history.work(2),
                4 => history.pause(),
                _ => {
                    history.pause().context = 15_000;
                    history.line(json!({ "type": "system", "subtype": "compact_boundary" }))
                }
            };
        }
        history.save(&home);
        history.answer().save_as(&home, "forked");
        let report = report(&home);
        let parts: Vec<f64> = report["main_cost_by_source"]
            .as_object()
            .unwrap()
            .values()
            .map(|part| part.as_f64().unwrap())
            .collect();
        assert!(parts.len() == 8 && parts.iter().all(|part| *part >= 0.0), "{parts:?}");
        assert!(
            (parts.iter().sum::<f64>() - report["total"]["cost_usd"].as_f64().unwrap()).abs()
                < 1e-6,
            "seed {seed}"
        );
    }
}

#[test]
fn a_read_costs_when_it_arrives_and_whenever_it_is_carried() {
    let (home, mut history) = (Home::new(), History::new("s"));
    history.line(json!({ "type": "ai-title", "aiTitle": "Parser work\u{1b}[2J" }));
    history
        .prompt("look at the 파서")
        .call(&tool("Read", json!({})), &"r".repeat(300_000))
        .answer();
    history.prompt("thanks").answer().pause().prompt("back again").answer().save(&home);
    let report = report(&home);
    // 100,000 tokens: written twice at $16 a million, and read once at $0.20.
    assert!(
        (report["main_cost_by_source"]["reads"].as_f64().unwrap() - 3.22).abs() < 0.01,
        "{report:#}"
    );
    assert_eq!(
        json!([
            report["cache_misses"]["requests"],
            report["cache_misses"]["tokens"],
            report["context_tokens"]["largest"]
        ]),
        json!([1, 120_200, 120_300])
    );
    let prompts: Vec<_> =
        report["costliest_turns"].as_array().unwrap().iter().map(|turn| &turn["prompt"]).collect();
    assert_eq!(prompts, ["look at the 파서", "back again", "thanks"]);
    let shown = home
        .run(&["report", "--all"])
        .succeeds()
        .says("Parser work")
        .says("lost cache again, 1 time")
        .omits("\u{1b}");
    assert!(shown.stdout.starts_with("Nothing was delegated: the main agent took 100%"));
    home.run(&["report", "--all", "--by", "session"]).says("s Parser work");
}

#[test]
fn each_denial_and_note_is_followed_to_what_the_model_did() {
    let (home, mut history) = (Home::new(), History::new("s"));
    let (agent, note) = (
        tool("Agent", json!({})),
        "fable: 15 round trips. If about ten or more remain, hand the rest over: call Agent",
    );
    history
        .prompt("a")
        .call(&write("c.py"), DENIAL)
        .call(&write("notes.md"), "ok")
        .call(&agent, "done")
        .answer();
    history.prompt("b").call(&write("c.py"), DENIAL).call(&bash("tee c.py < x"), DENIAL).answer();
    history
        .prompt("c")
        .call(&bash("echo > c.py"), DENIAL)
        .call(&write("c.py"), "ok")
        .call(&agent, "done");
    history.prompt("d").call(&bash("grep -r refused ."), "fable: refused by policy").answer();
    history
        .prompt("e")
        .work(1)
        .hook_says(note)
        .work(10)
        .hook_says(note)
        .work(1)
        .call(&agent, "done")
        .answer();
    history.prompt("f").work(1).hook_says(note).work(3).answer().save(&home);
    let tally = |delegated, other_route, stopped| json!({ "delegated": delegated, "advised": 0, "other_route": other_route, "stopped": stopped });
    assert_eq!(
        report(&home)["obedience"],
        json!({ "denials": tally(1, 2, 1), "notes": tally(1, 1, 1) })
    );
}

#[test]
fn on_and_off_are_compared_only_with_enough_turns() {
    for (turns, conclusion) in [(29, "too few turns"), (30, "cheaper on")] {
        let (home, mut history) = (Home::new(), History::new("s"));
        (0..40).for_each(|_| _ = history.prompt("before").work(4).answer());
        history.prompt("after").hook_says("fable is now on. From here on").answer();
        (1..turns).for_each(|_| _ = history.prompt("after").answer());
        history.save(&home);
        let compared = &report(&home)["before_and_after"];
        assert_eq!(
            json!([compared["on"]["turns"], compared["off"]["turns"], compared["conclusion"]]),
            json!([turns, 40, conclusion])
        );
    }
}

#[test]
fn as_main_prices_the_main_agent_alone() {
    let (home, mut history) = (Home::new(), History::new("s"));
    history.model = OPUS;
    history.prompt("go").answer().save(&home);
    let mut sub = History::new("sub");
    sub.model = OPUS;
    sub.answer().save_as(&home, "s/subagents/agent-1");
    let rows = &home.run(&["report", "--all", "--json", "--as-main", "Fable"]).json()["rows"];
    assert_eq!([&rows[0]["cost_usd"], &rows[1]["cost_usd"]], [0.324, 0.162]);
}

#[test]
fn a_denials_own_advice_is_obedience_and_an_agent_that_never_starts_is_no_hand_over() {
    let home = Home::new();
    let mut history = History::new("s");
    let advice = format!("{DENIAL} {}. For a small fix use Edit or Write", "a.py ".repeat(100));
    let shell = bash("echo x > a.py");
    history.prompt("a").call(&shell, &advice).work(1).call(&write("a.py"), "ok").answer();
    history.prompt("b").call(&shell, &advice).call(&bash("echo x | tee a.py"), "").answer();
    history.prompt("c").call(&write("c.py"), DENIAL);
    history.call(&tool("Agent", json!({})), "PreToolUse:Agent hook error: name the ticket");
    history.answer().save(&home);
    assert_eq!(
        report(&home)["obedience"]["denials"],
        json!({ "delegated": 0, "advised": 1, "other_route": 1, "stopped": 1 })
    );
    home.run(&["report", "--all"]).says("stopped instead 1 (33%)");
}

#[test]
fn turns_on_another_model_are_not_compared() {
    let home = Home::new();
    let mut history = History::new("s");
    history.prompt("on").hook_says("fable is now on. From here on").answer();
    (0..35).for_each(|_| _ = history.prompt("on").answer());
    history.model = OPUS;
    history.prompt("off").hook_says("fable is now off").answer();
    (0..35).for_each(|_| _ = history.prompt("off").answer());
    history.save(&home);
    let compared = &report(&home)["before_and_after"];
    assert_eq!(
        json!([compared["model"], compared["off"]["turns"], compared["conclusion"]]),
        json!(["claude-fable-5-2", 0, "too few turns"])
    );
}

/// Worked by hand from docs/reference/report.md, in dollars for a million tokens.
#[test]
fn real_hand_overs_are_priced_in_the_main_agents_context_and_can_lose() {
    for (model, round_trips) in [(OPUS, 20), (OPUS, 0), (crate::support::FABLE, 20)] {
        let home = Home::new();
        let mut history = History::new("s");
        history.context = 100_000;
        history.prompt("go").call(&tool("Agent", json!({})), &"r".repeat(2998)).answer();
        history.save(&home);
        let mut delegate = History::new("sub");
        delegate.model = model;
        delegate.time += 6;
        delegate.work(round_trips).answer().save_as(&home, "s/subagents/agent-1");
        let trips = round_trips as f64;
        let carried = (trips + 1.0) * 100_000.0 + 2100.0 * trips * (trips - 1.0) / 2.0;
        let in_main_context = 0.2 * carried + 16.0 * 2100.0 * trips + 40.0 * 100.0 * (trips + 1.0);
        let handing_over = 0.2 * (100_000.0 + 101_099.0) + 0.33 * (56.0 * 2.0 + 16.0 * 3000.0);
        let report = report(&home);
        let its_own =
            if model == OPUS { 0.0 } else { report["delegated"]["cost_usd"].as_f64().unwrap() };
        let expected = (in_main_context - handing_over) / 1e6 - its_own;
        let kept = report["handed_over"]["kept_off_main_usd"].as_f64().unwrap();
        assert!((kept - expected).abs() < 1e-6, "{kept} against {expected}");
        let shown = home.run(&["report", "--all"]).succeeds().stdout;
        let lead = if expected > 0.0 {
            "1 hand-over kept an estimated $"
        } else {
            "1 hand-over cost the main model"
        };
        assert!(shown.starts_with(lead), "{shown}");
    }
}

#[test]
fn advice_names_what_costs_most_to_carry_until_it_is_compacted() {
    let home = Home::new();
    let mut history = History::new("s");
    let read = |name| tool("Read", json!({ "file_path": name }));
    let large = "x".repeat(90_000);
    history.prompt("go").call(&read("/p/app/early.log"), &large);
    history.call(&bash("cd web && TOKEN=hunter2 npm test -- --all | cat"), &large);
    history.call(&bash("grep hunter2 notes"), &large[..9000]);
    history.call(&tool("mcp__tracker__search", json!({})), &large).answer();
    history.pause().prompt("again").call(&read("/p/app/late.log"), &large).answer();
    history.pause().context = 15_000;
    history.line(json!({ "type": "system", "subtype": "compact_boundary" }));
    history.prompt("more").answer().pause().answer().save(&home);
    let carried = &report(&home)["costliest_to_carry"];
    let names = |kind: &str| -> Value {
        carried[kind].as_array().unwrap().iter().map(|one| one["name"].clone()).collect()
    };
    assert_eq!(
        json!([names("files"), names("commands"), names("mcp_servers")]),
        json!([["/p/app/early.log", "/p/app/late.log"], ["npm test", "grep"], ["tracker"]])
    );
    // 30,000 tokens, written once at $16 a million.
    assert!((carried["files"][1]["cost_usd"].as_f64().unwrap() - 0.48).abs() < 0.01, "{carried}");
    home.run(&["report", "--all"]).says("early.log $0.9").says("npm test $").omits("hunter2");
}

#[test]
fn a_lost_cache_names_the_setting_that_would_have_kept_it() {
    for (is_short, setting) in [(true, "promptCacheTtl"), (false, "gate.cold_tokens")] {
        let home = Home::new();
        let mut history = History::new("s");
        history.prompt("go").answer().pause().time -= 6000;
        history.prompt("back").answer().save(&home);
        if is_short {
            let file = "~/.claude/projects/-p-app/s.jsonl";
            home.put(file, home.read(file).replace("ephemeral_1h", "ephemeral_5m"));
        }
        home.run(&["report", "--all"]).succeeds().says(setting).says("/context");
    }
}

#[test]
fn the_report_knows_the_hooks_own_words() {
    let home = Home::with_preset("strict");
    let hook_says = |_| home.batch(&[bash("ls")]).succeeds().stdout;
    let warning = (0..3).map(hook_says).collect::<String>();
    let denial = format!("hook error: {}", home.bash("ls").denies("handover").stderr);
    let offer = format!("hook error: {}", Home::on().bash("echo > a.py").stderr);
    let agent = tool("Agent", json!({}));
    let mut history = History::new("s");
    history.prompt("a").work(3).hook_says(&warning).call(&agent, "done").answer();
    history.prompt("b").work(3).hook_says(&warning).call(&bash("ls"), &denial).call(&agent, "done");
    history.prompt("c").call(&bash("echo > a.py"), &offer).call(&write("a.py"), "ok").save(&home);
    assert_eq!(
        report(&home)["obedience"],
        json!({
            "denials": { "delegated": 1, "advised": 1, "other_route": 0, "stopped": 0 },
            "notes": { "delegated": 1, "advised": 0, "other_route": 1, "stopped": 0 },
        })
    );
}
