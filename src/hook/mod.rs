//! The hook: payload in, verdict out. This is the one place that fails open.

pub mod statusline;

use std::io::{self, Read, Write};
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;

use anyhow::{Result, anyhow, ensure};

use crate::engine::briefing;
use crate::engine::facts::DiskFacts;
use crate::gate::event::{Action, Event, Host, Moment};
use crate::gate::{self, Judgement, Verdict};
use crate::host::{self, Folders, Payload, Reply};
use crate::store::log::{self, Entry};
use crate::store::{self, session, switch};
use crate::undo::{capture, journal, targets};

const LARGEST_PAYLOAD: u64 = 256 << 20;
/// To the client this exit code blocks the tool, so nothing else in the program may use it.
const DENY: u8 = 2;

/// Answers the payload on standard input, and returns the exit code.
pub fn run(named: Option<Host>) -> u8 {
    // A panic's own text may quote the command, which may hold a secret.
    panic::set_hook(Box::new(|_| {}));
    let mut origin = (named.unwrap_or(Host::Claude), String::new());
    let answer = panic::catch_unwind(AssertUnwindSafe(|| answer(named, &mut origin)));
    answer.unwrap_or_else(|_| Err(anyhow!("the hook panicked"))).unwrap_or_else(|error| {
        if let Some(folders) = Folders::of(origin.0).ok().filter(is_active) {
            fail_open(&folders, &origin.1, "hook", &format!("{error:#}"));
        }
        0
    })
}

fn read_input() -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(16 << 10);
    io::stdin().lock().take(LARGEST_PAYLOAD + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() as u64 <= LARGEST_PAYLOAD,
        "the payload is larger than {} MB",
        LARGEST_PAYLOAD >> 20
    );
    Ok(bytes)
}

fn answer(named: Option<Host>, origin: &mut (Host, String)) -> Result<u8> {
    let bytes = read_input()?;
    let payload = Payload::parse(&bytes)?;
    let event = host::event(named.unwrap_or_else(|| host::sender(&payload)), &payload);
    *origin = (event.host, event.session.clone());
    let folders = Folders::of(event.host)?;
    let reply = match &event.moment {
        Moment::BeforeTool(action) if is_active(&folders) => before_tool(&folders, &event, action),
        Moment::AfterTool if is_active(&folders) => {
            capture::after_tool(&folders, &event)?;
            Reply::default()
        }
        // A session that outlives an uninstall must not bring fable's folder back.
        Moment::Prompt { .. } | Moment::SessionStart { .. }
            if !folders.switch().exists() && !folders.own("").exists() =>
        {
            Reply::default()
        }
        Moment::Prompt { typed, transcript } => {
            briefing::prompt(&folders, &event, typed.as_deref(), transcript)?
        }
        Moment::SessionStart { fresh } => briefing::session_start(&folders, &event, *fresh),
        _ => Reply::default(),
    };
    // With nobody listening, the exit code alone still carries a denial.
    _ = io::stdout().write_all(&reply.json(&payload));
    Ok(reply.denial.map_or(0, |reason| {
        _ = io::stderr().write_all((reason + "\n").as_bytes());
        DENY
    }))
}

pub fn is_active(folders: &Folders) -> bool {
    switch::is_on(folders) && !switch::is_off_for_session()
}

pub fn fail_open(folders: &Folders, session: &str, rule: &str, why: &str) {
    let entry = Entry {
        event: log::FAIL_OPEN.into(),
        session: session.into(),
        rule: rule.into(),
        detail: Some(why.into()),
        ..Entry::default()
    };
    log::append(folders, entry);
}

fn before_tool(folders: &Folders, event: &Event, action: &Action) -> Reply {
    let config = store::config::load(folders, Path::new(&event.cwd));
    let facts = DiskFacts::new(folders, event, &config);
    let judgement = gate::judge(event, action, &config, &facts);
    let report = |rule: &str, result: Result<()>| {
        result.unwrap_or_else(|error| {
            fail_open(folders, &event.session, rule, &format!("{error:#}"));
        });
    };
    let saves = config.undo.enabled
        && judgement.verdict() != Verdict::Deny
        && targets::any(&judgement.analysis);
    match facts.commit(judgement.turn.as_ref(), saves) {
        Ok(None) => {}
        Ok(Some((state, began_turn))) => {
            if saves {
                report(
                    "undo",
                    capture::before_tool(
                        folders,
                        event,
                        &config.undo,
                        &state,
                        targets::of(&judgement.analysis, &facts),
                    ),
                );
            }
            if began_turn {
                tidy(folders, &config.undo);
            }
        }
        Err(error) => report("state", Err(error)),
    }
    if let Some(why) = judgement.analysis.incomplete.filter(|_| judgement.verdict() < Verdict::Ask)
    {
        fail_open(folders, &event.session, "shell-write", why);
    }
    conclude(folders, event, judgement)
}

pub fn tidy(folders: &Folders, limits: &crate::config::Undo) {
    if session::sweep_if_due(folders) {
        journal::prune(folders, limits);
    }
}

/// Logs the findings that take effect, and turns them into the reply.
fn conclude(folders: &Folders, event: &Event, judgement: Judgement) -> Reply {
    let mut reply = Reply::default();
    for finding in judgement.findings {
        let message = finding.message();
        reply.for_user = reply.for_user.or(finding.for_user);
        match finding.verdict {
            Verdict::Deny => reply.denial = Some(message),
            Verdict::Ask => reply.question = Some(message),
            Verdict::Reroute(model) => reply.model = Some(model),
            Verdict::Warn | Verdict::Note | Verdict::Pass => reply.for_model = Some(message),
        }
        if finding.verdict > Verdict::Note {
            let entry = Entry {
                event: finding.verdict.name().into(),
                session: event.session.clone(),
                rule: finding.rule.name().into(),
                detail: finding.file.is_none().then_some(finding.reason),
                file: finding.file,
                role: Some(event.caller.name().into()),
                ..Entry::default()
            };
            log::append(folders, entry);
        }
        if reply.denial.is_some() {
            break;
        }
    }
    reply
}
