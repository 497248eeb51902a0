use serde_json::{Value, json};

use crate::support::{FABLE, Home, OPUS, Outcome, bash, eventually, merged, now, seconds_ago};

const HOUR: u64 = 3600;
const DAY: u64 = 24 * HOUR;
const TRANSCRIPT: &str = "~/.claude/projects/p/s1.jsonl";

/// With no client on its `PATH`, where a contributor's own may be.
fn home(preset: &str) -> Home {
    let mut home = Home::with_preset(preset);
    home.set("PATH", home.at("~/bin"));
    home
}

fn limits(used: f64, resets_at: u64) -> Value {
    let reset = jiff::Timestamp::from_second(resets_at.cast_signed()).unwrap().to_string();
    let reset = reset.replace('Z', ".000123+00:00");
    let scoped = |name: &str, used: f64| json!({ "kind": "weekly_scoped", "percent": used, "resets_at": reset, "scope": { "model": { "display_name": name } } });
    let all = json!({ "kind": "weekly_all", "percent": 20, "resets_at": reset });
    json!({ "limits": [{ "kind": "session", "percent": 99 }, all, scoped("Sonnet", 1.0), scoped("Fable", used)] })
}

fn stored(used: f64, resets_in: u64, age: u64) -> Value {
    let cached = json!({ "fetchedAtMs": (now() - age) * 1000, "accountUuid": "a", "utilization": limits(used, now() + resets_in) });
    json!({ "oauthAccount": { "accountUuid": "a", "emailAddress": "me@example.invalid" }, "cachedUsageUtilization": cached })
}

fn store(home: &Home, used: f64, resets_in: u64) {
    home.put("~/.claude.json", stored(used, resets_in, 0).to_string());
}

fn week(home: &Home) -> Value {
    home.run(&["week", "--json"]).succeeds().json()
}

fn line(home: &Home) -> Outcome {
    home.pipe(&["statusline"], "{}").succeeds()
}

fn request(model: &str, ago: u64, tokens: u64) -> Value {
    let message = json!({ "id": format!("m{ago}{model}"), "model": model, "usage": { "input_tokens": 0, "output_tokens": tokens } });
    json!({ "type": "assistant", "sessionId": "s1", "timestamp": seconds_ago(ago), "message": message })
}

fn transcribe(home: &Home, lines: &[Value]) {
    home.put(TRANSCRIPT, lines.iter().map(|line| line.to_string() + "\n").collect::<String>());
}

fn end(home: &Home, event: &str, fields: &Value) -> Outcome {
    let usual = json!({ "hook_event_name": event, "transcript_path": home.at(TRANSCRIPT) });
    home.hook(&merged(usual, fields))
}

/// A client that counts its runs, and answers with this.
#[cfg(unix)]
fn client(home: &Home, rate_limits: &Value) {
    let answer = json!({ "type": "control_response", "response": { "response": { "rate_limits": rate_limits } } });
    let script = format!("#!/bin/sh\nread -r line\necho \"$* $line\" >> ~/runs\necho '{answer}'\n");
    home.put_program("~/bin/claude", &script);
}

#[test]
fn it_says_how_much_is_used_when_it_runs_out_and_what_would_help() {
    let home = home("classic");
    store(&home, 60.0, 3 * DAY);
    let fable = week(&home)["fable"].clone();
    assert_eq!((&fable["used"], &fable["estimated"]), (&json!(60.0), &json!(false)));
    let is_near = |key: &str, time: u64| fable[key].as_u64().unwrap().abs_diff(time) < 120;
    assert!(is_near("read_at", now()) && is_near("resets_at", now() + 3 * DAY), "{fable}");
    assert!(is_near("runs_out_at", now() + 4 * DAY * 40 / 60), "{fable}");
    assert_eq!(week(&home)["all_models"]["used"], 20.0);
    assert_eq!(week(&home)["all_models"]["runs_out_at"], Value::Null);
    home.run(&["week"])
        .succeeds()
        .says("`fable preset saver`")
        .says("an even pace")
        .omits("example");
    line(&home).says("Fable week 60%, runs out in 2d").says("all-models week 20%\n");
    for (used, advice) in [(30.0, "will last"), (63.0, "Under strict"), (90.0, "/model opus")] {
        store(&home, used, 3 * DAY);
        assert!(home.run(&["week"]).stdout.replace('\n', " ").contains(advice), "{used}");
    }
    store(&home, 3.0, 7 * DAY - HOUR);
    home.run(&["week"]).says("too early");
    let typed = json!({ "hook_event_name": "UserPromptExpansion", "command_name": "fable" });
    for (words, answer) in
        [("week", "3% used"), ("explain ls", "verdict"), ("replay", "No transcripts")]
    {
        home.hook(&merged(typed.clone(), &json!({ "command_args": words }))).says(answer);
    }
}

