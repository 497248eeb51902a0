use serde_json::{Value, json};

use crate::support::{Home, by, code, tool, write_lines};

fn gate(home: &Home, host: &str) -> Value {
    let values = &home.run(&["config", "--json", "--host", host]).succeeds().json()["values"];
    let keys = ["limit", "lines", "steps", "scratch", "generated", "delegates", "cold_tokens"];
    keys.iter().map(|key| values[format!("gate.{key}")]["value"].clone()).collect()
}

#[test]
fn a_preset_is_set_for_every_client_and_single_keys_override_it() {
    let home = Home::installed(&[]).install(&["--host", "codex"]);
    assert_eq!(gate(&home, "claude"), json!([2, null, 15, "code", "code", null, null]));
    home.run(&["preset"])
        .succeeds()
        .says("In force for Claude Code: classic")
        .says("gate.cold_tokens");
    home.run(&["preset", "Saver"]).succeeds().says("Claude Code").says("Codex");
    assert_eq!(gate(&home, "codex"), json!([2, 80, null, "free", "free", 8, 100_000]));
    home.run(&["preset", "strict"]).succeeds();
    assert_eq!(gate(&home, "claude"), json!([0, null, null, "free", "free", 8, 100_000]));
    home.put(".claude/fable.toml", "[gate]\nlimit = 1\ndelegates = \"off\"\nsteps = 0");
    assert_eq!(gate(&home, "claude"), json!([1, null, null, "free", "free", null, 100_000]));
    home.run(&["preset", "saver"]).succeeds().says("fable.toml overrides it with gate.limit = 1");
    home.run(&["config"]).succeeds().says("preset saver");
    home.run(&["preset", "savor"]).fails().says("saver");
    home.bash("fable preset classic").denies("protection");
    home.bash("fable preset").passes();
}

#[test]
fn the_model_hears_the_limits_before_it_starts_and_when_they_change() {
    let home = Home::installed(&[]);
    let start = || home.hook(&json!({ "hook_event_name": "SessionStart", "source": "compact" }));
    start().passes();
    home.run(&["preset", "saver"]).succeeds();
    home.prompt("p1", "go").says("2 code files and 80 new lines").says("8 agents");
    home.prompt("p2", "go").passes();
    start().says("80 new lines");
    let resumed =
        json!({ "hook_event_name": "SessionStart", "source": "resume", "session_id": "swept" });
    home.hook(&resumed).says("80 new lines");
    home.hook(&resumed).passes();
    home.put(".claude/fable.toml", "[gate]\nlimit = 0");
    home.batch(&[]).says("edit no code files");
    home.remove(".claude/fable.toml");
    home.run(&["preset", "classic"]).succeeds();
    home.prompt("p3", "go").says("at most 2 code files;");
}

#[test]
fn lines_add_up_over_a_turn_and_a_denial_spends_nothing() {
    let home = Home::with_preset("saver");
    home.hook(&write_lines("a.py", 50)).passes();
    home.hook(&write_lines("b.py", 31))
        .denies("lines")
        .says("31 new lines into b.py")
        .says("80 lines")
        .says("used: 50");
    home.hook(&write_lines("notes.md", 600)).passes();
    home.hook(&write_lines("/tmp/scratch.py", 600)).passes();
    home.hook(&by("executor", write_lines("d.py", 600))).passes();
    home.hook(&write_lines("c.py", 30)).succeeds().says("last code file");
    home.hook(&write_lines("a.py", 1)).denies("lines");
    home.prompt("p2", "more").succeeds();
    home.hook(&json!({ "prompt_id": "p2", "tool_name": "NotebookEdit", "tool_input": { "notebook_path": "n.ipynb", "new_source": code("x", 81) } })).denies("lines");
    Home::on().hook(&write_lines("a.py", 600)).passes();
}

#[test]
fn only_new_lines_count() {
    let (context, fresh) = (code("old", 300), |lines| code("new", lines));
    let edit = |lines| json!({ "file_path": "a.py", "old_string": context, "new_string": format!("{}\n\n{}", context.replace("old", "    old"), fresh(lines)) });
    let patch = |lines| {
        format!(
            "*** Begin Patch\n*** Update File: a.py\n@@\n {}\n-gone\n+{}\n*** End Patch",
            context.trim().replace('\n', "\n "),
            fresh(lines).trim().replace('\n', "\n+")
        )
    };
    for (lines, verdict) in [(80, "pass"), (81, "deny")] {
        let calls = [
            ("claude", tool("Edit", edit(lines))),
            (
                "claude",
                tool(
                    "MultiEdit",
                    json!({ "file_path": "a.py", "edits": [edit(40), edit(lines - 40)] }),
                ),
            ),
            (
                "claude",
                tool(
                    "Write",
                    json!({ "file_path": "a.py", "content": context.clone() + &fresh(lines) }),
                ),
            ),
            ("codex", tool("apply_patch", json!({ "command": patch(lines) }))),
            (
                "codex",
                tool(
                    "Bash",
                    json!({ "command": format!("ls; apply_patch <<'E'\n{}\nE", patch(lines)) }),
                ),
            ),
        ];
        for (host, mut call) in calls {
            let home = Home::new();
            home.put(&format!("~/.{host}/.fable-state"), "on");
            home.put(&format!("~/.{host}/fable/config.toml"), "gate.lines = 80");
            home.put("a.py", format!("\u{FEFF}{}", context.replace('\n', "\r\n")));
            call["turn_id"] = json!("t");
            let outcome = home.pipe(&["hook", "--host", host], home.payload(&call).to_string());
            assert_eq!(outcome.verdict(), verdict, "{lines} lines by {}", call["tool_name"]);
        }
    }
}

