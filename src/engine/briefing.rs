//! Prompts and session starts: where turns begin, and where the model learns that the switch moved.
//!
//! The client reads `CLAUDE.md` once for each context, and earlier hook output stays in the history.
//! So the model is told only of a change, and "off" has to revoke "on" in words.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::Inquiry;
use crate::gate::{Audience, Decision};
use crate::host::Folders;
use crate::roles;
use crate::store::switch;
use crate::sys::{clock, files};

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
    if !fresh
        && (!by_hook || context.sessions.peek(id).is_some_and(|state| state.briefed.is_some()))
    {
        return;
    }
    let briefed = context.is_on || (!by_hook && switch::is_on(&context.folders));
    let saved = context.sessions.open(id).and_then(|mut session| {
        session.state.briefed = (fresh || briefed).then_some(briefed);
        inquiry.locate(&mut session.state);
        session.save()
    });
    decision.survive("state", saved);
    decision.tell(Audience::Model, (by_hook && briefed).then(|| instructions(&context.folders)));
}

pub fn prompt(inquiry: &Inquiry, typed: Option<&str>, transcript: &str, decision: &mut Decision) {
    let (context, event) = (inquiry.context, inquiry.event);
    let (on, folders) = (context.is_on, &context.folders);
    let Some(mut session) = decision.survive("state", context.sessions.open(&event.session)) else {
        return;
    };
    let state = &mut session.state;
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
        state.briefed.replace(on).unwrap_or_else(|| presumably_briefed(folders, transcript));
    if decision.survive("state", session.save()).is_some() && briefed != on {
        let news = if on {
            format!("fable is now on. From here on, follow this:\n\n{}", instructions(folders))
        } else {
            REVOKED.to_owned()
        };
        decision.tell(Audience::Model, Some(news));
    }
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
