use std::path::Path;

use anyhow::Result;
use clap::Args;

use super::{HostChoice, current_folder, print, print_json, say, tidy};
use crate::sys::files;
use crate::transcript::period::Period;
use crate::usage::{self, Grouping, Query, view};

#[derive(Args)]
#[command(after_help = "Examples:\n  fable report\n  fable report --since 2026-12-01 --by day\n  \
                        fable report --all --project . --csv")]
pub struct Arguments {
    /// From this day, such as 2026-12-01, yesterday or 30d [default: 7d]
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
    /// List every row of this grouping, in place of the overview
    #[arg(long, ignore_case = true)]
    by: Option<Grouping>,
    /// Print JSON
    #[arg(long, conflicts_with = "csv")]
    json: bool,
    /// Print the rows as CSV
    #[arg(long)]
    csv: bool,
    #[command(flatten)]
    host: HostChoice,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let folders = arguments.host.folders()?;
    let is_open_ended = arguments.all || arguments.until.is_some() || arguments.session.is_some();
    let period = Period::new(
        arguments.since.as_deref().or((!is_open_ended).then_some("7d")),
        arguments.until.as_deref(),
    )?;
    let cwd = current_folder()?;
    let is_path = |project: &str| {
        project.starts_with(['.', '/']) || (project.contains('/') && Path::new(project).is_dir())
    };
    let project = arguments.project.map(|project| {
        if is_path(&project) {
            crate::host::project_of(&files::real_path(&cwd.join(project)).to_string_lossy())
        } else {
            project
        }
    });
    let report = usage::report(
        &folders,
        &Query { period, project, session: arguments.session, by: arguments.by },
    )?;
    if arguments.json {
        print_json(&report)
    } else if arguments.csv {
        report
            .notes
            .iter()
            .for_each(|note| anstream::eprintln!("{}", crate::ui::text::printable(note)));
        print(&view::csv(&report)?)
    } else if report.files == 0 {
        say(&format!(
            "No transcripts under {} yet. Use {} for a while, then run this again.",
            tidy(&folders.root),
            folders.host.title
        ))
    } else if report.total.messages == 0 {
        say("No usage matches. `fable report --all` covers every transcript.")?;
        report.notes.iter().try_for_each(|note| say(note))
    } else {
        print(&view::text(&report, arguments.by.is_none()))
    }
}
