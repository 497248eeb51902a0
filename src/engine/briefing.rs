//! Prompts and session starts: where turns begin, and where the model learns that the switch moved.
//!
//! The client reads `CLAUDE.md` once for each context, and earlier hook output stays in the history.
//! So the model is told only of a change, and "off" has to revoke "on" in words.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::Result;

use super::facts::session_project;
use crate::gate::event::{Event, Host};
use crate::host::{Folders, Reply, variable};
use crate::roles::assets;
use crate::store::session::{self, Session};
use crate::store::{self, switch};
use crate::sys::files;

const REVOKED: &str = "fable is now off. Its instructions about delegating and its edit limit no \
                       longer apply: edit files yourself as usual.";

/// Whether the instructions come from the hook, because no `CLAUDE.md` import carries them.
fn delivered_by_hook(folders: &Folders) -> bool {
    folders.host == Host::Codex || variable("CLAUDE_PLUGIN_ROOT").is_some()
}

fn instructions(folders: &Folders) -> String {
    let shipped =
        if folders.host == Host::Codex { assets::CODEX_INSTRUCTIONS } else { assets::INSTRUCTIONS };
    let text = files::read_text(&folders.own("fable.md"))
        .ok()
        .flatten()
        .unwrap_or_else(|| shipped.to_owned());
    if folders.host == Host::Claude && delivered_by_hook(folders) {
        assets::ROLES.iter().fold(text, |text, (role, _)| {
            text.replace(&format!("`{role}`"), &format!("`fable:{role}`"))
        })
    } else {
        text
    }
}

pub fn session_start(folders: &Folders, event: &Event, fresh: bool) -> Reply {
    let by_hook = delivered_by_hook(folders);
    // A resumed history still holds what it was told, and the next prompt corrects that if need be.
    let is_settled = !fresh
        && (!by_hook
            || session::peek(folders, &event.session).is_some_and(|state| state.briefed.is_some()));
    if event.caller.role.is_some() || is_settled {
        return Reply::default();
    }
    let briefed = if by_hook { crate::hook::is_active(folders) } else { switch::is_on(folders) };
    let record = || -> Result<()> {
        let mut session = Session::open(folders, &event.session)?;
        session.state.briefed = (fresh || briefed).then_some(briefed);
        session.state.locate(|| session_project(event), &event.cwd);
        session.save()
    };
    if let Err(error) = record() {
        crate::hook::fail_open(folders, &event.session, "state", &format!("{error:#}"));
    }
    Reply::context((by_hook && briefed).then(|| instructions(folders)))
}

pub fn prompt(
    folders: &Folders,
    event: &Event,
    typed: Option<&str>,
    transcript: &str,
) -> Result<Reply> {
    if event.caller.role.is_some() {
        return Ok(Reply::default());
    }
    let on = crate::hook::is_active(folders);
    let undo = store::config::load(folders, Path::new(&event.cwd)).undo;
    let mut session = Session::open(folders, &event.session)?;
    let state = &mut session.state;
    let prompt_id = event.prompt_id.clone().unwrap_or_default();
    match typed {
        Some(words) => {
            state.begin_turn(
                &prompt_id,
                Some(if on && undo.enabled { words.to_owned() } else { String::new() }),
            );
        }
        // A background task's notice continues the user's request.
        None => state.prompt_id = prompt_id,
    }
    state.locate(|| session_project(event), &event.cwd);
    let briefed =
        state.briefed.replace(on).unwrap_or_else(|| presumably_briefed(folders, transcript));
    session.save()?;
    drop(session);
    crate::hook::tidy(folders, &undo);
    let news = || {
        if on {
            format!("fable is now on. From here on, follow this:\n\n{}", instructions(folders))
        } else {
            REVOKED.to_owned()
        }
    };
    Ok(Reply::context((briefed != on).then(news)))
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
    let time: jiff::Timestamp =
        head.split_once("\"timestamp\":\"")?.1.split('"').next()?.parse().ok()?;
    time.as_second().try_into().ok()
}
