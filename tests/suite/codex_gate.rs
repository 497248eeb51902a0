use serde_json::{Value, json};

use crate::support::{Home, Outcome, bash, json_fixture, merged, tool};

fn on() -> Home {
    Home::installed(&["--host", "codex"])
}

fn hook(home: &Home, fields: &Value) -> Outcome {
    let usual = json!({ "prompt_id": null, "turn_id": "t1", "model": "gpt-6.3-astra" });
    home.pipe(&["hook", "--host", "codex"], home.payload(&merged(usual, fields)).to_string())
}

fn patch(body: &str) -> Value {
    tool("apply_patch", json!({ "command": format!("*** Begin Patch\n{body}\n*** End Patch") }))
}

fn recorded(home: &Home, name: &str) -> Outcome {
    let payload = json_fixture(&format!("fixtures/codex/payloads/{name}.json")).to_string();
    home.pipe(
        &["hook", "--host", "codex"],
        // They were recorded on cheaper models, on which the gate stands aside.
        payload
            .replace("/home/user", home.path.to_str().unwrap())
            .replace("6.2-sol", "6.3-astra")
            .replace("6.1-terra", "6.3-astra"),
    )
}

#[test]
fn recorded_payloads_get_their_verdicts() {
    let home = on();
    recorded(&home, "session-start").succeeds().says("`delegate` tool");
    for name in [
        "user-prompt-submit",
        "pre-bash",
        "post-bash",
        "pre-bash-native-subagent",
        "pre-apply-patch-exec-child",
        "stop",
    ] {
        recorded(&home, name).passes();
    }
    recorded(&home, "pre-mcp-delegate").succeeds().says("executor on gpt-6.2-sol");
    recorded(&home, "pre-spawn-agent").denies("delegation").says("delegate tool");
    recorded(&home, "pre-apply-patch").succeeds().says("last code file");
    recorded(&home, "pre-apply-patch-indented").denies("budget").says("indented.py");
}

#[test]
fn the_heredoc_form_counts_once() {
    let home = on();
    recorded(&home, "pre-heredoc-1-bash").passes();
    recorded(&home, "pre-heredoc-2-apply-patch").passes();
    recorded(&home, "pre-apply-patch-indented").succeeds().says("last code file");
}

#[test]
fn a_patch_passes_whole_or_spends_nothing() {
    let home = on();
    hook(&home, &patch("*** Add File: a.py\n+\n*** Add File: b.py\n+\n*** Add File: c.py\n+"))
        .denies("budget");
    hook(
        &home,
        &patch(
            "*** Update File: d.py\n@@\n *** Add File: context.py\n+x\n*** Add File: \
             notes.md\n+\n*** Delete File: z.py",
        ),
    )
    .passes();
    hook(&home, &patch("*** Add File: e.py\n+")).succeeds();
    hook(&home, &patch("*** Add File: f.py\n+")).denies("budget").says("gpt-6.2-sol");
    hook(&home, &merged(patch("*** Add File: f.py\n+"), &json!({ "turn_id": "t2" }))).passes();
}

#[test]
fn shell_writes_and_the_switch_are_guarded_and_ask_becomes_deny() {
    let home = on();
    hook(&home, &bash("echo 1 > a.py")).denies("shell-write").says("apply_patch");
    hook(&home, &patch("*** Update File: .codex/fable.toml\n+x")).denies("protection");
    hook(&home, &bash("fable off --host codex")).denies("protection");
    home.run(&["policy", "auto_edit"]).succeeds();
    hook(&home, &bash("make")).denies("policy").says("cannot ask");
    hook(
        &home,
        &bash("apply_patch <<'E'\n*** Begin Patch\n*** Add File: a.md\n+x\n*** End Patch\nE"),
    )
    .passes();
}

#[test]
fn a_role_passes_gets_no_instructions_and_edits_in_the_roots_turn() {
    let mut home = on();
    hook(&home, &json!({ "hook_event_name": "UserPromptSubmit", "prompt": "the root's request" }))
        .passes();
    [("FABLE_ROLE", "executor"), ("FABLE_ROLE_SESSION", "s1"), ("FABLE_ROLE_TURN", "t1")]
        .iter()
        .for_each(|(name, value)| home.set(name, value));
    let child = |home: &Home, call: Value| {
        hook(home, &merged(call, &json!({ "session_id": "child", "turn_id": "other" })))
    };
    child(&home, json!({ "hook_event_name": "SessionStart", "source": "startup" })).passes();
    child(&home, patch("*** Add File: a.py\n+\n*** Add File: b.py\n+\n*** Add File: c.py\n+"))
        .passes();
    child(&home, tool("mcp__fable__delegate", json!({}))).denies("delegation");
    home.run(&["checkpoints"]).says("the root's request").says("c.py (executor)");
    home.set("FABLE_ROLE", "runner");
    child(&home, patch("*** Add File: notes.md\n+")).denies("policy").says("runner");
    child(&home, bash("mkdir build && make > build/log")).passes();
}

#[test]
fn a_denial_itself_says_how_to_let_it_through() {
    let three = patch("*** Add File: a.py\n+1\n*** Add File: b.py\n+1\n*** Add File: c.py\n+1");
    hook(&on(), &three).denies("budget").says("the user types: ! fable allow");
}
