//! Moving over from the original Python set-up.

use crate::support::Home;

const SCRIPT: &str = "~/.claude/fable/hooks/orchestration-gate.py";

fn python_set_up(neighbour: &str) -> Home {
    let home = Home::on();
    let settings = format!(
        "{{\n \"model\": \"a\",\n \"hooks\": {{\"PreToolUse\": [\n  {{\"matcher\": \
         \"Write|Bash\", \"hooks\": [{{\"type\": \"command\", \"command\": \"python3 \
         {SCRIPT}\"}}{neighbour}]}}\n ]}}\n}}\n"
    );
    home.put("~/.claude/settings.json", settings);
    home.put("~/.claude/CLAUDE.md", "@~/.claude/fable/active.md\n");
    for (name, text) in [
        ("fable.md", "내 지침"),
        ("empty.md", ""),
        ("agents/executor.md", "---\nname: executor\nmodel: opus\n---\n"),
    ] {
        home.put(&format!("~/.claude/fable/{name}"), text);
    }
    home.put(SCRIPT, "# the gate");
    home.put(
        "~/.claude/fable/state/s1.json",
        serde_json::json!({ "prompt_id": "p1", "files": [home.at("a.py"), home.at("b.py")] })
            .to_string(),
    );
    home.link("~/.claude/fable/active.md", home.at("~/.claude/fable/fable.md"));
    home.link("~/.claude/agents/executor.md", "../fable/agents/executor.md");
    home
}

#[test]
fn its_hook_is_replaced_and_all_else_kept_until_uninstall_brings_it_back() {
    for neighbour in ["", ", {\"type\": \"command\", \"command\": \"mine\"}"] {
        let home = python_set_up(neighbour);
        let before = home.tree("~/");
        home.run(&["install"]).succeeds().says("Python gate");
        assert!(!home.read("~/.claude/settings.json").contains("orchestration"));
        assert_eq!(
            [home.read("~/.claude/CLAUDE.md"), home.read("~/.claude/fable/active.md")],
            ["@~/.claude/fable/active.md\n", "내 지침"]
        );
        home.run(&["status"]).succeeds().says("fable is on");
        home.run(&["uninstall"]).succeeds();
        assert_eq!(home.tree("~/"), before);
        let settings = home.json("~/.claude/settings.json");
        let home = home.install(&[]);
        home.put(
            "~/.claude/settings.json",
            home.read("~/.claude/settings.json").replace("\"a\"", "\"b\""),
        );
        home.run(&["uninstall"]).succeeds();
        assert_eq!(
            home.json("~/.claude/settings.json"),
            crate::support::merged(settings, &serde_json::json!({ "model": "b" }))
        );
    }
}

#[test]
fn its_state_carries_the_turn_on() {
    let home = python_set_up("").install(&[]);
    home.write("a.py").passes();
    home.write("c.py").denies("budget");
}

#[test]
fn a_hook_whose_script_is_gone_is_not_brought_back() {
    let home = python_set_up("").install(&[]);
    home.remove(SCRIPT);
    home.run(&["uninstall"]).succeeds().says("is gone");
    assert_eq!(home.json("~/.claude/settings.json"), serde_json::json!({ "model": "a" }));
    let home = registered_as("cd /gone && python3 orchestration-gate.py").install(&[]);
    home.run(&["uninstall"]).succeeds().says("cd /gone");
    assert!(!home.read("~/.claude/settings.json").contains("orchestration"));
}

fn registered_as(command: &str) -> Home {
    let home = python_set_up("");
    home.set_on_hook("PreToolUse", "command", command.into());
    home
}

#[test]
fn its_hook_goes_and_comes_back_however_it_is_spelt() {
    for command in [
        format!("bash -c \"python3 {SCRIPT}\""),
        format!("python3 {SCRIPT}; exit $?"),
        "cd ~/.claude/fable/hooks && python3 orchestration-gate.py".to_owned(),
        "python3 ${CLAUDE_CONFIG_DIR:-~/.claude}/fable/hooks/orchestration-gate.py 2>&1".to_owned(),
    ] {
        let home = registered_as(&command);
        let before = home.tree("~/");
        home.run(&["install"]).succeeds().says("Replaced the Python gate");
        home.run(&["uninstall"]).succeeds();
        assert_eq!(home.tree("~/"), before, "{command}");
    }
}

#[test]
fn a_hook_that_runs_something_else_stays() {
    for command in [
        format!("python3 {SCRIPT} && ~/audit.sh"),
        format!("python3 {SCRIPT}; ~/audit.sh"),
        "~/my-orchestration-gate.py".to_owned(),
    ] {
        let home = registered_as(&command).install(&[]);
        assert!(home.read("~/.claude/settings.json").contains(&command), "{command}");
    }
}

#[test]
fn files_adopted_by_hand_stay_for_the_old_gate() {
    for deleted in [
        &["fable.md", "agents/executor.md"][..],
        &["fable.md", "empty.md", "active.md", "agents/executor.md", "../agents/executor.md"],
    ] {
        let home = python_set_up("").install(&[]);
        deleted.iter().for_each(|name| home.remove(&format!("~/.claude/fable/{name}")));
        let home = home.install(&[]);
        home.run(&["uninstall"]).succeeds().says("Restored the Python gate").says("now uses");
        for name in ["fable/active.md", "fable/empty.md", "agents/executor.md"] {
            assert!(home.at(&format!("~/.claude/{name}")).is_file(), "{name}");
        }
        assert!(!home.has("~/.claude/agents/runner.md"));
    }
}

#[test]
fn the_old_gates_other_roles_stay_too() {
    let home = python_set_up("");
    home.put("~/.claude/fable/agents/runner.md", "---\nname: runner\nmodel: haiku\n---\n");
    home.link("~/.claude/agents/runner.md", "../fable/agents/runner.md");
    let home = home.install(&[]);
    home.remove("~/.claude/fable/agents/runner.md");
    let home = home.install(&[]);
    home.run(&["uninstall"]).succeeds();
    assert!(home.at("~/.claude/agents/runner.md").is_file());
}
