//! Agent files as people write them, and models whose names say nothing.

use serde_json::{Value, json};

use crate::support::{Home, by, merged, tool, write};

fn listed(home: &Home, front: &str) -> Value {
    home.put("~/.claude/agents/mine.md", format!("---\nname: mine\n{front}\n---\nWork.\n"));
    let roles = home.run(&["roles", "--json"]).succeeds().json();
    roles.as_array().unwrap().iter().find(|role| role["role"] == "mine").unwrap().clone()
}

fn delegate(agent: &str) -> Value {
    tool("Agent", json!({ "subagent_type": agent, "prompt": "go" }))
}

#[test]
fn a_pinned_model_is_read_and_set_in_any_form() {
    let home = Home::installed(&[]);
    for front in [
        "model: haiku # cheap",
        "model:\n  haiku",
        "\"model\": 'haiku'",
        "model: >2-\n  haiku",
        "model: !!str haiku",
        "cheap: &m haiku\nmodel: *m",
        "description: Use it when: asked\r\nmodel: haiku\r",
        "description: a: b\nuser: \"hi\" there\n'model':\n  haiku",
        "description: |\n  model: opus\nhooks:\n  model: [opus]\nmodel: haiku",
    ] {
        assert_eq!(listed(&home, front)["model"], "haiku", "{front}");
        home.hook(&delegate("mine")).passes();
        home.run(&["roles", "set", "mine", "--model", "sonnet"]).succeeds();
        home.run(&["roles"]).says("sonnet");
        assert_eq!(home.read("~/.claude/agents/mine.md").contains("haiku"), front.contains("&m"));
    }
    for front in ["model:", "model: ~", "model: Inherit", "# model: haiku"] {
        assert_eq!(listed(&home, front)["model"], "inherit", "{front}");
    }
}

#[test]
fn tools_are_read_in_any_form() {
    let home = Home::installed(&[]);
    for (front, tools, verdict) in [
        ("tools:\n  - Read\n  # and to fix\n  - Edit", "Read, Edit", "pass"),
        ("tools: [Read,\n  'Write']", "Read, Write", "pass"),
        ("tools: Read, Bash(git diff, log) # no Edit", "Read, Bash(git diff, log)", "deny"),
        ("tools: *", "*", "pass"),
        ("tools:", "all", "pass"),
        ("disallowedTools:\n- Edit\n- Write", "all but Edit, Write", "deny"),
    ] {
        assert_eq!(listed(&home, front)["tools"], tools);
        let written = home.hook(&by("mine", crate::support::bash("echo 1 > a.py")));
        assert_eq!(written.verdict(), verdict, "{front}");
    }
}

#[test]
fn a_mistyped_model_is_refused_or_named() {
    let home = Home::installed(&[]);
    let set = |model| home.run(&["roles", "set", "executor", "--model", model]);
    set("sonet").fails().says("did you mean `sonnet`");
    set("Opsu[1m]").fails().says("did you mean `opus`");
    assert!(home.read("~/.claude/agents/executor.md").contains("model: opus\n"));
    for doubtful in ["claude-sonet-5", "sonnet-five", "my-deployment"] {
        set(doubtful).succeeds().says("check its spelling");
    }
    for right in ["sonnet", "opus[1m]", "us.anthropic.claude-opus-5-6"] {
        set(right).succeeds().omits("spelling");
    }
}

#[test]
fn the_clients_settings_say_what_a_nameless_model_is() {
    let profile = "arn:aws:bedrock:us-east-2:123456789012:application-inference-profile/abc123";
    let on_profile = |call| merged(call, &json!({ "model": format!("{profile}[1m]") }));
    let is_moved = |home: &Home| {
        home.hook(&on_profile(delegate("general-purpose"))).succeeds().stdout.contains("opus")
    };
    let mut home = Home::on();
    assert!(!is_moved(&home));
    for settings in [
        json!({ "env": { "ANTHROPIC_DEFAULT_FABLE_MODEL": profile } }),
        json!({ "modelOverrides": { "claude-fable-5-2": profile } }),
    ] {
        home.put("~/.claude/settings.json", settings.to_string());
        assert!(is_moved(&home), "{settings}");
    }
    home.set("ANTHROPIC_DEFAULT_HAIKU_MODEL", profile);
    assert!(!is_moved(&home));
    for name in ["a.py", "b.py", "c.py"] {
        home.hook(&on_profile(write(name))).succeeds();
    }
}
