use serde_json::{Value, json};

use crate::support::history::{History, subscribe};
use crate::support::pty::Pty;
use crate::support::{Home, OPUS, bash, tool, write, write_lines};

fn replay(home: &Home, arguments: &[&str]) -> Value {
    home.run(&[&["replay", "--json"], arguments].concat()).succeeds().json()
}

fn column(replay: &Value, key: &str) -> Value {
    replay["presets"].as_array().unwrap().iter().map(|preset| preset[key].clone()).collect()
}

fn long_jobs(model: &'static str) -> History {
    let mut history = History::new("long");
    history.model = model;
    for _ in 0..2 {
        history
            .prompt("rewrite the parser")
            .call(&write_lines("a.py", 100), "ok")
            .work(40)
            .answer();
    }
    history
}

#[test]
fn each_preset_steps_in_where_the_hook_would_and_nothing_changes() {
    let home = Home::new();
    let mut history = History::new("s");
    history.prompt("three files").call(&write("a.py"), "ok").call(&write("b.py"), "ok");
    history.answer().prompt("<task-notification>").call(&write("c.py"), "ok").work(2).answer();
    history.prompt("scratch").call(&bash("touch ran; echo 1 > /tmp/t.py"), "").answer();
    history.prompt("many steps").work(16).answer().save(&home);
    home.put("~/.claude/fable/config.toml", "gate.limit = 5");
    let before = home.tree("~/");
    let played = replay(&home, &["--turns"]);
    assert_eq!(column(&played, "name"), json!(["classic", "saver", "strict", "yours"]));
    assert_eq!(column(&played, "denials"), json!([2, 2, 3, 1]));
    assert_eq!(column(&played, "notes"), json!([1, 1, 1, 1]));
    assert_eq!(column(&played, "turns_interrupted"), json!([2, 2, 2, 1]));
    let mut listed = played["interventions"].as_array().unwrap().iter();
    let third = listed.find(|one| one["preset"] == "saver").unwrap();
    assert_eq!(
        json!([third["prompt"], third["round_trip"], third["rule"], third["round_trips_moved"]]),
        json!(["three files", 4, "budget", 3])
    );
    home.run(&["replay", "--turns"]).succeeds().says("many steps").says("note steps");
    assert_eq!(home.tree("~/"), before);
}

/// Worked by hand from docs/reference/replay.md, in dollars for a million tokens.
#[test]
fn one_hand_over_costs_what_the_model_says() {
    let home = Home::new();
    History::new("s").prompt("go").call(&bash("echo 1 > a.py"), "").work(1).answer().save(&home);
    let unchanged = 16.0 * 22_200.0 + 0.2 * 40_100.0 + 40.0 * 300.0;
    // The refused request, the brief, two checks and the answer.
    let main = 16.0 * (20_000.0 + 250.0 + 2500.0 + 2300.0 + 2520.0)
        + 0.2 * (20_000.0 + 20_250.0 + 22_750.0 + 25_050.0)
        + 40.0 * (100.0 + 900.0 + 600.0 + 100.0);
    // Four requests to start, with nothing to read again, then the two moved and the report.
    let executor = 5.0 * (24_900.0 + 100.0 + 100.0)
        + 0.2 * (5.0 * 24_900.0 + 25_000.0)
        + 20.0 * (1200.0 + 200.0 + 1600.0);
    let played = replay(&home, &[]);
    let classic = &played["presets"][0];
    for (figure, expected) in [
        (&played["main_cost_usd"], unchanged / 1e6),
        (&classic["main_saved"], 1.0 - main / unchanged),
        (&classic["week_lasts"], f64::min(unchanged / main, 2.0 * unchanged / (main + executor))),
        (&classic["total_saved"], 1.0 - (main + executor) / unchanged),
    ] {
        assert!((figure.as_f64().unwrap() - expected).abs() < 1e-5, "{figure} against {expected}");
    }
    home.run(&["replay"])
        .succeeds()
        .says("-40%")
        .says("Leave fable off")
        .says("That rests on only");
}

#[test]
fn long_jobs_get_a_preset_and_its_command_but_not_on_a_cheap_main_model() {
    let home = Home::new();
    long_jobs(OPUS).save(&home);
    assert_eq!(replay(&home, &[])["recommendation"]["choice"], "off");
    let played = replay(&home, &["--as-main", "fable"]);
    assert_eq!(played["recommendation"]["command"], "fable install --on && fable preset saver");
    let [saver, on_sonnet] = [&played["presets"][1], &played["alternatives"][0]];
    let falling = [
        &saver["main_saved"],
        &on_sonnet["total_saved"],
        &saver["total_saved"],
        &saver["pessimistic"]["total_saved"],
    ];
    assert!(falling.is_sorted_by(|one, next| one.as_f64() > next.as_f64()), "{falling:?}");
    let shown = home
        .install(&[])
        .run(&["replay", "--as-main", "fable"])
        .succeeds()
        .says("all on Opus")
        .stdout;
    assert!(
        shown.ends_with("  fable preset saver\n")
            && shown.lines().all(|line| line.chars().count() <= 80),
        "{shown}"
    );
}

