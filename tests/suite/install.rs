use serde_json::{Value, json};

use crate::support::{Home, finish};

const SETTINGS: &str = "~/.claude/settings.json";
const MEMORY: &str = "~/.claude/CLAUDE.md";

fn gate(home: &Home) -> Value {
    home.json(SETTINGS)["hooks"]["PreToolUse"].as_array().unwrap().last().unwrap().clone()
}

#[test]
fn a_fresh_install_is_healthy_idempotent_and_leaves_no_trace() {
    let home = Home::new();
    let before = home.tree("~/");
    home.run(&["install", "--dry-run"]).succeeds().says("+@fable/active.md").says("PreToolUse");
    assert_eq!(home.tree("~/"), before);
    let home = home.install(&[]);
    assert_eq!(
        gate(&home)["hooks"],
        json!([{ "type": "command", "command": home.binary, "args": ["hook"], "timeout": 15 }])
    );
    assert_eq!(home.read(MEMORY), "@fable/active.md\n");
    assert!(home.read("~/.claude/agents/executor.md").contains("model: opus"));
    assert!(home.read("~/.claude/fable/active.md").split_whitespace().count() < 500);
    let installed = home.tree("~/");
    home.run(&["install"]).succeeds().says("already installed");
    home.run(&["status"]).succeeds().omits("[--]");
    home.run(&["uninstall", "--dry-run"]).succeeds();
    assert_eq!(home.tree("~/"), installed);
    home.run(&["uninstall"]).succeeds();
    assert_eq!(home.tree("~/"), before);
    home.run(&["uninstall"]).succeeds().says("not installed");
}

