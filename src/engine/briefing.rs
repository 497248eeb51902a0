//! What the model and the user are told of the switch and the limits.
//!
//! The client reads `CLAUDE.md` once for each context, and earlier hook output stays in the history.
//! So the model is told only of a change, and "off" has to revoke "on" in words.

use std::path::Path;

use super::Inquiry;
use crate::config::Gate;
use crate::gate::event::{Action, Moment};
use crate::gate::model::Tier;
use crate::gate::{self, Audience, Case, Decision};
use crate::host::Folders;
use crate::roles;
use crate::session::{State, Topic};
use crate::store::switch;
use crate::sys::{clock, files};
use crate::ui::text;

const REVOKED: &str = "fable is now off. Its instructions about delegating and its edit limit no \
                       longer apply: edit files yourself as usual.";

const PAUSED: &str =
    "none. The user has paused fable in this session, so do the work yourself as usual.";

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

pub fn session_start(inquiry: &Inquiry, fresh: bool, state: &mut State, decision: &mut Decision) {
    let context = inquiry.context;
    let by_hook = delivered_by_hook(&context.folders);
    // A resumed history still holds what it was told, and the next prompt corrects that if need be.
    if fresh || (by_hook && state.told.briefed.is_none()) {
        let briefed = context.is_on || (!by_hook && switch::is_on(&context.folders));
        if by_hook && briefed {
            decision.tell(Audience::Model, instructions(&context.folders));
        }
        if fresh || briefed {
            state.told.briefed = Some(briefed);
        }
    }
    if fresh || !state.told.has_heard_of(Topic::Limits) {
        knows_only_the_instructions(state);
    }
    inquiry.locate(state);
    limits(inquiry, state, decision);
}

/// They state the default limits.
fn knows_only_the_instructions(state: &mut State) {
    state.told.record(Topic::Limits, &gate::limits(&Gate::default()));
}

pub fn prompt(inquiry: &Inquiry, state: &mut State, decision: &mut Decision) {
    let is_on = inquiry.context.is_on;
    let folders = &inquiry.context.folders;
    let briefed = state.told.briefed.replace(is_on);
    let briefed = briefed.unwrap_or_else(|| presumably_briefed(folders, &inquiry.event.transcript));
    if briefed != is_on && folders.host.is_hooked {
        knows_only_the_instructions(state);
        let news = if is_on {
            format!("fable is now on. From here on, follow this:\n\n{}", instructions(folders))
        } else {
            REVOKED.to_owned()
        };
        decision.tell(Audience::Model, news);
    }
    limits(inquiry, state, decision);
    for news in std::mem::take(&mut state.undo.undone) {
        let news = format!("fable: {news}. Read them again before you rely on them.");
        decision.tell(Audience::Model, news);
    }
}

/// Tells the model of limits that it has not heard, and the user if the quota has tightened them.
pub fn limits(inquiry: &Inquiry, state: &mut State, decision: &mut Decision) {
    if !inquiry.context.is_on {
        return;
    }
    notices(state, decision);
    // The client drops whatever a hook says along with a call that the user declines.
    let is_answered = matches!(inquiry.event.moment, Moment::Prompt { .. } | Moment::RoundTrip(_));
    if is_answered && let Some(asked) = state.asked.take() {
        let lead = "fable: the call that was put to the user did not go through.";
        decision.tell(Audience::Model, format!("{lead} {}", asked.advice));
    }
    let config = inquiry.config();
    let limits = if state.turn.is_paused { PAUSED.to_owned() } else { gate::limits(&config.gate) };
    // With no record, a conversation is taken to know them as they are, as it is for the switch.
    let has_record = state.told.has_heard_of(Topic::Limits)
        || state.turn.is_paused
        || config.quota.exceeded.is_some();
    let is_news = state.told.record(Topic::Limits, &limits);
    if is_news && has_record && inquiry.context.folders.host.is_hooked {
        let news = format!("fable: your limits for each user request are now: {limits}");
        decision.tell(Audience::Model, news);
    }
    let problem = config.problems.first().map(|problem| text::printable(&problem.to_string()));
    if state.told.record(Topic::Config, problem.as_deref().unwrap_or_default())
        && let Some(problem) = problem
    {
        let comfort = "Any policy or undo.exclude that fable last read there still holds";
        let news = format!("fable: {problem}. {comfort}; `fable config` has the details.");
        decision.tell(Audience::User, news);
    }
    if state.told.record(Topic::Quota, config.quota.exceeded.map_or("", |_| "strict"))
        && let Some(used) = config.quota.exceeded
    {
        let above = config.quota.strict_above.unwrap_or_default();
        let news = format!(
            "fable: {used:.0}% of this week's quota is used. While that is above \
             {above}%, the strict preset applies."
        );
        decision.tell(Audience::User, news);
    }
}

/// Says when the limits stand aside because the main model is no dearer than the executor's.
pub fn main_model(case: &Case, state: &mut State, decision: &mut Decision) {
    let model = case.event.caller.model.as_deref().unwrap_or_default();
    // While it stands aside, the user may have taken the advice and changed the executor.
    if !state.told.record(Topic::MainModel, model) && !state.told.has_heard_of(Topic::Aside) {
        return;
    }
    // Nothing is cheaper than the smallest, so there is nothing to suggest.
    let is_even = case.caller_tier() > Some(Tier::Small) && case.has_no_cheaper_model();
    if !case.config.gate.enabled
        || !state.told.record(Topic::Aside, if is_even { "yes" } else { "" })
    {
        return;
    }
    let news = if is_even {
        "fable: your model is no dearer than the executor's, so do the work yourself, with no limits."
    } else {
        "fable: the executor is now cheaper than you, so your limits apply again."
    };
    decision.tell(Audience::Model, news.to_owned());
    if is_even && state.told.record(Topic::NoCheaperModel, "told") {
        let start = case.facts.command_start();
        let line = format!(
            "fable stands aside: your main model is no dearer than the executor's, so delegating \
             would save nothing. To choose a cheaper executor: {start}fable roles set executor \
             --model MODEL"
        );
        decision.tell(Audience::User, line);
    }
}

/// Codex shows only "Calling fable.delegate", and drops a server's progress notes.
pub fn launch(inquiry: &Inquiry, decision: &mut Decision) {
    let Moment::BeforeTool(Action::Launch(Some(name))) = &inquiry.event.moment else { return };
    let Ok(role) = inquiry.config().known_role(name) else { return };
    let line = format!(
        "fable: {} on {}, effort {}. `! fable status` shows what it is doing.",
        role.name, role.model, role.effort
    );
    decision.tell(Audience::User, text::printable(&line));
}

pub fn notices(state: &mut State, decision: &mut Decision) {
    for notice in state.told.notices.drain(..) {
        decision.tell(Audience::User, notice);
    }
}

/// With no record, a conversation saw the switch as it is now, unless that has moved since it began.
fn presumably_briefed(folders: &Folders, transcript: &str) -> bool {
    let moved_since = started(Path::new(transcript))
        .zip(files::modified(&folders.switch()))
        .is_some_and(|(started, moved)| moved > started);
    switch::is_on(folders) != moved_since
}

/// The time of a transcript's first dated line. A fork keeps its parent's.
fn started(transcript: &Path) -> Option<u64> {
    let head = files::read_start(transcript, 64 << 10).ok()?;
    let head = String::from_utf8_lossy(&head);
    clock::parse(head.split_once("\"timestamp\":\"")?.1.split('"').next()?)
}
