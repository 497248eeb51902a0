use serde_json::json;

use crate::support::{Home, bash, by, merged, write};

#[test]
fn the_project_file_is_found_above_and_wins() {
    let home = Home::configured("[gate]\nlimit = 5\nextensions = [\".TF\", \"yaml.j2\"]");
    home.put(".claude/fable.toml", "[gate]\nlimit = 0\nexempt = [\"scripts/\", \"*_gen.go\"]");
    home.hook(&merged(write("main.tf"), &json!({ "cwd": home.at("deep/down") }))).denies("budget");
    home.write("a.yaml.j2").denies("budget");
    for exempt in ["a.j2", "scripts/a/b.py", "src/x_gen.go", ".claude/worktrees/w/scripts/c.py"] {
        home.write(exempt).passes();
    }
    let values = &home.run(&["config", "--json"]).succeeds().json()["values"];
    assert_eq!(
        values["gate.limit"],
        json!({ "value": 0, "source": home.at(".claude/fable.toml") })
    );
    assert_eq!(values["gate.mode"], json!({ "value": "enforce", "source": "default" }));
    home.run(&["config"]).succeeds().says("~/.claude/fable/config.toml");
}

#[test]
fn warn_mode_lets_it_through_and_tells_both() {
    let home = Home::configured("[gate]\nmode = \"warn\"");
    let reply = home.bash("echo 1 > a.py").succeeds().json();
    assert!(reply["systemMessage"].as_str().unwrap().contains("a.py"));
    assert!(
        reply["hookSpecificOutput"]["additionalContext"].as_str().unwrap().contains("executor")
    );
    assert_eq!(home.log()[0]["event"], "warn");
}

#[test]
fn shell_writes_can_spend_the_budget() {
    let home = Home::configured("[gate]\nshell_writes = \"budget\"");
    home.bash("touch x; echo 1 | tee a.py b.py c.py").denies("budget");
    home.bash("echo 1 > a.py").passes();
    home.bash("grep -rl x . | xargs sed -i s/a/b/").denies("shell-write");
    home.write("b.py").succeeds();
    home.bash("sed -i s/a/b/ c.py").denies("budget");
}

#[test]
fn free_scratch_is_exempt_until_code_is_copied_out_of_it() {
    let home = Home::configured("[gate]\nscratch = \"free\"\n[undo]\nenabled = false");
    home.bash("echo 1 > /tmp/probe.py").passes();
    home.bash("cp /tmp/probe.py src/app.py").denies("shell-write");
    home.bash("echo 1 > a.py").denies("shell-write");
}

#[test]
fn mistakes_are_reported_with_line_and_suggestion_while_the_gate_holds() {
    let home = Home::installed(&[]);
    let cases = [
        ("[gate]\n\nlimt = 3", "config.toml:3", "did you mean `limit`"),
        ("[gate]\nmode = \"wran\"", "config.toml:2", "did you mean `warn`"),
        ("[gaet]\nlimit = 3", "config.toml:1", "did you mean `gate`"),
        ("limit = 3", "config.toml:1", "belongs under [gate]"),
        ("[gate]\nlimit = \"3\"", "config.toml:2", "whole number"),
        ("[gate]\nlimit = -1", "config.toml:2", "whole number"),
        ("[gate]\nexempt = [\"[\"]", "config.toml:2", "not a glob"),
        ("[policy]\nruner = \"never\"", "config.toml:2", "did you mean `runner`"),
        ("[policy]\nrunner = \"nevr\"", "config.toml:2", "did you mean `never`"),
        ("[gate]\nmode = \"warn\"\nlimit = = 3", "config.toml:3", "skipped"),
    ];
    for (text, place, advice) in cases {
        home.put("~/.claude/fable/config.toml", text);
        home.run(&["config"]).fails().says(place).says(advice);
        home.run(&["status"]).fails().says(place).says(advice);
        home.run(&["policy"]).says(place);
        home.bash("echo 1 > a.py").denies("shell-write");
    }
}

#[test]
fn a_project_may_only_set_the_gate_and_tighten_policies() {
    let home = Home::configured("[policy]\nrunner = \"never\"");
    home.put(
        ".claude/fable.toml",
        "[policy]\nrunner = \"host\"\ndefault = \"auto_edit\"\n[undo]\nenabled = \
         false\n[roles.runner]\nmodel = \"x\"",
    );
    home.run(&["config"])
        .fails()
        .says("only tighten")
        .says("cannot set [undo]")
        .says("cannot set [roles]")
        .says("undo.enabled = true");
    home.hook(&by("runner", bash("make"))).denies("policy");
    assert_eq!(home.bash("make").verdict(), "ask");
}

