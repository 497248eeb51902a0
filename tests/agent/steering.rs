//! Seeing and steering delegates, and standing approvals, on the screen.

use std::sync::Mutex;
use std::sync::mpsc::{self, Sender};

use serde_json::json;

use crate::has;
use crate::images::{PNG, SENT};
use crate::screen::{ESCAPE, READY, answer, open};
use crate::support::Home;
use crate::support::provider::*;

const FREE: [&str; 2] = ["--approval", "auto"];

fn delegate() -> Answer {
    call("delegate", json!({ "role": "executor", "task": "the brief" }))
}

fn write(path: &str) -> Answer {
    call("write", json!({ "path": path, "content": "x = 1\n" }))
}

/// Gives these answers in order, but the one at `held` only when it is told to.
fn holding(answers: Vec<Answer>, held: usize) -> (Provider, Sender<()>) {
    let (go, gone) = mpsc::channel();
    let script = Mutex::new((answers.into_iter().enumerate(), gone));
    let provider = Provider::chatting(move |_| {
        let (answers, gone) = &mut *script.lock().unwrap();
        let Some((at, answer)) = answers.next() else { return says("The end.") };
        if at == held {
            _ = gone.recv();
        }
        answer
    });
    (provider, go)
}

#[test]
fn a_finished_delegation_shows_its_files_and_diffs_also_after_a_resume() {
    for (prompt, script) in [
        ("go\r", vec![delegate(), write("target.py"), says("Status: done")]),
        ("@executor go\r", vec![write("target.py"), says("Status: done")]),
    ] {
        let provider = Provider::scripted(script);
        let home = Home::served_by(&provider);
        let mut pty = open(&home, &FREE);
        pty.send(prompt).shows("Changed: target.py +1 -0 (new)").shows("+x = 1").shows(READY);
        pty.send("/exit\r");
        pty.ends_restored();
        open(&home, &["--continue"]).shows("Changed: target.py +1 -0 (new)").shows("+x = 1");
    }
}

#[test]
fn a_receipt_is_not_pushed_out_of_view_by_its_checks() {
    let checked =
        json!({ "role": "executor", "task": "the brief", "check": "seq 30; test -e a.py" });
    let script = [
        call("delegate", checked),
        says("One."),
        says("Two."),
        write("a.py"),
        says("Three."),
        says("The end."),
    ];
    let provider = Provider::scripted(script);
    let home = Home::served_by(&provider);
    open(&home, &FREE).send("go\r").shows("The end.").shows("passed at try 3").shows("+x = 1");
}

#[test]
fn a_message_reaches_every_agent_at_its_next_round_trip_and_another_waits_for_the_end() {
    let (provider, go) =
        holding(vec![delegate(), write("a.py"), says("Stopped."), says("Understood.")], 1);
    let home = Home::served_by(&provider);
    let pty = open(&home, &FREE);
    pty.send("go\r").shows("executor 1").send("later\x11").shows("after the turn: later");
    pty.send("STOP\r").shows("queued: STOP");
    go.send(()).unwrap();
    pty.shows("The end.");
    let requests = provider.requests();
    assert!(requests[2].is_for("sonnet") && requests[2].last().ends_with("STOP"));
    assert!(requests[3].is_for("opus") && requests[3].last() == "STOP");
    assert!(!requests[3].body.to_string().contains("\"later\"") && requests[4].last() == "later");
}

#[test]
fn a_message_in_a_delegates_view_goes_to_that_delegate() {
    let script =
        vec![delegate(), says("In Python."), says("In Go."), says("Noted."), says("Also tested.")];
    let (provider, go) = holding(script, 1);
    let home = Home::served_by(&provider);
    let pty = open(&home, &FREE);
    pty.send("go\r").shows("executor 1").send("\t").shows("Esc goes back");
    pty.send("USE GO\r").shows("queued: USE GO").shows("Esc goes back");
    pty.send(ESCAPE).shows("Esc interrupts");
    go.send(()).unwrap();
    pty.shows("Noted.").shows(READY);
    assert_eq!(provider.requests()[2].last(), "USE GO");
    has(&provider.results()[0], "The user told it: USE GO");
    pty.send("\t").shows("Esc goes back").send("test it\r").shows("Also tested.");
    let follow_up = provider.requests().pop().unwrap();
    assert!(follow_up.is_for("sonnet") && follow_up.body.to_string().contains("In Go."));
}

