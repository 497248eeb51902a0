use serde_json::{Value, json};

use crate::support::{Home, OPUS, Outcome, bash, by, merged, tool, write};

fn read() -> Value {
    tool("Read", json!({ "file_path": "/p/a.py" }))
}

fn agent() -> Value {
    tool("Agent", json!({ "subagent_type": "executor" }))
}

fn answered(call: Value, response: impl Into<Value>) -> Value {
    merged(call, &json!({ "tool_response": response.into() }))
}

/// One call and the end of its round trip.
#[track_caller]
fn trip(home: &Home, call: &Value) -> Outcome {
    home.hook(call).passes();
    home.batch(std::slice::from_ref(call))
}

/// How many round trips of reading pass before one is refused, up to 12.
fn trips_left(home: &Home) -> usize {
    let passes = |_: &usize| {
        let is_passed = home.hook(&read()).verdict() == "pass";
        is_passed && home.batch(&[read()]).code == 0
    };
    (0..12).take_while(passes).count()
}

fn spent() -> Home {
    let home = Home::with_preset("strict");
    assert_eq!(trips_left(&home), 3);
    home
}

fn start(home: &Home) {
    home.hook(&by("executor", json!({ "hook_event_name": "SubagentStart" }))).succeeds();
}

#[test]
fn each_preset_has_its_count_and_the_last_round_trip_is_announced() {
    assert_eq!(trips_left(&Home::on()), 12);
    let home = Home::with_preset("saver");
    for _ in 0..7 {
        home.batch(&[read(), read(), bash("ls")]).passes();
    }
    trip(&home, &bash("ls")).says("will be refused").says(r#"subagent_type \"executor\""#);
    home.hook(&read()).denies("handover").says("The user asks").says("fable allow");
    assert_eq!(home.logged(), ["note handover", "deny handover"]);
    let status = home.payload(&json!({})).to_string();
    home.pipe(&["statusline"], status).says("8/8 round trips");
    home.prompt("p2", "go on").passes();
    home.hook(&merged(read(), &json!({ "prompt_id": "p2" }))).passes();
}

#[test]
fn every_kind_of_work_is_refused_and_reaches_the_hook() {
    let home = spent();
    let entries = crate::support::json_fixture("../hooks/hooks.json");
    let matcher = entries["hooks"]["PreToolUse"][0]["matcher"].as_str().unwrap();
    let input = json!({ "file_path": "/p/notes.md", "notebook_path": "/p/n.txt", "command": "ls" });
    let tools = "Read Grep Glob LSP WebFetch WebSearch ListMcpResourcesTool ReadMcpResourceTool \
                 ReadMcpResourceDirTool Write Edit NotebookEdit Bash Monitor PowerShell";
    for name in tools.split(' ') {
        assert!(matcher.split(['(', '|', ')']).any(|one| one == name), "{name}");
        home.hook(&tool(name, input.clone())).denies("handover");
    }
    home.hook(&tool("mcp__db__query", json!({}))).denies("handover");
    home.hook(&by("executor", read())).passes();
}

#[test]
fn conducting_is_never_refused_and_never_counted() {
    let tools = "SendMessage TaskOutput TaskStop ListAgents AskUserQuestion TaskUpdate TaskList \
                 ToolSearch Skill EnterPlanMode StructuredOutput ToolOfNextYear \
                 mcp__github__create_pull_request";
    let (fresh, home) = (Home::with_preset("strict"), spent());
    for name in tools.split(' ') {
        home.hook(&tool(name, json!({}))).passes();
        trip(&fresh, &tool(name, json!({}))).passes();
    }
    home.hook(&agent()).passes();
    home.hook(&tool("TodoWrite", json!({}))).passes();
    assert_eq!(trips_left(&fresh), 3);
    home.write(".git/COMMIT_MSG").passes();
    home.write("notes.md").denies("handover");
}

#[test]
fn wrapping_up_passes_but_no_work_hides_behind_it() {
    let (fresh, home) = (Home::with_preset("strict"), spent());
    for command in [
        "git status --short && git diff --stat | tail -n 20",
        "cd sub; git -C .. --no-pager log --oneline -5 2>/dev/null || true",
        "git add -A && git commit -m \"$(cat <<'E'\nFix it; rm nothing\nE\n)\" && echo done",
        "git switch -c fix && git push -u origin \"$(git rev-parse --abbrev-ref HEAD)\" 2>&1 | tail",
        "cat > /tmp/body.md <<E\nWhy\nE\ngh pr create --title t --body-file /tmp/body.md",
        "GIT_PAGER=cat /usr/bin/git diff --cached",
        "git restore --staged a.py; git commit -m x && git show --stat HEAD",
        "git fetch && git push && gh pr view",
        "git pull --rebase && git push",
        "git log $(git merge-base HEAD main)..HEAD",
        "sleep 30",
    ] {
        println!("{command}");
        home.bash(command).passes();
        trip(&fresh, &bash(command)).passes();
    }
    assert_eq!(trips_left(&fresh), 3);
    for command in [
        "git status && cargo test",
        "git status; cat a.py",
        "git diff > notes.md",
        "git log; grep -r x .",
        "git show HEAD:a.py",
        "git checkout -- .",
        "git commit -m \"$(pytest)\"",
        "git status; head -n 50 < a.py",
        "./git status",
        "gh pr view 3",
        "echo git status",
    ] {
        println!("{command}");
        home.bash(command).denies("handover");
    }
}

#[test]
fn only_a_delegate_that_really_starts_refills_the_count() {
    let home = spent();
    for refusal in [
        "PreToolUse:Agent hook error: name the ticket",
        "The user doesn't want to proceed with this tool use.",
        "Permission to use Agent has been denied.",
    ] {
        home.hook(&agent()).passes();
        home.batch(&[answered(agent(), refusal)]).passes();
    }
    let mistyped = tool("Agent", json!({ "subagent_type": "executer" }));
    home.batch(&[answered(mistyped, "Agent type 'executer' not found.")]).passes();
    let message = || tool("SendMessage", json!({ "to": "a1" }));
    home.batch(&[answered(message(), r#"{"success":false}"#)]).passes();
    home.prompt("p1", "<task-notification>").passes();
    assert_eq!(trips_left(&home), 0);
    start(&home);
    assert_eq!(trips_left(&home), 3);
    let sent = json!([{ "type": "text", "text": r#"{"success":true}"# }]);
    home.batch(&[answered(message(), sent)]).passes();
    assert_eq!(trips_left(&home), 3);
}

#[test]
fn an_executor_that_the_client_will_not_start_lifts_the_limits_for_the_turn() {
    for answer in [
        "Claude requested permissions to use Agent, but you haven't granted it yet.",
        "Agent type 'executor' not found. Available agents: Explore",
        "<tool_use_error>Error: No such tool available: Agent</tool_use_error>",
        "Agent terminated early due to an API error: API Error: 403",
        "Permission to use Agent has been denied because Claude Code is running in don't ask mode.",
    ] {
        let home = spent();
        home.batch(&[answered(agent(), answer)]).passes();
        assert_eq!(trips_left(&home), 12);
        home.write("a.py").passes();
        home.prompt("p1", "next").passes();
        home.write("a.py").denies("budget");
    }
}

#[test]
fn calls_that_never_ran_neither_use_the_count_nor_add_to_it() {
    let home = Home::with_preset("strict");
    for _ in 0..3 {
        trip(&home, &answered(bash("git push"), "PreToolUse:Bash hook error: no")).passes();
        trip(&home, &answered(read(), "Permission to use Read has been denied.")).passes();
    }
    assert_eq!(trips_left(&home), 3);
    let declined = answered(merged(bash("ls"), &json!({ "tool_use_id": "t1" })), "PreToolUse: no");
    home.run(&["allow"]).succeeds();
    trip(&home, &declined).passes();
    home.run(&["allow", "--revoke"]).succeeds();
    assert_eq!(trips_left(&home), 0);
}

#[test]
fn a_model_that_obeys_each_time_is_never_scolded() {
    let home = Home::with_preset("strict");
    for _ in 0..4 {
        for _ in 0..3 {
            trip(&home, &read()).succeeds();
        }
        home.hook(&read()).denies("handover").says("The user asks");
        start(&home);
    }
}

#[test]
fn plan_mode_is_neither_refused_nor_counted() {
    let planning = |call: Value| merged(call, &json!({ "permission_mode": "plan" }));
    let batch = planning(json!({ "hook_event_name": "PostToolBatch", "tool_calls": [read()] }));
    spent().hook(&planning(read())).passes();
    let home = Home::configured("[gate]\npreset = 'strict'\nsteps = 2");
    for _ in 0..5 {
        home.hook(&batch).passes();
    }
    assert_eq!(trips_left(&home), 3);
}

#[test]
fn with_no_agent_tool_no_limit_on_the_main_agent_applies() {
    let attachment = |body: Value| json!({ "type": "attachment", "attachment": body });
    let snapshot =
        |name: &str| attachment(json!({ "type": "prompt_snapshot", "tools": [{ "name": name }] }));
    let listing = attachment(json!({ "type": "agent_listing_delta" }));
    let result = |is_error: bool| {
        let content = "<tool_use_error>Error: No such tool available: Agent</tool_use_error>";
        json!({ "message": { "content": [{ "is_error": is_error, "content": content }] } })
    };
    let (other, reply) = (attachment(json!({ "type": "date" })), json!({ "type": "assistant" }));
    let filler = json!({ "text": "x".repeat(600_000) });
    for (lines, has_it) in [
        (vec![], true),
        (vec![snapshot("Read")], false),
        (vec![snapshot("Read"), filler.clone()], false),
        (vec![snapshot("Read"), snapshot("Agent")], true),
        (vec![other.clone(), reply.clone()], false),
        (vec![other, listing.clone(), reply, filler], true),
        (vec![listing.clone(), result(true)], false),
        (vec![listing, result(false)], true),
    ] {
        let home = spent();
        home.put("t.jsonl", lines.iter().map(|line| line.to_string() + "\n").collect::<String>());
        for call in [read(), write("a.py"), bash("echo 1 > a.py")] {
            let call = merged(call, &json!({ "transcript_path": home.at("t.jsonl") }));
            assert_eq!(home.hook(&call).verdict() == "deny", has_it, "{:.300}", json!(lines));
        }
    }
    for (rule, has_it) in [("Agent", false), ("Agent(executor)", false), ("Agent(Explore)", true)] {
        for file in ["~/.claude/settings.json", ".claude/settings.local.json"] {
            let home = spent();
            home.put(file, format!("\u{FEFF}{}", json!({ "permissions": { "deny": [rule] } })));
            assert_eq!(home.hook(&read()).verdict() == "deny", has_it, "{rule}");
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_clients_command_line_shows_that_it_has_no_agent_tool() {
    for (arguments, has_it) in [
        (&["-p", "--tools", "Read,Edit,Write"][..], false),
        (&["--tools=Read", "Agent", "-p"], true),
        (&["--tools", ""], false),
        (&["--tools", "default"], true),
        (&["--disallowedTools", "WebFetch Agent"], false),
        (&["--disallowed-tools", "WebFetch", "--model", "Agent"], true),
    ] {
        let mut home = spent();
        let mut client = home.command("sh");
        let mut client =
            client.args(["-c", "echo; read x", "claude"]).args(arguments).spawn().unwrap();
        std::io::Read::read_exact(client.stdout.as_mut().unwrap(), &mut [0]).unwrap();
        home.set("CLAUDE_PID", client.id().to_string());
        assert_eq!(home.hook(&read()).verdict() == "deny", has_it, "{arguments:?}");
        client.wait().unwrap();
    }
}

#[test]
fn a_model_no_dearer_than_the_executor_works_freely_and_the_user_hears_once() {
    let home = spent();
    let on_opus = |call: Value| home.hook(&merged(call, &json!({ "model": OPUS })));
    on_opus(read()).succeeds().says("stands aside").says("roles set executor --model");
    on_opus(write("a.py")).passes();
    on_opus(bash("echo 1 > b.py")).passes();
    home.hook(&read()).succeeds().says("limits apply again");
    assert_eq!(trips_left(&home), 3);
    on_opus(read()).succeeds().omits("systemMessage");
    home.put("~/.claude/agents/executor.md", "---\nname: executor\nmodel: sonnet\n---\n");
    on_opus(read()).succeeds().says("limits apply again");
    on_opus(write("c.py")).denies("budget").says("(Sonnet)");
}

#[test]
fn warn_mode_warns_once_for_each_run_and_ask_mode_asks() {
    let home = Home::configured("[gate]\npreset = 'strict'\nmode = 'warn'");
    assert_eq!(trips_left(&home), 12);
    assert_eq!(home.logged(), ["warn handover"; 3]);
    let home = Home::configured("[gate]\npreset = 'strict'\nmode = 'ask'");
    assert_eq!(trips_left(&home), 3);
    let with_id = merged(read(), &json!({ "tool_use_id": "t1" }));
    let no = answered(with_id.clone(), "The user doesn't want to proceed with this tool use.");
    home.batch(&[no]).says("did not go through").says("executor");
    assert_eq!(home.hook(&read()).verdict(), "ask");
    home.batch(&[answered(with_id, "1 x")]).passes();
    assert_eq!(trips_left(&home), 12);
}

#[test]
fn a_refused_edit_is_a_draft_and_a_shell_write_is_not_sent_to_edit() {
    let home = Home::configured("gate.handover = 1");
    assert_eq!(trips_left(&home), 1);
    home.hook(&crate::support::write_lines("a.py", 40)).denies("handover").says("draft");
    home.batch(&[]).passes();
    home.bash(&format!("ls # {}", "x".repeat(300))).denies("handover").omits("draft");
    home.prompt("p1", "again").passes();
    assert_eq!(trips_left(&home), 1);
    home.bash("sed -i s/a/b/ a.py").denies("shell-write").omits("For a small fix");
}

#[test]
fn explain_shows_it() {
    let home = Home::on();
    let verdict = |words: &str| {
        let words: Vec<&str> = ["explain", "--json"].into_iter().chain(words.split(' ')).collect();
        let answer = home.run(&words).succeeds().json();
        format!(
            "{} {}",
            answer["verdict"].as_str().unwrap(),
            answer["rule"].as_str().unwrap_or("-")
        )
    };
    assert_eq!(verdict("--preset saver --steps 7"), "pass -");
    assert_eq!(verdict("--preset saver --steps 8"), "note handover");
    assert_eq!(verdict("--preset saver --steps 9"), "deny handover");
    assert_eq!(verdict("--preset strict --times 4 ls"), "deny handover");
    assert_eq!(verdict("--steps 15"), "note steps");
    assert_eq!(home.explain("git diff | claude -p 'describe it'")["rule"], "delegation");
}

#[test]
fn codex_counts_a_reply_once_however_many_calls_it_has() {
    let home = Home::installed(&["--host", "codex"]);
    home.run(&["preset", "strict", "--host", "codex"]).succeeds();
    let send = |event: &str, call: Value| {
        let fields = json!({ "hook_event_name": event, "prompt_id": null, "turn_id": "t1",
            "model": "gpt-6.3-astra", "transcript_path": home.at("r.jsonl") });
        home.pipe(&["hook", "--host", "codex"], home.payload(&merged(fields, &call)).to_string())
    };
    let respond = |id: usize| {
        let line =
            json!({ "type": "token_usage_record", "payload": { "response_id": id.to_string() } });
        home.put("r.jsonl", line.to_string() + "\n");
    };
    for response in 0..3 {
        respond(response);
        for _ in 0..2 {
            send("PreToolUse", bash("ls")).passes();
            send("PostToolUse", bash("ls")).succeeds();
        }
    }
    respond(3);
    send("PreToolUse", bash("ls")).denies("handover").says("delegate tool").says("! fable allow");
    send("PreToolUse", bash("git status")).passes();
    let failed = answered(tool("mcp__fable__delegate", json!({})), json!({ "isError": true }));
    send("PostToolUse", failed).succeeds();
    send("PreToolUse", bash("ls")).denies("handover");
    send("PostToolUse", tool("mcp__fable__delegate", json!({ "role": "executor" }))).succeeds();
    respond(4);
    send("PreToolUse", bash("ls")).passes();
}

#[test]
fn codex_is_not_refused_where_it_cannot_delegate() {
    let mode =
        |kind: &str| json!({ "payload": { "collaboration_mode_kind": kind } }).to_string() + "\n";
    let review = json!({ "payload": { "thread_source": "subagent" } }).to_string();
    let failure = |text: &str| {
        let call = json!({ "status": "failed", "result": { "content": [{ "text": text }] } });
        json!({ "payload": { "item": call } }).to_string() + "\n"
    };
    let no_model = failure("fable: the executor failed: no such model");
    for (file, text, code) in [
        ("r.jsonl", mode("plan") + &mode("default"), 2),
        ("r.jsonl", mode("default") + &mode("plan"), 0),
        ("r.jsonl", review, 0),
        ("~/.codex/config.toml", "[mcp_servers.fable]\nenabled = false".into(), 0),
        ("r.jsonl", mode("default") + &no_model, 0),
        ("r.jsonl", no_model + &mode("default"), 2),
        ("r.jsonl", mode("default") + &failure("fable: the task is empty"), 2),
    ] {
        let home = Home::installed(&["--host", "codex"]);
        home.put(file, &text);
        let fields = json!({ "prompt_id": null, "turn_id": "t1", "model": "gpt-6.3-astra",
            "transcript_path": home.at("r.jsonl") });
        let payload = home.payload(&merged(fields, &bash("echo 1 > a.py"))).to_string();
        let outcome = home.pipe(&["hook", "--host", "codex"], payload);
        assert_eq!((outcome.code, outcome.failed_open.len()), (code, 0), "{text}");
    }
}