#[test]
fn a_config_as_windows_saves_it_works() {
    let text = "[Gate]\r\nMode = \"Warn\"  \r\n";
    let utf16: Vec<u8> =
        "\u{FEFF}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    for bytes in [format!("\u{FEFF}{text}").into_bytes(), utf16] {
        let home = Home::on();
        home.put("~/.claude/fable/config.toml", bytes);
        home.bash("echo 1 > a.py").succeeds().says("warn mode");
    }
}

#[test]
fn the_shipped_config_shows_the_real_defaults() {
    let home = Home::installed(&[]);
    let values = || {
        home.run(&["config", "--json"]).succeeds().json()["values"]
            .as_object()
            .unwrap()
            .values()
            .map(|one| one["value"].clone())
            .collect::<Vec<_>>()
    };
    let defaults = values();
    let shipped = home.read("~/.claude/fable/config.toml");
    home.put(
        "~/.claude/fable/config.toml",
        shipped.split_once("\n\n").unwrap().1.replace("\n# ", "\n").trim_start_matches("# "),
    );
    assert_eq!(values(), defaults);
}

#[test]
fn a_nested_project_sets_its_own_gate_but_keeps_the_outer_policies() {
    let home = Home::on();
    home.put(".claude/fable.toml", "[gate]\nlimit = 0\n[policy]\ndefault = \"never\"");
    home.put("vendor/.claude/fable.toml", "[policy]\nrunner = \"auto\"");
    let inside = json!({ "cwd": home.at("vendor") });
    home.hook(&by("runner", merged(bash("make"), &inside))).denies("policy");
    home.put(".claude/fable.toml", "[gate]\nlimit = 0");
    home.hook(&merged(write("a.py"), &inside)).passes();
}

fn value(home: &Home, key: &str) -> serde_json::Value {
    home.run(&["config", "--json"]).json()["values"][key]["value"].clone()
}

#[test]
fn handover_follows_the_preset_but_not_in_the_agent() {
    for (text, expected) in [
        ("", json!(null)),
        ("gate.preset = 'saver'", json!(8)),
        ("gate.preset = 'strict'", json!(3)),
        ("gate = { preset = 'strict', handover = 'off' }", json!(null)),
        ("gate.handover = 5", json!(5)),
    ] {
        let home = Home::configured(text);
        assert_eq!(value(&home, "gate.handover"), expected, "{text}");
        home.put("~/.config/fable/config.toml", text);
        let agents = home.run(&["config", "--json", "--host", "agent"]).succeeds().json();
        assert_eq!(agents["values"]["gate.handover"]["value"], json!(null));
    }
}

const CAREFUL: &str =
    "[gate]\npreset = \"strict\"\n[undo]\nenabled = false\nmax_days = 90\nmax_mb = 9000\n";

fn assert_careful(home: &Home) {
    let keys = ["gate.preset", "gate.enabled", "undo.enabled", "undo.max_days", "undo.max_mb"];
    assert_eq!(json!(keys.map(|key| value(home, key))), json!(["strict", true, false, 90, 9000]));
}

#[test]
fn no_slip_in_a_file_that_was_sound_loses_a_setting() {
    let home = Home::configured(CAREFUL);
    home.prompt("p1", "go").succeeds();
    let slips = [
        ("\"strict\"", "strict"),
        ("\"strict\"", "\"strict"),
        ("strict", "strcit"),
        ("[undo]", "[undo"),
        ("[undo]", "undo]"),
        ("[undo]", "[udno]"),
        ("[undo]\n", ""),
        ("false", "flase"),
        ("false", "\"false\""),
        ("max_days", "maxdays"),
        ("90\n", "9 0\n"),
        ("9000", "9,000"),
        ("9000\n", "9000\n[undo]\n"),
    ];
    for (right, wrong) in slips {
        home.put("~/.claude/fable/config.toml", CAREFUL.replace(right, wrong));
        home.prompt("p1", "go").succeeds();
        home.run(&["config"]).fails();
        assert_careful(&home);
    }
}

#[test]
fn a_link_that_has_lost_its_file_loses_no_setting() {
    let home = Home::configured(CAREFUL);
    home.sh("cd ~/.claude/fable; mv config.toml ~/real; ln -s ~/real config.toml").succeeds();
    home.prompt("p1", "go").succeeds();
    home.sh("rm ~/real").succeeds();
    home.run(&["config"]).fails().says("a link to a file that is not there");
    assert_careful(&home);
}

#[test]
fn a_file_that_was_never_sound_gives_what_can_be_read() {
    assert_careful(&Home::configured(&format!("{CAREFUL}[policy]\nrunner = never")));
    assert_careful(&Home::configured(&format!("[policy]\nrunner = \"never\n{CAREFUL}")));
    for (right, wrong) in
        [("[undo]", "[undo"), ("[undo]", "[Udno]"), ("false", "'false'"), ("enabled", "enable")]
    {
        let home = Home::configured(&"[undo]\nenabled = false".replace(right, wrong));
        assert_eq!(value(&home, "undo.enabled"), false, "{wrong}");
    }
    let below_a_broken_heading = Home::configured("[undo]\nmax_days = 90\ngate]\nenabled = false");
    assert_eq!(value(&below_a_broken_heading, "undo.enabled"), true);
}

