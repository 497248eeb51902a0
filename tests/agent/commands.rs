//! The screen's commands do what they say.

use serde_json::json;

use crate::has;
use crate::support::provider::*;
use crate::support::pty::Pty;
use crate::support::{Home, eventually};

const READY: &str = "Ask for something";

fn open(home: &Home, flags: &[&str]) -> Pty {
    let pty = Pty::open(home.agent_command(flags));
    pty.shows(READY);
    pty
}

#[test]
fn a_command_obeys_its_words_or_refuses_them_and_none_is_billed() {
    let provider = Provider::scripted([]);
    let home = Home::served_by(&provider);
    let mut pty = open(&home, &[]);
    for (keys, shown) in [
        ("/thinking off\r", "is hidden"),
        ("/clear\r/thinking ON\r/clear\r/thinking on\r", "is shown"),
        ("/thinking maybe\r", "neither on nor off"),
        ("/solo off\r", "main model conducts"),
        ("/compact the tests\r", "/compact takes nothing"),
        ("/exit now\r", "/exit takes nothing"),
        ("/effort hard\r", "no effort `hard`"),
        ("/max-cost lots\r", "neither a number"),
        ("/max_cost2\r", "no command /max_cost2"),
        ("/roles nobody\r", "`nobody`"),
        ("/copy\r", "no answer to copy"),
        ("help\r", "Ctrl+G"),
    ] {
        pty.send(keys).shows(shown);
    }
    pty.send("exit\r");
    pty.ends_restored();
    assert!(provider.requests().is_empty());
}

#[test]
fn a_model_comes_from_the_servers_list_and_a_switch_says_its_cost() {
    let provider = Provider::scripted([says("First."), says("Second.")]);
    let home = Home::served_by(&provider);
    let pty = open(&home, &[]);
    pty.send("/model kimi\r").shows("lists no model like `kimi`");
    pty.send("/model e\r").shows("The model for main").send("kimi2\r").shows("like `kimi2`");
    pty.send("/model CHEAP\r").shows("now runs on vendor/cheap").send("one\r").shows("First.");
    assert!(!pty.screen().contents().contains("loses the cache"));
    pty.send("/model opus\r").shows("loses the cache").shows("$0.0153");
    pty.send("/clear\r/model vendor/cheap:nitro\r/effort high\r").shows("effort is now high");
    pty.send("two\r").shows("Second.").send("/effort\r").shows("▸ high");
    pty.send("low\r")
        .shows("loses the cache")
        .send("/roles runner cheap\r")
        .shows("runner now runs");
    let requests = provider.requests();
    assert_eq!(
        [&requests[0].body["model"], &requests[1].body["model"]],
        ["vendor/cheap", "vendor/cheap:nitro"]
    );
    drop(pty);
    home.turn("--continue").omits("cache");
    for request in &provider.requests()[1..] {
        assert_eq!(request.body["reasoning"]["effort"], "high");
    }
}

#[test]
fn the_cost_limit_is_raised_without_leaving_and_stats_count_time_and_calls() {
    let look = ("glob", json!({ "pattern": "*" }));
    let provider = Provider::scripted([calls(&[look.clone(), look]), says("Finished.")]);
    let home = Home::served_by(&provider);
    let pty = open(&home, &["--max-cost", "0.01"]);
    pty.send("go\r").shows("/max-cost").shows(READY).send("/max-cost $2\r").shows("limit is $2.00");
    pty.send("go on\r").shows("Finished.").send("/stats\r");
    pty.shows("s elapsed in 2 turns, with 2 tool calls");
}

#[test]
fn sessions_and_checkpoints_are_chosen_by_number_or_by_name() {
    let provider = Provider::scripted([]);
    let home = Home::served_by(&provider);
    let ids = ["oldest", "middle", "newest"].map(|prompt| {
        home.agent(&["--json", prompt]).answers().json()["session"].as_str().unwrap().to_owned()
    });
    let pty = open(&home, &[]);
    pty.send("/sessions\r").shows(&format!("3  {}", ids[0]));
    pty.send("/sessions rm 1\r").shows(&format!("Removed session {}", ids[2]));
    pty.send("/resume 4\r").shows("no row 4").send("/resume 2\r").shows("> middle");
    pty.send(&format!("/resume {:.6}\r", ids[0])).shows("> oldest");
    pty.send("/checkpoint safe\rmore\r").shows("$0.0200").send("/checkpoints\r").shows("3  20");
    pty.send("/rewind 3\r").shows("Go back to before: oldest").send("\x1b").drops("Go back to");
    pty.send("/rewind nowhere\r").shows("no checkpoint like");
    pty.send("/rewind safe\r").shows("Go back to named: safe").send("\r").shows("is rewound");
}