#[test]
fn a_steering_message_brings_its_images_and_names_one_that_cannot_go() {
    let (provider, go) = holding(vec![delegate(), write("a.py"), says("Seen.")], 1);
    let home = Home::served_by(&provider);
    home.put("shot.png", PNG);
    let pty = open(&home, &FREE);
    pty.send("go\r")
        .shows("executor 1")
        .send("like @shot.png or @gone.png please\r")
        .shows("queued: like");
    go.send(()).unwrap();
    pty.shows("The end.").shows("not attached: gone.png");
    let requests = provider.requests();
    assert!(requests[2].is_for("sonnet") && requests[3].is_for("opus"));
    for request in &requests[2..] {
        has(&request.body.to_string(), SENT);
    }
}

#[test]
fn an_interrupted_delegate_has_a_receipt_and_an_unread_message_is_given_back() {
    let provider = Provider::scripted([delegate(), write("a.py"), stalls("More")]);
    let home = Home::served_by(&provider);
    let pty = open(&home, &FREE);
    pty.send("go\r").shows("writing").send("unread\r").shows("queued: unread").send(ESCAPE);
    pty.shows("Changed: a.py +1 -0 (new)")
        .shows("Interrupted")
        .drops("queued")
        .send("\r")
        .shows("done");
    has(&provider.results()[0], "Changed: a.py +1 -0 (new)");
    assert_eq!(provider.requests()[3].last(), "unread");
}

#[test]
fn a_prefix_is_approved_for_the_session_or_the_project_and_can_be_removed() {
    let bash = |command: &str| call("bash", json!({ "command": command }));
    let provider = Provider::scripted([
        bash("touch s one"),
        bash("touch s two"),
        bash("touch s three; touch chained"),
        bash("touch s ../outside"),
        bash("touch p one"),
    ]);
    let mut home = Home::served_by(&provider);
    let mut pty = open(&home, &[]);
    pty.send("go\r");
    answer(&pty, "any `touch s …`", "s\r");
    for about in ["touch chained", "touch s ../outside"] {
        answer(&pty, about, "n\r");
        pty.shows("Why").send("\r");
    }
    answer(&pty, "any `touch p …`", "p\r");
    pty.shows(READY)
        .send("/approval\r")
        .shows("`touch s …`, for this session")
        .shows("`touch p …`, in this project");
    pty.send(ESCAPE).shows(READY).send("/exit\r");
    pty.ends_restored();
    assert_eq!(home.sh("ls -A").stdout, "one\np\ns\ntwo\n");

    let made =
        ["touch p again", "touch s again"].map(|command| ("bash", json!({ "command": command })));
    let runs = |home: &mut Home| -> Vec<bool> {
        crate::results(home, "", &made).iter().map(|result| !result.starts_with("Error")).collect()
    };
    assert_eq!(runs(&mut home), [true, false]);
    let pty = open(&home, &[]);
    pty.send("/approval\r").shows("remove").send("remove\r").shows("No longer approved");
    pty.send("/approval allow touch s\r").shows("Approved: any");
    assert_eq!(runs(&mut home), [false, true]);
}

#[test]
fn a_try_at_an_answer_is_never_sent_to_the_model() {
    let provider = Provider::scripted([write("a.py"), says("Written.")]);
    let home = Home::served_by(&provider);
    let pty = open(&home, &["--solo"]);
    pty.send("go\r");
    answer(&pty, "+x = 1", "υ\r");
    pty.shows("That was not taken").send("ㅛ\r").shows("Written.").shows(READY);
    assert!(home.has("a.py"));
    assert_eq!(provider.requests().len(), 2);
    assert_eq!(provider.requests()[1].messages().len(), 4);
}