#[test]
fn the_line_limit_obeys_allow_and_warn_mode() {
    let home = Home::with_preset("saver");
    home.hook(&write_lines("a.py", 600)).denies("lines");
    home.run(&["allow", "2"]).succeeds();
    home.hook(&write_lines("a.py", 600)).passes();
    home.hook(&write_lines("a.py", 700)).passes();
    home.hook(&write_lines("b.py", 80)).passes();
    // Over both limits, for one grant.
    home.hook(&write_lines("c.py", 600)).succeeds();
    home.hook(&write_lines("b.py", 1)).denies("lines");
    let home = Home::configured("[gate]\nlines = 5\nmode = \"warn\"\nlimit = 0");
    let reply = home.hook(&write_lines("a.py", 6)).succeeds().json();
    for said in [&reply["systemMessage"], &reply["hookSpecificOutput"]["additionalContext"]] {
        assert!(
            ["0 code files", "5 lines"].iter().all(|one| said.to_string().contains(one)),
            "{reply}"
        );
    }
    assert_eq!(home.logged(), ["warn budget", "warn lines"]);
}

#[test]
fn a_programs_own_output_is_free_and_typed_text_is_not() {
    let (classic, saver) = (Home::on(), Home::with_preset("saver"));
    let generated = [
        "pg_dump shop > schema.sql",
        "git show HEAD:a.py > /tmp/old.py",
        "git show HEAD:a.py > a.py",
        "npx supabase gen types typescript | prettier --parser typescript > types.ts",
        "pg_dump shop | grep -v '^--' | tee schema.sql",
        "echo starting; python3 gen.py >> out.py",
        "uv run python -m gen > /tmp/g.py && mv /tmp/g.py out.py",
        "curl -s https://example.com/a.js > vendor.js",
    ];
    let typed = [
        "echo x > a.py",
        "cat <<E | black -q - > a.py\nx\nE",
        "black -q - > a.py <<E\nx\nE",
        "{ pg_dump shop; echo 'drop table t;'; } > schema.sql",
        "git show HEAD:a.py | sed s/a/b/ > a.py",
        "sed s/a/b/ b.py | tee a.py",
        "cat notes.txt > a.py",
        "grep -v debug a.py > /tmp/a.py && mv /tmp/a.py a.py",
        "python3 -c 'print(1)' > a.py",
        "sh -c 'printf x' > a.py",
        "base64 -d <<< eA== > a.py",
        "x=$(pg_dump); echo \"$x\" > a.sql",
        "pg_dump > /tmp/a.sql; echo x >> /tmp/a.sql; cp /tmp/a.sql a.sql",
        "jq -rn '\"x\"' > a.py",
    ];
    for (commands, verdict) in [(&generated[..], "pass"), (&typed[..], "deny")] {
        for command in commands {
            assert_eq!(
                [classic.bash(command).verdict(), saver.bash(command).verdict()],
                ["deny", verdict],
                "{command}"
            );
        }
    }
}

#[test]
fn explain_shows_each_rule() {
    let home = Home::installed(&[]);
    home.put("flow.js", "await parallel(Array.from({ length: 20 }, () => () => agent('a', { agentType: 'runner' })))");
    let cases = [
        ("--file a.py --lines 81", "deny (rule: lines)"),
        ("--steps 14", "deny (rule: handover)"),
        ("--agent executor --times 9", "ask (rule: fan-out)"),
        ("--workflow flow.js", "up to 20 agents"),
        ("--agent runner --effort max", "reroute (rule: ceiling)"),
        ("--agent executor --role runner", "deny (rule: routes)"),
        ("--cold 150000", "hold (rule: cold-cache)"),
    ];
    for (arguments, expected) in cases {
        let words = ["explain", "--preset", "saver"].into_iter().chain(arguments.split(' '));
        home.run(&words.collect::<Vec<_>>()).succeeds().says(expected);
    }
    home.run(&["explain", "--steps", "15"]).succeeds().says("note (rule: steps)");
    assert!(!home.has("~/.claude/fable/state") && home.log().is_empty());
}