#[test]
fn a_cleared_or_resumed_session_reads_the_instructions_afresh() {
    let provider = Provider::scripted([says("First."), says("Second."), says("Third.")]);
    let home = Home::served_by(&provider);
    let pty = open(&home, &[]);
    for (rule, keys, answer) in [
        ("RULE-1", "", "First."),
        ("RULE-2", "/clear\r", "Second."),
        ("RULE-3", "/resume 2\r", "Third."),
    ] {
        home.put("AGENTS.md", rule);
        pty.send(keys).send("go\r").shows(answer).shows(READY);
        has(&provider.requests().pop().unwrap().messages()[0].to_string(), rule);
    }
}

#[test]
fn a_skill_runs_by_its_name_even_one_kept_from_the_model() {
    let provider = Provider::scripted([]);
    let home = Home::served_by(&provider);
    home.put(
        ".claude/skills/ship-it/SKILL.md",
        "---\ndescription: Ships\ndisable-model-invocation: true\n---\nDeploy to $ARGUMENTS.",
    );
    open(&home, &[]).send("/shi").shows("skill: Ships").send("\tstaging\r").shows("done");
    let request = &provider.requests()[0];
    has(request.last(), "Deploy to staging.");
    assert!(
        !request.tools().contains(&"skill") && !request.messages()[0].to_string().contains("Ships")
    );
}

#[test]
fn the_bell_rings_for_a_question_and_for_the_end_and_an_answer_is_copied() {
    let provider =
        Provider::scripted([call("bash", json!({ "command": "touch a" })), says("한글")]);
    let home = Home::served_by(&provider);
    let pty = open(&home, &[]);
    let rings = || pty.output().matches('\x07').count();
    pty.send("/tools\r").shows("web_fetch").send("go\r").shows("Yes, once");
    assert_eq!(rings(), 1);
    std::thread::sleep(std::time::Duration::from_millis(600));
    pty.send("y\r").shows("한글").shows(READY).send("/copy\r").shows("clipboard");
    assert_eq!(rings(), 2);
    has(&pty.output(), "\x1b]52;c;7ZWc6riA\x1b\\");
}

#[test]
fn the_editor_gets_the_draft_and_the_keys() {
    let provider = Provider::scripted([]);
    let mut home = Home::served_by(&provider);
    home.put(
        "editor.sh",
        "echo Editing; read -r more; printf ' %s\\r\\nend\\n' \"$more\" >> \"$1\"",
    );
    home.set("EDITOR", "sh editor.sh");
    let mut pty = open(&home, &[]);
    pty.send("begun\x07").shows("Editing").send("typed there\r").shows("> begun typed there");
    pty.shows("fable-agent 0.").send("\r").shows("done");
    assert_eq!(provider.requests()[0].last(), "begun typed there\nend");
    home.put("editor.sh", "exit 3");
    pty.send("kept\x07").shows("the message is as it was").shows("> kept").send("\x03/exit\r");
    pty.ends_restored();
}

#[test]
fn a_wait_for_a_limit_is_counted_down_and_can_be_interrupted() {
    let mut limited = raw(429, "application/json", &json!({ "error": "wait" }));
    limited.headers += "retry-after: 50\r\n";
    let provider = Provider::scripted([limited]);
    let home = Home::served_by(&provider);
    let pty = open(&home, &[]);
    pty.send("go\r").shows("· trying again in 4").send("\x1b").shows("Interrupted");
    eventually(|| provider.requests().len() == 1);
}

#[test]
fn a_command_after_a_bang_runs_with_no_request_and_the_model_hears_of_it_later() {
    let provider = Provider::scripted([says("First.")]);
    let home = Home::served_by(&provider);
    home.put(".env", "KEY=hunter2");
    let pty = open(&home, &["--approval", "never"]);
    pty.send("!echo x > a.py; echo sha''red; exit 3\r").shows("shared").shows("exit code 3");
    pty.send("!!echo pri''vate\r").shows("private");
    pty.send("!cat .env\r").shows("hunter2").shows("model will not see it");
    pty.send("!sleep 300\r").shows("running").send("\x1b").shows("interrupted").shows(READY);
    assert!(home.has("a.py") && provider.requests().is_empty());
    pty.send("why?\r").shows("First.").shows(READY).send("again\r").shows("done");
    let sent = provider.requests()[1].body.to_string();
    assert_eq!(sent.matches("shared").count(), 1);
    assert!(!sent.contains("private") && !sent.contains("hunter2"));
}