#[test]
fn undo_prunes_nothing_while_its_limits_cannot_be_read() {
    for text in ["[undo]\nmax_days = '90'", "[udno]\nmax_days = 90", "[undo]\nmax_days = 9 0"] {
        let home = Home::configured(text);
        for key in ["undo.max_days", "undo.max_mb"] {
            assert_eq!(value(&home, key), 999_999, "{text}");
        }
    }
    assert_eq!(value(&Home::configured("[gate]\nlimt = 1"), "undo.max_days"), 14);
}

#[test]
fn what_the_user_took_out_does_not_come_back_with_a_later_slip() {
    let home = Home::configured(CAREFUL);
    for text in [CAREFUL, "# nothing\n", "[gate]\nlimt = 1"] {
        home.put("~/.claude/fable/config.toml", text);
        home.prompt("p1", "go").succeeds();
    }
    assert_eq!(value(&home, "gate.preset"), "classic");
}

#[test]
fn set_and_unset_keep_every_comment_and_line_ending() {
    let file = "~/.claude/fable/config.toml";
    let mine = "\u{FEFF}# mine\r\n[Gate]\r\n# why\r\nLimit = 1 # few\r\nlimt = 2\r\n";
    let home = Home::configured(mine);
    home.run(&["config", "set", "gate.limit", "4"]).succeeds().says("gate.limit = 4");
    home.run(&["config", "unset", "gate.limt"]).succeeds().says("no longer");
    assert_eq!(home.read(file), "\u{FEFF}# mine\r\n[Gate]\r\n# why\r\nLimit = 4 # few\r\n");
    home.run(&["config", "unset", "undo.enabled"]).succeeds().says("was not set");
    home.run(&["config", "unset", "gate.limit"]).succeeds();
    assert_eq!(home.read(file), "\u{FEFF}# mine\r\n[Gate]\r\n# why\r\n");
}

#[test]
fn set_takes_values_as_people_type_them() {
    let home = Home::installed(&[]);
    let price = "{input=1, output=2, cache_read=0.1, cache_write_5m=1, cache_write_1h=2}";
    for (words, expected) in [
        (&["gate.mode", "warn"][..], json!("warn")),
        (&["gate.lines", "40"], json!(40)),
        (&["gate.lines", "off"], json!(null)),
        (&["undo.enabled", "false"], json!(false)),
        (&["undo.enabled", "On"], json!(true)),
        (&["gate.extensions", ".tf,proto"], json!(["tf", "proto"])),
        (&["gate.exempt", "*.{a,b}"], json!(["*.{a,b}"])),
        (&["gate.exempt", "내 폴더/", "it's \"b\""], json!(["내 폴더/", "it's \"b\""])),
        (&["gate.exempt", "[]"], json!([])),
        (&["policy.runner", "never"], json!("never")),
    ] {
        home.run(&[&["config", "set"], words].concat()).succeeds();
        assert_eq!(value(&home, words[0]), expected);
    }
    home.run(&["config", "set", "prices.gpt-9.1", price]).succeeds();
    assert_eq!(value(&home, "prices.gpt-9.1")["output"], 2.0);
    home.run(&["config", "set", "agent.max_cost", "5"]).succeeds().says("~/.config/fable");
    home.run(&["config", "--host", "agent"]).succeeds().says("agent.max_cost = 5");
    home.run(&["config", "set", "gate.limit", "0", "--project"]).succeeds();
    assert_eq!(home.read(".claude/fable.toml"), "[gate]\nlimit = 0\n");
    home.run(&["config", "set", "gate.limit", "9"]).succeeds().says("fable.toml overrides it");
}

#[test]
fn set_refuses_a_mistake_and_any_agent() {
    let home = Home::installed(&[]);
    let before = home.tree("~/");
    for (words, advice) in [
        (&["gate.limt", "3"][..], "did you mean `limit`"),
        (&["gate.limit", "-1"], "whole number"),
        (&["gate.mode", "wran"], "did you mean `warn`"),
        (&["gate.exempt", "a["], "not a glob"),
        (&["limit", "3"], "gate.limit"),
        (&["undo.enabled", "false", "--project"], "cannot set [undo]"),
        (&["roles.runner.model", "x"], "fable roles set"),
    ] {
        home.run(&[&["config", "set"], words].concat()).fails().says(advice);
    }
    assert_eq!(home.tree("~/"), before);
    home.bash("fable config set gate.limit 9").denies("protection");
    home.bash("fable config --host claude unset policy.main").denies("protection");
    home.bash("fable config --json").passes();
}
