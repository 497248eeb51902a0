//! Reads the clients' transcripts, as usage and as ordered events. Nothing here prices or prints.

pub mod agent;
pub mod claude;
pub mod codex;
pub mod conversation;
pub mod ledger;
pub mod period;
pub mod scan;
pub mod tail;

use crate::sys::paths;
use ledger::Origin;

/// Which part of the history is wanted.
pub struct Selection {
    pub period: period::Period,
    pub project: Option<String>,
    pub session: Option<String>,
}

impl Selection {
    pub fn includes(&self, origin: &Origin) -> bool {
        let in_project = |wanted: &String| match wanted.strip_prefix('/') {
            Some(_) => {
                paths::is_within(wanted, &origin.project) || claude::slug(wanted) == origin.project
            }
            None => {
                claude::slug(&origin.project)
                    .to_lowercase()
                    .contains(&claude::slug(wanted).to_lowercase())
                    && (wanted.is_ascii() || origin.project.contains(wanted))
            }
        };
        self.project.as_ref().is_none_or(in_project)
            && self.session.as_ref().is_none_or(|start| origin.session.starts_with(start))
    }
}
