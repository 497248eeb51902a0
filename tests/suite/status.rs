use crate::support::Home;

fn set(home: &Home, member: &str) {
    home.put(
        "~/.claude/settings.json",
        home.read("~/.claude/settings.json").replacen('{', &format!("{{{member},"), 1),
    );
}

#[test]
fn each_fault_is_named_with_its_fix() {
    type Fault = fn(&Home);
    let faults: [(Fault, &str); 19] = [
        (|home| home.put("~/.claude/CLAUDE.md", "<!--\n@fable/active.md\n-->"), "does not import"),
        (|home| home.put("~/.claude/fable/state", ""), "edits cannot be counted"),
        (|home| home.chmod("~/.claude/fable", 0o555), "edits cannot be counted"),
        (|home| home.set_on_hook("PreToolUse", "async", true.into()), "\"async\""),
        (|home| home.set_on_hook("PreToolUse", "timeout", "15".into()), "malformed"),
        (
            |home| home.set_on_hook("UserPromptSubmit", "command", "/no/fable".into()),
            "/no/fable is missing",
        ),
        (
            |home| home.remove("~/.claude/fable/agents/runner.md"),
            "agents/runner.md is a dangling link",
        ),
        (|home| home.remove("~/.claude/fable/fable.md"), "active.md is a dangling link"),
        (|home| home.put("~/.claude/.fable-state", "off"), "run `fable off`"),
        (|home| home.put("~/.claude/CLAUDE.md", "```\n@fable/active.md\n```"), "does not import"),
        (|home| home.put("~/.claude/settings.json", "{\n,}"), "line 2"),
        (|home| home.put("~/.claude/settings.json", "{}"), "does not register"),
        (|home| set(home, "\"disableAllHooks\": true"), "disableAllHooks"),
        (
            |home| home.put(".claude/settings.local.json", "{\"disableAllHooks\": true}"),
            "settings.local.json",
        ),
        (
            |home| home.put(".claude/agents/x.md", "---\nname: executor\n---\n"),
            "executor is shadowed",
        ),
        (|home| home.put("~/.claude/agents/runner.md", "\n---\nname: runner\n---\n"), "line 1"),
        (|home| home.remove("~/bin/fable"), "is missing"),
        (|home| home.chmod("~/bin/fable", 0o644), "not executable"),
        (|home| home.link("~/bin/fable", "/usr/bin/true"), "did not deny"),
    ];
    for (fault, finding) in faults {
        let mut home = Home::new();
        let original = home.binary.clone();
        home.use_binary_at("~/bin/fable");
        let mut home = home.install(&[]);
        home.binary = original;
        fault(&home);
        home.run(&["status"]).fails().says("[--]").says(finding).says("fix: ");
        assert_eq!(home.run(&["status", "--json"]).fails().json()["healthy"], false);
        home.chmod("~/.claude/fable", 0o755);
    }
}

#[test]
fn notes_do_not_make_it_unhealthy() {
    let home = Home::installed(&[]);
    set(&home, "\"model\": \"sonnet\"");
    home.pipe(&["hook"], "garbage").fails_open("hook");
    home.run(&["status"]).succeeds().says("no cheaper").says("1 fail-open");
    for (model, note) in [("opsu", "check its spelling"), ("fable", "no delegate is moved")] {
        home.put(
            "~/.claude/agents/executor.md",
            format!("---\nname: executor\nmodel: {model}\n---\n"),
        );
        home.run(&["status"]).succeeds().says(note);
    }
    home.run(&["off"]).succeeds();
    let status = home.run(&["status", "--json"]).succeeds().json();
    assert!(status["on"] == false && status["hosts"][0]["checks"][0]["layer"] == "declaration");
}

#[test]
fn before_an_install_it_says_what_to_run() {
    Home::new().run(&["status"]).fails().says("fable is off").says("fable install");
}

fn whole_status(home: &Home, host: &str) -> String {
    home.run(&["status", "--host", host]).stdout.replace(home.path.to_str().unwrap(), "~")
}

/// With neither client on it, so that the machine's own cannot show.
fn with_bare_path(mut home: Home) -> Home {
    home.set("PATH", home.at("~/bin"));
    home
}

#[test]
fn status_as_a_whole() {
    insta::assert_snapshot!("not_installed", whole_status(&with_bare_path(Home::new()), "claude"));
    let home = with_bare_path(Home::installed(&[]));
    insta::assert_snapshot!("healthy", whole_status(&home, "claude"));
    set(&home, "\"disableAllHooks\": true, \"model\": \"sonnet\"");
    home.remove("~/.claude/fable/agents/runner.md");
    home.put("~/.claude/fable/config.toml", "[gate]\nlimt = 3\nmode = 'warn'");
    insta::assert_snapshot!("broken", whole_status(&home, "claude"));
    let home = with_bare_path(Home::installed(&["--host", "codex"]));
    insta::assert_snapshot!("codex_without_its_client", whole_status(&home, "codex"));
}