#[test]
fn filters_copies_and_bad_input() {
    let home = Home::new();
    home.run(&["replay"]).succeeds().says("No transcripts");
    let history = long_jobs("claude-new-9");
    history.save(&home);
    home.run(&["replay"]).succeeds().says("claude-new-9 has no price");
    let once = replay(&home, &["--as-main", "fable"]);
    history.save_as(&home, "forked");
    assert_eq!(replay(&home, &["--as-main", "fable"])["presets"], once["presets"]);
    for filter in [["--project", "other"], ["--session", "x"], ["--since", "today"]] {
        assert_eq!(replay(&home, &[&filter[..], &["--as-main", "fable"]].concat())["requests"], 0);
    }
    home.run(&["replay", "--as-main", "gpt"]).fails().says("`gpt` has no known price");
    home.run(&["replay", "--host", "codex"]).fails().says("prices");
}

#[test]
fn the_users_own_hand_over_sizes_count_once_there_are_ten() {
    let (home, mut history) = (Home::new(), History::new("s"));
    for round in 1..=10 {
        history
            .prompt("go")
            .call(&tool("Agent", json!({ "prompt": "x".repeat(5987) })), &"y".repeat(298))
            .answer()
            .save(&home);
        let sizes = &replay(&home, &[])["handoff_tokens"];
        assert_eq!(
            json!([sizes["brief"], sizes["report"]]),
            if round < 10 { json!([900.0, 1600.0]) } else { json!([1980.0, 99.0]) }
        );
    }
}

const DENIAL: &str = "hook error: fable: refused by policy, not a fault: no";

