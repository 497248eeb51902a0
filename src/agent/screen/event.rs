//! What a part of the screen asks of the whole. Commands and dialogs return these, and only
//! [`App`](super::app::App) acts on them.

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::dialog::Dialog;
use super::entry::Entry;
use super::menu::aligned;
use crate::agent::crew::Crew;
use crate::agent::events::Answer;

pub type AppEvents = Vec<AppEvent>;

pub enum AppEvent {
    Show(Entry),
    Open(Dialog),
    Start(Work),
    /// To the question that is in front.
    Answer(Answer),
    SetInput(String),
    /// The conversation is to be drawn anew from the session's records.
    SessionChanged,
    /// The ids of the sessions just shown, which row numbers now stand for.
    SessionsListed(Vec<String>),
    ShowReasoning(bool),
    Copy(String),
    Leave,
}

type Run = Box<dyn FnOnce(&Crew, &CancellationToken) -> Result<AppEvents> + Send>;

/// What runs behind the screen, one at a time.
pub struct Work {
    pub label: &'static str,
    /// Whether it is long enough for the user to look away, so that its end rings the bell.
    pub rings: bool,
    pub run: Run,
}

impl Work {
    pub fn short(
        label: &'static str,
        run: impl FnOnce(&Crew, &CancellationToken) -> Result<AppEvents> + Send + 'static,
    ) -> Self {
        Self { label, rings: false, run: Box::new(run) }
    }

    pub fn long(
        label: &'static str,
        run: impl FnOnce(&Crew, &CancellationToken) -> Result<AppEvents> + Send + 'static,
    ) -> Self {
        Self { label, rings: true, run: Box::new(run) }
    }
}

impl AppEvent {
    pub fn say(text: impl Into<String>) -> Self {
        Self::Show(Entry::Notice(text.into()))
    }

    pub fn table(headings: &[&str], rows: Vec<Vec<String>>) -> Self {
        if rows.is_empty() {
            return Self::say("There is nothing to list yet.");
        }
        Self::Show(Entry::Report(aligned(headings, rows).join("\n")))
    }
}
