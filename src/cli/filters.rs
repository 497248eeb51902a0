//! The part of the history that `report` and `replay` cover.

use std::path::Path;

use anyhow::{Context, Result};
use clap::Args;

use super::current_folder;
use crate::host;
use crate::sys::{clock, files};
use crate::transcript::Selection;
use crate::transcript::period::Period;

#[derive(Args)]
pub struct Filters {
    /// From this day, such as 2026-12-01, yesterday or 30d, or from the quota's last reset
    /// [default for report: reset, or else 7d]
    #[arg(long, value_name = "DATE")]
    since: Option<String>,
    /// Up to and including this day
    #[arg(long, value_name = "DATE")]
    until: Option<String>,
    /// Every transcript, however old
    #[arg(long, conflicts_with_all = ["since", "until"])]
    all: bool,
    /// One project: its folder, or part of its name [default: this folder]
    #[arg(long, num_args = 0..=1, default_missing_value = ".")]
    project: Option<String>,
    /// One session, whole: its id, or the start of it
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Only what ran on this model: its family, such as fable, or its id
    #[arg(long, conflicts_with = "as_main")]
    model: Option<String>,
    /// Treat and price the main agent as this model, such as fable
    #[arg(long, value_name = "MODEL")]
    pub as_main: Option<String>,
}

impl Filters {
    /// `reset` is when the quota's week began.
    pub fn selection(
        &self,
        by_default_since: Option<&str>,
        reset: Option<u64>,
    ) -> Result<Selection> {
        let is_open_ended = self.all || self.until.is_some() || self.session.is_some();
        let by_default_since = if is_open_ended { None } else { by_default_since };
        let mut since = self.since.as_deref().or(by_default_since).map(str::to_owned);
        if since.as_ref().is_some_and(|since| since.trim().eq_ignore_ascii_case("reset")) {
            let reset = reset.context(
                "--since reset: the quota's week is not known; `fable week` says how to get it",
            )?;
            since = Some(clock::timestamp(reset).to_string());
        }
        let cwd = current_folder()?;
        let project = self.project.clone().map(|project| {
            let is_path = project.starts_with('.')
                || Path::new(&project).has_root()
                || (project.contains('/') && Path::new(&project).is_dir());
            if is_path { host::project_of(&files::real_text(&cwd.join(project))) } else { project }
        });
        Ok(Selection {
            period: Period::new(since.as_deref(), self.until.as_deref())?,
            project,
            session: self.session.clone(),
            model: self.model.as_ref().map(|model| model.trim().to_lowercase().replace("[1m]", "")),
        })
    }
}