fn figure(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn a_note_earns_nothing_until_twenty_of_the_users_own_show_it_followed() {
    for (notes, is_credited) in [(0, false), (19, false), (20, true)] {
        let home = Home::new();
        History::new("long").prompt("go").work(40).answer().save(&home);
        let mut past = History::new("past");
        for _ in 0..notes {
            past.prompt("go").work(1).hook_says("fable: hand the rest over");
            past.call(&tool("Agent", json!({})), "done").answer();
        }
        past.save(&home);
        let classic = &replay(&home, &["--session", "long"])["presets"][0];
        assert_eq!(figure(&classic["main_saved"]) > 0.05, is_credited, "{classic}");
        assert_eq!(classic["turns_interrupted"], u8::from(is_credited));
        assert!(is_credited || classic["main_saved"] == 0.0);
    }
}

#[test]
fn refusals_fail_as_often_as_twenty_of_the_users_own_did() {
    let saved = |obeyed: usize, ignored: usize| {
        let home = Home::new();
        History::new("long")
            .prompt("go")
            .call(&bash("echo > a.py"), "")
            .work(40)
            .answer()
            .save(&home);
        let mut past = History::new("past");
        for number in 0..obeyed + ignored {
            past.prompt("go").call(&write("c.py"), DENIAL);
            if number < obeyed {
                past.call(&tool("Agent", json!({})), "done");
            }
            past.answer();
        }
        past.save(&home);
        let played = replay(&home, &[]);
        let classic = &played["presets"][0];
        [&classic["main_saved"], &classic["pessimistic"]["main_saved"]]
            .map(|share| figure(share) * figure(&played["main_cost_usd"]))
    };
    let [always, at_worst] = saved(20, 0);
    let [half, _] = saved(10, 10);
    let [never, _] = saved(0, 20);
    assert!(
        never < 0.0 && (half - f64::midpoint(always, never)).abs() < 1e-4,
        "{always} {half} {never}"
    );
    assert!(saved(0, 19)[0] > 0.9 * always);
    // One in five fails at worst, so failing that often already changes nothing there.
    assert!((saved(16, 4)[1] - at_worst).abs() < 0.01 && saved(10, 10)[1] < 0.7 * at_worst);
}

#[test]
fn an_older_dearer_version_of_the_executors_model_is_no_saving() {
    let [old, new] = ["claude-opus-4-6", OPUS].map(|model| {
        let home = Home::new();
        long_jobs(model).save(&home);
        replay(&home, &[])
    });
    assert_eq!(old, new);
    assert!(figure(&old["presets"][2]["total_saved"]) <= 0.0, "{old}");
    let on_sonnet = &old["alternatives"][0];
    // With no Fable in it, a week lasts by its total alone.
    let lasts = figure(&on_sonnet["week_lasts"]);
    assert!(lasts > 1.0 && (lasts * (1.0 - figure(&on_sonnet["total_saved"])) - 1.0).abs() < 1e-4);
}

#[test]
fn the_recommendation_is_applied_only_on_a_yes_at_a_terminal() {
    let home = Home::installed(&[]);
    home.run(&["off"]).succeeds();
    assert_eq!(home.run(&["replay", "--offer"]).succeeds().stdout, "");
    long_jobs(crate::support::FABLE).save(&home);
    let before = home.tree("~/");
    home.pipe(&["replay", "--offer"], "y\n").succeeds().omits("[y/N]");
    for answer in ["", "y"] {
        assert_eq!(home.tree("~/"), before);
        let mut command = home.command(env!("CARGO_BIN_EXE_fable"));
        command.args(["replay", "--offer"]);
        let mut terminal = Pty::open(command);
        terminal.shows("with the saver preset? [y/N]").send(&format!("{answer}\n"));
        terminal.ends_restored();
    }
    home.run(&["replay"]).says("\n  fable preset saver");
    assert!(home.read("~/.claude/fable/config.toml").contains("preset = \"saver\""));
}

#[test]
fn every_kind_of_work_counts_towards_the_hand_over_but_not_planning_or_wrapping_up() {
    let home = Home::new();
    let mut history = History::new("s");
    history.prompt("look around");
    for name in ["Read", "ToolSearch", "Grep", "WebFetch", "mcp__docs__search", "Glob"] {
        history.call(&tool(name, json!({})), "found");
    }
    history.answer().prompt("wrap up").work(3).call(&bash("git commit -am done"), "").answer();
    history.prompt("refill").work(3).call(&tool("Agent", json!({})), "done").work(3).answer();
    history.prompt("no refill").work(3).call(&tool("Agent", json!({})), "hook error").work(1);
    history.line(
        json!({ "type": "user", "permissionMode": "plan", "message": { "content": "plan" } }),
    );
    history
        .work(10)
        .call(&tool("ExitPlanMode", json!({})), "approved")
        .work(5)
        .answer()
        .save(&home);
    let played = replay(&home, &["--turns"]);
    let refusals = played["interventions"].as_array().unwrap().iter();
    let refusals = refusals.filter(|one| one["verdict"] == "deny");
    let described = |one: &Value| {
        json!([one["preset"], one["prompt"], one["round_trip"], one["round_trips_moved"]])
    };
    assert_eq!(
        refusals.map(described).collect::<Value>(),
        json!([
            ["strict", "look around", 5, 2],
            ["strict", "no refill", 5, 1],
            ["strict", "plan", 15, 2]
        ])
    );
}

#[test]
fn a_subscriber_is_told_to_use_auto_if_any_preset_pays() {
    for (model, choice) in [(crate::support::FABLE, "auto"), (OPUS, "off")] {
        let home = Home::new();
        long_jobs(model).save(&home);
        subscribe(&home, crate::support::now() - 3600);
        let recommendation = &replay(&home, &[])["recommendation"];
        assert_eq!(recommendation["choice"], choice);
        assert!(recommendation["command"].as_str().unwrap().ends_with(choice));
    }
}

#[test]
fn auto_lasts_like_strict_in_a_short_week_and_interrupts_like_classic_in_an_easy_one() {
    let home = Home::new();
    for number in 0..40 {
        let mut history = History::new(&format!("s{number}"));
        history.prompt("a job").work(15 + number % 10).answer();
        history.prompt("a question").answer().save(&home);
    }
    let weeks = &replay(&home, &["--weeks"])["weeks"];
    let of = |demand: f64, preset: &str, key: &str| {
        let mut rows = weeks.as_array().unwrap().iter();
        figure(&rows.find(|row| row["demand"] == demand && row["preset"] == preset).unwrap()[key])
    };
    assert!(
        of(0.8, "auto", "turns_interrupted") < 0.1 * of(0.8, "saver", "turns_interrupted"),
        "{weeks:#}"
    );
    assert!((of(1.5, "classic", "working_days") - 5.0 / 1.5).abs() < 0.15, "{weeks:#}");
    for demand in [1.2, 1.5] {
        let days = ["classic", "auto", "strict"].map(|preset| of(demand, preset, "working_days"));
        assert!(days[0] < days[1] && days[1] > days[2] - 0.3, "{days:?}");
    }
    home.run(&["replay", "--weeks"]).succeeds().says("5.00 of 5");
}