/// Settings in many styles, from a seed.
fn styled_settings(random: &mut fastrand::Rng) -> String {
    let members = [
        r#""n":~1.50"#, r#""é":~"\u00e9\/""#, r#""env":~{<"A":~"b">}"#, r#""statusLine":~{<"type":~"command",|"command":~"echo \u0027x\u0027">}"#,
        random.choice([r#""hooks":~{~}"#, r#""hooks":~{<"PreToolUse":~[~]>}"#, r#""hooks":~{<"PreToolUse":~[<{<"matcher":~"Bash",|"hooks":~[<{"type":"command","command":"mine"}>]>}>]>}"#]).unwrap(),
    ];
    let mut chosen: Vec<&str> = members.into_iter().filter(|_| random.bool()).collect();
    random.shuffle(&mut chosen);
    let gap = random.choice(["", " ", "\n  ", "\r\n\t", "\n    "]).unwrap();
    let text = format!("{{<{}>}}", chosen.join(",|"))
        .replace(['<', '|', '>'], gap)
        .replace('~', random.choice(["", " "]).unwrap());
    [
        random.choice(["", "\u{FEFF}"]).unwrap(),
        &text,
        random.choice(["", "\n", "\r\n\r\n"]).unwrap(),
    ]
    .concat()
}

#[test]
fn any_style_of_file_comes_back_byte_for_byte_with_later_edits_kept() {
    let memories = [
        "",
        "\u{FEFF}",
        "# Mine",
        "# 내 규칙\r\n\r\n- a\r\n",
        "\u{FEFF}```\n@fable/active.md\n",
        "a\n\n\n",
    ];
    for seed in 0..60 {
        let (home, mut random) = (Home::new(), fastrand::Rng::with_seed(seed));
        let (settings, memory) = (styled_settings(&mut random), random.choice(memories).unwrap());
        home.put(SETTINGS, &settings);
        home.put(MEMORY, memory);
        home.chmod(SETTINGS, 0o640);
        let home = home.install(&["--statusline"]);
        home.run(&["status"]).succeeds();
        let installed = home.read(SETTINGS);
        assert_eq!(installed.starts_with('\u{FEFF}'), settings.starts_with('\u{FEFF}'));
        assert!(
            !settings.contains("\r\n\t")
                || !installed.trim_end().replace("\r\n", "").contains('\n'),
            "{installed:?}"
        );
        let edit =
            |text: &str| if seed % 2 == 0 { text.replace("1.50", "2.50") } else { text.to_owned() };
        home.put(SETTINGS, edit(&installed));
        home.run(&["uninstall"]).succeeds();
        assert_eq!(
            (home.read(SETTINGS), home.read(MEMORY), home.mode(SETTINGS)),
            (edit(&settings), memory.to_owned(), 0o640),
            "seed {seed}"
        );
    }
}

#[test]
fn blank_files_are_ordinary() {
    for blank in ["", "\n", "\u{FEFF} \r\n"] {
        let home = Home::new();
        home.put(SETTINGS, blank);
        let home = home.install(&["--statusline"]);
        home.run(&["uninstall"]).succeeds();
        assert_eq!(home.read(SETTINGS), blank);
    }
}

#[test]
fn what_the_user_adds_in_between_survives() {
    let home = Home::installed(&[]);
    let mine = json!({ "matcher": "Read", "hooks": [{ "type": "command", "command": "mine" }] });
    let mut settings = home.json(SETTINGS);
    settings["model"] = json!("fable");
    settings["hooks"]["PreToolUse"].as_array_mut().unwrap().push(mine.clone());
    settings["hooks"]["SessionStart"][0]["hooks"]
        .as_array_mut()
        .unwrap()
        .push(mine["hooks"][0].clone());
    home.put(SETTINGS, format!("{settings:#}"));
    home.put(MEMORY, format!("above\n{}below\n", home.read(MEMORY)));
    home.run(&["uninstall"]).succeeds();
    assert_eq!(
        home.json(SETTINGS),
        json!({ "model": "fable", "hooks": { "PreToolUse": [mine], "SessionStart": [{ "hooks": mine["hooks"] }] } })
    );
    assert_eq!(home.read(MEMORY), "above\nbelow\n");
}

#[test]
fn symlinked_files_stay_symlinks_and_still_work() {
    let home = Home::new();
    home.put("~/dotfiles/settings.json", "{}");
    home.put("~/dotfiles/CLAUDE.md", "mine\n");
    home.put("~/dotfiles/agents/other.md", "");
    ["settings.json", "CLAUDE.md", "agents"]
        .iter()
        .for_each(|name| home.link(&format!("~/.claude/{name}"), format!("../dotfiles/{name}")));
    let before = home.tree("~/");
    let home = home.install(&[]);
    assert_eq!(home.read("~/dotfiles/CLAUDE.md"), "mine\n@~/.claude/fable/active.md\n");
    assert_eq!(home.read("~/.claude/fable/backups/CLAUDE.md.original"), "mine\n");
    home.run(&["status"]).succeeds();
    home.run(&["uninstall"]).succeeds();
    assert_eq!(home.tree("~/"), before);
}

#[test]
fn a_file_that_cannot_be_parsed_or_written_changes_nothing() {
    let cases: [(&str, &[u8], &str); 7] = [
        (SETTINGS, b"{\n  \"a\": 1,\n}", "trailing comma at line 3"),
        (SETTINGS, b"{\n  // note\n}", "line 2 column 3 (JSON has no comments)"),
        (SETTINGS, b"[]", "expected a JSON object"),
        (SETTINGS, b"{\n\"hooks\": []}", "line 2: \"hooks\" must be an object"),
        (SETTINGS, b"\xFF\xFE{\0}\0", "UTF-16"),
        (MEMORY, b"ok\n\xB0\xA1", "line 2 is not valid UTF-8"),
        (MEMORY, b"locked", "read-only"),
    ];
    for (name, bytes, cause) in cases {
        let home = Home::new();
        home.put(name, bytes);
        home.chmod(name, if bytes == b"locked" { 0o444 } else { 0o644 });
        let before = home.tree("~/");
        home.run(&["install"]).fails().says(cause).says(&name[2..]).says("nothing was changed");
        assert_eq!(home.tree("~/"), before);
    }
}

#[test]
fn the_users_own_and_edited_files_are_kept_and_the_rest_upgraded() {
    let home = Home::new();
    home.put("~/.claude/agents/executor.md", "mine");
    let home = home.install(&[]);
    home.put("~/.claude/fable/fable.md", "edited");
    // As if an older release had shipped an empty runner.
    home.put("~/.claude/fable/agents/runner.md", "");
    let mut record = home.json("~/.claude/fable/install.json");
    record["files"]["fable/agents/runner.md"] = record["files"]["fable/empty.md"].clone();
    home.put("~/.claude/fable/install.json", record.to_string());
    home.run(&["install"])
        .succeeds()
        .says("Kept your")
        .says("agents/executor.md")
        .says("fable/fable.md");
    assert!(home.read("~/.claude/agents/runner.md").contains("haiku"));
    home.run(&["uninstall"]).succeeds().says("you have edited");
    assert_eq!(
        [home.read("~/.claude/agents/executor.md"), home.read("~/.claude/fable/fable.md")],
        ["mine", "edited"]
    );
    assert!(!home.has("~/.claude/agents/runner.md"));
}

#[test]
fn a_reinstall_repoints_the_hook_and_adds_missing_events() {
    let mut home = Home::new();
    home.put(SETTINGS, json!({ "hooks": { "PreToolUse": [{ "matcher": "Write", "hooks": [{ "type": "command", "command": "/old/fable", "args": ["hook"] }] }] } }).to_string());
    home.run(&["install", "--portable"]).fails().says("inside your home folder");
    home.use_binary_at("~/내 $bin/fable");
    let home = home.install(&["--portable"]);
    assert_eq!(home.json(SETTINGS)["hooks"]["PreToolUse"].as_array().unwrap().len(), 1);
    assert_eq!(gate(&home)["hooks"][0]["command"], "\"$HOME/내 \\$bin/fable\" hook");
    assert!(home.json(SETTINGS)["hooks"]["UserPromptSubmit"].is_array());
    home.run(&["status"]).succeeds();
}

#[test]
fn the_config_dir_variable_moves_everything() {
    let mut home = Home::new();
    home.set("CLAUDE_CONFIG_DIR", home.at("~/설정 폴더"));
    let home = home.install(&[]);
    home.run(&["status"]).succeeds();
    home.bash("echo 1 > a.py").denies("shell-write");
    assert!(!home.has("~/.claude"));
}

#[test]
fn the_plugin_route_touches_neither_file_and_having_both_is_flagged() {
    let home = Home::new();
    home.put(SETTINGS, "{ broken");
    let before = home.tree("~/");
    let home = home.install(&["--plugin"]);
    assert!(home.read(SETTINGS) == "{ broken" && !home.has(MEMORY));
    home.run(&["status"]).succeeds().says("fable:executor");
    home.run(&["uninstall"]).succeeds();
    assert_eq!(home.tree("~/"), before);
    let home = Home::installed(&[]).install(&["--plugin"]);
    home.run(&["status"]).fails().says("both");
}

#[test]
fn a_later_install_keeps_earlier_choices_and_a_package_managers_link() {
    let home = Home::installed(&["--plugin"]).install(&["--specialists"]).install(&[]);
    assert!(home.has("~/.claude/skills/fable/agents/debugger.md") && !home.has(SETTINGS));
    let mut home = Home::new();
    home.use_binary_at("~/cellar/1.0/fable");
    home.link("~/bin/fable", &home.binary);
    home.binary = home.at("~/bin/fable");
    let home = home.install(&["--portable"]).install(&[]);
    assert_eq!(gate(&home)["hooks"][0]["command"], "\"$HOME/bin/fable\" hook");
}

#[test]
fn installs_at_once_give_one_install() {
    let home = Home::new();
    home.put(SETTINGS, "{\"a\": 1}");
    let before = home.tree("~/");
    let racing: Vec<_> = (0..8).map(|_| home.start(&["install"], "")).collect();
    racing.into_iter().for_each(|child| drop(finish(child).succeeds()));
    assert_eq!(home.read(MEMORY), "@fable/active.md\n");
    assert_eq!(home.json(SETTINGS)["hooks"]["PreToolUse"].as_array().unwrap().len(), 1);
    home.run(&["uninstall"]).succeeds();
    assert_eq!(home.tree("~/"), before);
}

#[test]
fn links_from_a_synced_agents_folder_name_no_home() {
    let home = Home::new();
    home.link("~/dotfiles/agents/mine.md", "/unmounted/mine.md");
    home.link("~/.claude/agents", home.at("~/dotfiles/agents"));
    let home = home.install(&[]);
    home.run(&["status"]).succeeds();
    let link = std::fs::read_link(home.at("~/dotfiles/agents/runner.md")).unwrap();
    assert_eq!(link.to_str(), Some("../../.claude/fable/agents/runner.md"));
}

#[test]
fn an_uninstall_is_whole_after_a_link_became_a_copy_and_stays_so() {
    let home = Home::new();
    home.put("~/dotfiles/CLAUDE.md", "mine\n");
    home.link("~/.claude/CLAUDE.md", home.at("~/dotfiles/CLAUDE.md"));
    let home = home.install(&[]);
    let copy = home.read("~/.claude/CLAUDE.md");
    home.remove("~/.claude/CLAUDE.md");
    home.put("~/.claude/CLAUDE.md", copy);
    home.run(&["uninstall"]).succeeds();
    home.prompt("p2", "still open").passes();
    assert_eq!(home.read("~/.claude/CLAUDE.md"), "mine\n");
    assert!(!home.has("~/.claude/fable"));
}

#[test]
fn portable_lapses_once_the_binary_has_left_the_home_folder() {
    let mut home = Home::new();
    let outside = home.binary.clone();
    home.use_binary_at("~/bin/fable");
    let mut home = home.install(&["--portable"]);
    home.binary = outside;
    home.run(&["install"]).succeeds();
    assert!(!home.read("~/.claude/settings.json").contains("$HOME"));
}

#[test]
fn a_users_dangling_link_is_still_theirs() {
    let home = Home::new();
    home.link("~/.claude/agents/executor.md", "/unmounted/fable/agents/executor.md");
    let before = home.tree("~/");
    home.run(&["install"]).succeeds().says("Kept your ~/.claude/agents/executor.md");
    home.run(&["uninstall"]).succeeds();
    assert_eq!(home.tree("~/"), before);
}
