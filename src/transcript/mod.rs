//! Reads the clients' transcripts, as usage and as ordered events. Nothing here prices or prints.

pub mod agent;
pub mod claude;
pub mod codex;
pub mod conversation;
pub mod ledger;
pub mod period;
pub mod scan;
mod skim;
pub mod spend;
pub mod tail;

use crate::sys::paths;
use ledger::Origin;

/// Which part of the history is wanted.
pub struct Selection {
    pub period: period::Period,
    pub project: Option<String>,
    pub session: Option<String>,
    /// Part of a model's id, in lower case.
    pub model: Option<String>,
}

impl Selection {
    pub fn includes(&self, origin: &Origin) -> bool {
        self.includes_session(origin)
            && self.model.as_ref().is_none_or(|part| origin.model.to_lowercase().contains(part))
    }

    /// On whichever model.
    pub fn includes_session(&self, origin: &Origin) -> bool {
        let project = paths::tidy(&origin.project);
        let in_project = |wanted: &String| {
            if paths::is_absolute(wanted) {
                paths::is_within(wanted, &project) || claude::slug(wanted) == project
            } else {
                claude::slug(&project).to_lowercase().contains(&claude::slug(wanted).to_lowercase())
                    && (wanted.is_ascii() || project.contains(wanted))
            }
        };
        self.project.as_ref().is_none_or(in_project)
            && self.session.as_ref().is_none_or(|start| origin.session.starts_with(start))
    }
}