#[test]
fn no_figure_is_invented_or_taken_from_another_account_or_week() {
    let changed = |pointer: &str, value: Value| {
        let mut file = stored(50.0, DAY, 0);
        *file.pointer_mut(pointer).unwrap() = value;
        file.to_string()
    };
    let row = "/cachedUsageUtilization/utilization/limits/3";
    for file in [
        changed("/oauthAccount/accountUuid", json!("b")),
        changed("/oauthAccount", Value::Null),
        changed(&format!("{row}/resets_at"), json!(seconds_ago(60))),
        changed(&format!("{row}/percent"), Value::Null),
        changed(&format!("{row}/scope"), Value::Null),
        changed("/cachedUsageUtilization", json!(7)),
        "{\"cached".to_owned(),
    ] {
        let home = home("classic");
        home.put("~/.claude.json", &file);
        assert_eq!(week(&home)["fable"], Value::Null, "{file}");
        home.run(&["week"]).succeeds().says("no figure").says("/usage");
    }
    let mut home = home("classic");
    home.set("CLAUDE_CONFIG_DIR", home.at("~/설정 1"));
    let file = changed(&format!("{row}/resets_at"), Value::Null).replacen(
        '{',
        "{\"x\":\"\\ud800\",\r\n",
        1,
    );
    home.put("~/설정 1/.claude.json", format!("\u{FEFF}{file}"));
    assert_eq!(week(&home)["fable"]["resets_at"], week(&home)["all_models"]["resets_at"]);
    assert_eq!(week(&home)["fable"]["used"], 50.0);
}

#[test]
fn between_readings_the_figure_is_carried_by_what_fable_has_spent() {
    let home = home("classic");
    home.put("~/.claude.json", stored(40.0, 3 * DAY, DAY).to_string());
    let before = [request(FABLE, 5 * DAY, 900_000), request(FABLE, 2 * DAY, 200_000)];
    transcribe(&home, &before);
    assert_eq!(week(&home)["fable"]["estimated"], false);
    transcribe(
        &home,
        &[&before[..], &[request(FABLE, HOUR, 50_000), request(OPUS, 60, 900_000)]].concat(),
    );
    let fable = week(&home)["fable"].clone();
    assert_eq!((&fable["used"], &fable["estimated"]), (&json!(50.0), &json!(true)));
    home.run(&["week"]).says("~50% used").says("an estimate, from 40%");
    // The hook has the same done in the background.
    home.remove("~/.claude/fable/state/.week-estimate");
    home.prompt("p1", "go").succeeds();
    eventually(|| line(&home).stdout.contains("Fable week ~50%"));
    store(&home, 45.0, 3 * DAY);
    line(&home).says("Fable week 45%");
}

#[test]
fn a_reading_that_gives_no_rate_is_not_carried_and_promises_nothing() {
    for (used, earlier, later) in [(30.0, 1000, 4000), (0.0, 0, 9_000_000)] {
        let home = home("classic");
        home.put("~/.claude.json", stored(used, 4 * DAY, 3 * DAY - HOUR).to_string());
        transcribe(&home, &[request(FABLE, 3 * DAY - 60, earlier), request(FABLE, 60, later)]);
        assert_eq!(week(&home)["fable"]["used"], used);
        line(&home).omits("will last");
    }
    let home = home("classic");
    home.put("~/.claude.json", stored(0.0, 3 * DAY, 2 * DAY).to_string());
    transcribe(&home, &[request(FABLE, 60, 9_000_000)]);
    home.run(&["week"]).succeeds().says("too old to tell");
    line(&home).says("Fable week 0%, 2d").omits("will last");
}

#[test]
fn every_forecast_follows_the_switch() {
    let home = home("classic");
    store(&home, 60.0, 3 * DAY);
    home.prompt("p1", "go").succeeds();
    home.run(&["preset", "strict"]).succeeds();
    line(&home).says("will last");
    home.prompt("p1", "go").succeeds();
    home.run(&["off"]).succeeds();
    line(&home).says("runs out");
    home.run(&["install"]).succeeds();
    home.run(&["status"]).says("runs out");
}

#[test]
fn the_user_hears_once_when_the_all_models_week_is_the_one_that_falls_short() {
    let home = home("classic");
    let file = stored(30.0, 3 * DAY, 0).to_string().replace("\"percent\":20", "\"percent\":90");
    home.put("~/.claude.json", file);
    home.prompt("p1", "go").succeeds().says("the all-models week runs out in");
    home.prompt("p1", "go").passes();
}

