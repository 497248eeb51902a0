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
    let tally = |delegated, other_route, stopped| json!({ "delegated": delegated, "other_route": other_route, "stopped": stopped });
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
