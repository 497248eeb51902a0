//! Prompts and session starts: where turns begin, and where the model learns that the switch moved.
//!
//! The client reads `CLAUDE.md` once for each context, and earlier hook output stays in the history.
//! So the model is told only of a change, and "off" has to revoke "on" in words.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::Result;

use super::facts::COLD;
use super::{Inquiry, checkpoints};
use crate::config::{Gate, RoleChoice};
use crate::gate::event::{Action, Moment};
use crate::gate::{self, Audience, Decision, Facts, Verdict};
use crate::host::Folders;
use crate::roles;
use crate::store::session::State;
use crate::store::switch;
use crate::sys::{clock, files};
use crate::ui::text;

const LIMITS: &str = "limits";
const REVOKED: &str = "fable is now off. Its instructions about delegating and its edit limit no \
                       longer apply: edit files yourself as usual.";

/// Whether the instructions come from the hook, because no `CLAUDE.md` import carries them.
fn delivered_by_hook(folders: &Folders) -> bool {
    !folders.host.imports_instructions || folders.plugin_root.is_some()
}

fn instructions(folders: &Folders) -> String {
    let own = files::read_text(&folders.own("fable.md")).ok().flatten();
    let mut text = own.unwrap_or_else(|| folders.host.instructions.to_owned());
    if folders.plugin_root.is_some() {
        for role in roles::core_names() {
            text = text.replace(&format!("`{role}`"), &format!("`fable:{role}`"));
        }
    }
    text
}

pub fn session_start(inquiry: &Inquiry, fresh: bool, decision: &mut Decision) {
    let (context, id) = (inquiry.context, &inquiry.event.session);
    let by_hook = delivered_by_hook(&context.folders);
    // A resumed history still holds what it was told, and the next prompt corrects that if need be.
    let briefs =
        fresh || (by_hook && context.sessions.peek(id).is_none_or(|state| state.briefed.is_none()));
    let briefed = context.is_on || (!by_hook && switch::is_on(&context.folders));
    decision.tell(
        Audience::Model,
        (briefs && by_hook && briefed).then(|| instructions(&context.folders)),
    );
    let saved = context.sessions.open(id).and_then(|mut session| {
        let state = &mut session.state;
        if briefs {
            state.briefed = (fresh || briefed).then_some(briefed);
        }
        if fresh || !state.told.contains_key(LIMITS) {
            knows_only_the_instructions(state);
        }
        inquiry.locate(state);
        limits(inquiry, state, decision);
        session.save()
    });
    decision.survive("state", saved);
}

/// They state the default limits.
fn knows_only_the_instructions(state: &mut State) {
    state.is_news(LIMITS, &gate::limits(&Gate::default()));
}

pub fn prompt(inquiry: &Inquiry, typed: Option<&str>, decision: &mut Decision) {
    if let Err(error) = try_prompt(inquiry, typed, decision) {
        // Whatever cannot be noted as said would be said again at every prompt.
        *decision = Decision::default();
        decision.survive::<()>("state", Err(error));
    }
}

fn try_prompt(inquiry: &Inquiry, typed: Option<&str>, decision: &mut Decision) -> Result<()> {
    let (context, event) = (inquiry.context, inquiry.event);
    let (on, folders) = (context.is_on, &context.folders);
    let mut session = context.sessions.open(&event.session)?;
    let state = &mut session.state;
    if !decision.findings.is_empty() {
        let request = inquiry.latest_request().map(|request| request.time.to_string());
        state.is_news(COLD, &request.unwrap_or_default());
    }
    // A prompt that is held stays out of the history, and so would anything sent with it.
    if decision.verdict() == Verdict::Hold {
        return session.save().map(drop);
    }
    let prompt_id = event.prompt_id.clone().unwrap_or_default();
    match typed {
        Some(words) if on && inquiry.config().undo.enabled => {
            state.begin_turn(&prompt_id, Some(words.to_owned()));
        }
        Some(_) => state.begin_turn(&prompt_id, Some(String::new())),
        // A background task's notice continues the user's request.
        None => state.prompt_id = prompt_id,
    }
    inquiry.locate(state);
    let briefed =
        state.briefed.replace(on).unwrap_or_else(|| presumably_briefed(folders, &event.transcript));
    if briefed != on && folders.host.is_hooked {
        knows_only_the_instructions(state);
        let news = if on {
            format!("fable is now on. From here on, follow this:\n\n{}", instructions(folders))
        } else {
            REVOKED.to_owned()
        };
        decision.tell(Audience::Model, Some(news));
    }
    limits(inquiry, state, decision);
    for news in std::mem::take(&mut state.undone) {
        decision.tell(
            Audience::Model,
            Some(format!("fable: {news}. Read them again before you rely on them.")),
        );
    }
    let (began_turn, state) = (session.began_turn(), session.save()?);
    if began_turn {
        decision.survive("undo", checkpoints::next_turn(inquiry, &state));
    }
    Ok(())
}