#[test]
fn a_limit_that_was_hit_before_the_reset_or_on_another_login_is_over() {
    let home = home("classic");
    home.put("~/.claude.json", stored(99.0, 0, 4 * HOUR).to_string());
    let moved_on = json!({ "subtype": "model_consent_fallback", "originalModel": FABLE, "timestamp": seconds_ago(3 * HOUR) });
    transcribe(&home, &[moved_on]);
    end(&home, "Stop", &json!({})).passes();
    assert_eq!(week(&home)["fable"], Value::Null);
    store(&home, 99.0, DAY);
    let failure =
        json!({ "error": "rate_limit", "last_assistant_message": "You've hit your Fable limit" });
    end(&home, "StopFailure", &failure).passes();
    home.put("~/.claude.json", "{}");
    end(&home, "Stop", &json!({})).passes();
    line(&home).omits("Fable week");
}

#[test]
fn the_forecast_expects_the_quiet_days_of_earlier_weeks() {
    let home = home("classic");
    store(&home, 75.0, 3 * DAY);
    assert_ne!(week(&home)["fable"]["runs_out_at"], Value::Null);
    home.remove("~/.claude/fable/state/.week-estimate");
    // Each of the last two weeks had all its work in its first four days.
    let hours = (7 * 24..11 * 24).chain(14 * 24..18 * 24).rev();
    transcribe(&home, &hours.map(|hour| request(FABLE, hour * HOUR + 1800, 9)).collect::<Vec<_>>());
    assert_eq!(week(&home)["fable"]["runs_out_at"], Value::Null);
}

#[test]
fn hitting_the_limit_is_a_reading_of_100_and_each_notice_comes_once() {
    let home = home("classic");
    let in_session = |id: &str| {
        home.hook(
            &json!({ "hook_event_name": "UserPromptSubmit", "session_id": id, "prompt": "go" }),
        )
    };
    store(&home, 30.0, 3 * DAY);
    in_session("s1").passes();
    store(&home, 80.0, 3 * DAY);
    in_session("s1")
        .says("the Fable week runs out in")
        .says("fable week")
        .omits("additionalContext");
    in_session("s2").passes();
    let failure =
        |message: &str| json!({ "error": "rate_limit", "last_assistant_message": message });
    end(&home, "StopFailure", &failure("You've hit your session limit")).passes();
    line(&home).says("Fable week 80%");
    end(&home, "StopFailure", &failure("You've hit your Fable limit · resets Dec 31")).passes();
    line(&home).says("Fable week 100%, resets in").omits("will last");
    in_session("s2").says("used up");
    in_session("s1").passes();
    end(&home, "Stop", &json!({ "model": OPUS })).passes();
    end(&home, "Stop", &json!({})).says("paid for with credits");
    end(&home, "Stop", &json!({})).passes();
    let mut other = stored(10.0, 3 * DAY, 100);
    other["oauthAccount"]["accountUuid"] = json!("b");
    other["cachedUsageUtilization"]["accountUuid"] = json!("b");
    home.put("~/.claude.json", other.to_string());
    assert_eq!(week(&home)["fable"]["used"], 10.0);
}

#[test]
fn the_transcript_shows_the_limit_and_the_credits_too() {
    let resets_at = now() + DAY;
    let refused = json!({ "type": "assistant", "timestamp": seconds_ago(60), "apiError": "usage_limit_reached",
        "apiErrorParams": { "limit_model": "Fable" }, "quotaLimits": { "resetsAt": resets_at } });
    let hit = home("classic");
    transcribe(&hit, &[refused]);
    assert_eq!(week(&hit)["fable"]["used"], 100.0);
    assert_eq!(week(&hit)["fable"]["resets_at"], resets_at);
    let cached = |ago: u64, time: &str| {
        merged(request(FABLE, ago, 9), &json!({ "promptCacheRequested": time }))
    };
    let paying = home("classic");
    transcribe(&paying, &[cached(9, "5m"), cached(8, "5m")]);
    end(&paying, "Stop", &json!({})).passes();
    transcribe(&paying, &[cached(9, "1h"), cached(8, "5m"), cached(7, "5m")]);
    end(&paying, "Stop", &json!({})).says("credits");
}

