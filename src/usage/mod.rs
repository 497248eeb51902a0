//! Where the tokens went, read offline from a client's own transcripts.

mod summary;
pub mod view;

use std::path::Path;

use anyhow::Result;

pub use summary::{Grouping, Report};

use crate::config::Section;
use crate::host::{Folders, Host};
use crate::store;
use crate::transcript::{claude, codex, period, scan};

pub struct Query {
    pub period: period::Period,
    pub project: Option<String>,
    pub session: Option<String>,
    pub by: Option<Grouping>,
}

pub fn report(folders: &Folders, query: &Query) -> Result<Report> {
    let config = store::config::load(folders, Path::new(""));
    let prices =
        folders.host.has_prices.then(|| crate::config::Prices::load(config.prices)).transpose()?;
    let ledger = match folders.host {
        Host::Claude => {
            scan::scan(&folders.root.join("projects"), &query.period, &claude::Transcripts)
        }
        Host::Codex => scan::scan(&folders.root.join("sessions"), &query.period, &codex::Rollouts),
    };
    let mut report = summary::summarize(folders, &ledger, prices.as_ref(), query)?;
    report.notes.extend(
        config
            .problems
            .iter()
            .filter(|problem| matches!(problem.section, Section::Prices | Section::WholeFile))
            .map(ToString::to_string),
    );
    Ok(report)
}