/// Tells the model of limits that it has not heard, and the user if the quota has tightened them.
pub fn limits(inquiry: &Inquiry, state: &mut State, decision: &mut Decision) {
    if !inquiry.context.is_on {
        return;
    }
    notices(state, decision);
    // The client drops whatever a hook says along with a call that the user declines.
    let is_answered = matches!(inquiry.event.moment, Moment::Prompt { .. } | Moment::RoundTrip(_));
    let declined = state.asked.take_if(|_| is_answered);
    decision.tell(
        Audience::Model,
        declined.map(|asked| {
            format!("fable: the edit that was put to the user did not go through. {}", asked.advice)
        }),
    );
    let config = inquiry.config();
    let limits = gate::limits(&config.gate);
    // With no record, a conversation is taken to know them as they are, as it is for the switch.
    let has_record = state.told.contains_key(LIMITS) || config.quota.exceeded.is_some();
    if state.is_news(LIMITS, &limits) && has_record && inquiry.context.folders.host.is_hooked {
        decision.tell(
            Audience::Model,
            Some(format!("fable: your limits for each user request are now: {limits}")),
        );
    }
    let problem = config.problems.first().map(|problem| text::printable(&problem.to_string()));
    if state.is_news("config", problem.as_deref().unwrap_or_default()) {
        let news = |problem| {
            format!(
                "fable: {problem}. Any policy or undo.exclude that fable last read there still holds; `fable config` has the details."
            )
        };
        decision.tell(Audience::User, problem.map(news));
    }
    if state.is_news("quota", config.quota.exceeded.map_or("", |_| "strict")) {
        let above = config.quota.strict_above.unwrap_or_default();
        let news = |used| {
            format!(
                "fable: the client reports {used:.0}% of this week's quota used. While that is above {above}%, the strict preset applies."
            )
        };
        decision.tell(Audience::User, config.quota.exceeded.map(news));
    }
}

pub fn no_cheaper_model(inquiry: &Inquiry, state: &mut State, decision: &mut Decision) {
    if state.is_news("pointless", "told") {
        let start = inquiry.command_start();
        let way_out = format!(
            "fable: your main model is no dearer than the executor's, so delegating saves little. \
             Until your quota is back: {start}fable off, or {start}fable roles set executor \
             --model MODEL with a cheaper one."
        );
        decision.tell(Audience::User, Some(way_out));
    }
}

/// Codex shows only "Calling fable.delegate", and drops a server's progress notes.
pub fn launch(inquiry: &Inquiry, decision: &mut Decision) {
    let Moment::BeforeTool(Action::Launch(Some(name))) = &inquiry.event.moment else { return };
    let role = inquiry.config().known_role(name).ok().filter(|_| decision.verdict() < Verdict::Ask);
    let line = |role: RoleChoice| {
        text::printable(&format!(
            "fable: {} on {}, effort {}. `! fable status` shows what it is doing.",
            role.name, role.model, role.effort
        ))
    };
    decision.tell(Audience::User, role.map(line));
}

pub fn notices(state: &mut State, decision: &mut Decision) {
    state.notices.drain(..).for_each(|notice| decision.tell(Audience::User, Some(notice)));
}

/// With no record, a conversation saw the switch as it is now, unless that has moved since it began.
fn presumably_briefed(folders: &Folders, transcript: &str) -> bool {
    let moved_since = started(transcript)
        .zip(files::modified(&folders.switch()))
        .is_some_and(|(started, moved)| moved > started);
    switch::is_on(folders) != moved_since
}

/// The time of a transcript's first dated line. A fork keeps its parent's.
fn started(transcript: &str) -> Option<u64> {
    let mut head = Vec::new();
    File::open(Some(Path::new(transcript)).filter(|path| path.is_file())?)
        .ok()?
        .take(64 << 10)
        .read_to_end(&mut head)
        .ok()?;
    let head = String::from_utf8_lossy(&head);
    clock::parse(head.split_once("\"timestamp\":\"")?.1.split('"').next()?)
}