#[test]
fn auto_takes_the_loosest_preset_that_lasts_and_does_not_flap() {
    let home = home("auto");
    let after = |used: f64| {
        store(&home, used, 3 * DAY);
        let told = home.prompt("p1", "go").succeeds().stdout.contains("auto is now");
        (week(&home)["preset"].as_str().unwrap().to_owned(), told)
    };
    home.run(&["preset"]).says("auto, now saver");
    assert_eq!(after(30.0), ("classic".into(), true));
    home.write("a.py").passes();
    assert_eq!(after(56.0), ("classic".into(), false));
    assert_eq!(after(58.0), ("saver".into(), true));
    for used in [56.0, 58.0, 55.0] {
        assert_eq!(after(used), ("saver".into(), false));
    }
    assert_eq!(after(70.0), ("strict".into(), true));
    home.write("a.py").denies("budget");
    store(&home, 1.0, 7 * DAY - HOUR);
    home.bash("echo 1 > /tmp/scratch.py").passes();
    home.prompt("p1", "a new week").says("auto is now classic").says("at most 2 code files");
}

#[test]
fn strict_above_follows_the_fuller_week() {
    let mut home = Home::configured("quota.strict_above = 70");
    home.set("PATH", home.at("~/bin"));
    store(&home, 75.0, HOUR);
    home.write("a.py").denies("budget").says("75% of this week");
    store(&home, 5.0, 7 * DAY - HOUR);
    home.prompt("p1", "go").says("at most 2 code files");
    home.write("a.py").passes();
}

#[cfg(unix)]
#[test]
fn the_client_is_asked_for_a_stale_figure_but_never_too_often() {
    let home = home("classic");
    let runs = || if home.has("~/runs") { home.read("~/runs").lines().count() } else { 0 };
    let last_asked = |ago: u64| {
        let stamp = home.json("~/.claude/fable/state/.week-asked");
        let stamp = merged(stamp, &json!({ "at": now() - ago }));
        home.put("~/.claude/fable/state/.week-asked", stamp.to_string());
    };
    client(&home, &json!({ "seven_day": { "utilization": 1 } }));
    store(&home, 40.0, DAY);
    assert_eq!((week(&home)["fable"]["used"].as_f64(), runs()), (Some(40.0), 0));
    home.put("~/.claude.json", stored(40.0, DAY, HOUR).to_string());
    let together: Vec<_> = (0..4).map(|_| home.start(&["week"], "")).collect();
    for child in together {
        crate::support::finish(child).succeeds().says("no fresher figure").says("40% used");
    }
    assert!(
        home.read("~/runs").contains("--safe-mode") && home.read("~/runs").contains("get_usage")
    );
    client(&home, &limits(55.0, now() + DAY));
    last_asked(1800);
    assert_eq!((week(&home)["fable"]["used"].as_f64(), runs()), (Some(40.0), 1));
    last_asked(3700);
    assert_eq!((week(&home)["fable"]["used"].as_f64(), runs()), (Some(55.0), 2));
}

#[cfg(unix)]
#[test]
fn the_hook_has_the_client_asked_only_under_auto() {
    for (preset, used) in [("saver", "40%"), ("auto", "55%")] {
        let home = home(preset);
        client(&home, &limits(55.0, now() + DAY));
        home.put("~/.claude.json", stored(40.0, DAY, HOUR).to_string());
        home.hook(&bash("ls")).succeeds();
        assert!(!home.has("~/.claude/fable/state/.week"));
        home.prompt("p1", "go").succeeds();
        let estimate = home.at("~/.claude/fable/state/.week-estimate");
        eventually(|| estimate.metadata().is_ok_and(|file| file.len() > 0));
        line(&home).says(&format!("Fable week {used}"));
        assert_eq!(home.has("~/runs"), preset == "auto");
    }
}

#[test]
fn codexs_week_goes_the_same_way() {
    let home = Home::installed(&["--host", "codex"]);
    home.run(&["week"]).succeeds().says("no figure").says("Codex");
    home.run(&["preset", "auto"]).succeeds().says("saver while there is no figure");
    let week =
        json!({ "used_percent": 80.0, "window_minutes": 10080, "resets_at": now() + 3 * DAY });
    let rollout = "~/.codex/sessions/2026/rollout.jsonl";
    let line =
        json!({ "timestamp": seconds_ago(5), "payload": { "rate_limits": { "secondary": week } } });
    home.put(rollout, line.to_string() + "\n");
    home.run(&["week"]).succeeds().says("Codex week runs out").says("cheaper");
    let prompt = json!({ "hook_event_name": "UserPromptSubmit", "prompt": "go", "turn_id": "t", "transcript_path": home.at(rollout) });
    home.pipe(&["hook", "--host", "codex"], home.payload(&prompt).to_string())
        .says("auto is now strict")
        .says("Codex week runs out in");
}
