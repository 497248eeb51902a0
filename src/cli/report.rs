use anyhow::Result;
use clap::Args;

use super::filters::Filters;
use super::{HostChoice, print, print_json, say, tidy};
use crate::host::Folders;
use crate::sys::clock;
use crate::ui::screen::{HEADING, paint};
use crate::ui::text::printable;
use crate::usage::{self, Grouping, Query, Report, csv, view};
use crate::week::Week;

#[derive(Args)]
#[command(after_help = "Examples:\n  fable report\n  fable report --since 2026-12-01 --by day\n  \
                        fable report --all --project . --csv")]
pub struct Arguments {
    #[command(flatten)]
    filters: Filters,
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

pub fn run(arguments: &Arguments) -> Result<()> {
    let folders = arguments.host.folders()?;
    // A client whose week is not known goes by another's.
    let any_reset = Folders::all(arguments.host.host)?.iter().find_map(reset_of);
    let mut report = report_on(&folders, arguments, reset_of(&folders).or(any_reset))?;
    let others =
        Folders::all(arguments.host.host)?.into_iter().filter(|other| other.root != folders.root);
    let mut titles = vec![folders.host.title];
    for other in others {
        let more = report_on(&other, arguments, reset_of(&other).or(any_reset))?;
        if more.files > 0 {
            titles.push(other.host.title);
            report.other_hosts.push(more);
        }
    }
    if arguments.json {
        return print_json(&report);
    } else if arguments.csv {
        let others = report.other_hosts.iter().map(|other| {
            format!(
                "These rows are {}'s; --host {} gives the other client's.",
                folders.host.title, other.host
            )
        });
        report
            .notes
            .iter()
            .cloned()
            .chain(others)
            .for_each(|note| anstream::eprintln!("{}", printable(&note)));
        return print(&csv::text(&report)?);
    }
    let all: Vec<(&str, &Report)> =
        titles.into_iter().zip([&report].into_iter().chain(&report.other_hosts)).collect();
    let used: Vec<_> = all.iter().filter(|(_, report)| report.total.messages > 0).collect();
    if all.iter().all(|(_, report)| report.files == 0) {
        return say(&no_transcripts(&folders));
    } else if used.is_empty() {
        say("No usage matches. `fable report --all` covers every transcript.")?;
        return all.iter().flat_map(|(_, report)| &report.notes).try_for_each(|note| say(note));
    }
    let section = |(title, report): &&(&str, &Report)| {
        let heading = if all.len() > 1 {
            paint(HEADING, &format!("== {title} ==")) + "\n"
        } else {
            String::new()
        };
        heading + &view::text(report, arguments.by.is_none())
    };
    print(&used.iter().map(section).collect::<Vec<_>>().join("\n"))
}

fn reset_of(folders: &Folders) -> Option<u64> {
    Week::read(folders, clock::now()).start()
}

fn report_on(folders: &Folders, arguments: &Arguments, reset: Option<u64>) -> Result<Report> {
    // A program's output should not depend on what happens to be known.
    let is_for_a_person = !arguments.json && !arguments.csv;
    let since = if is_for_a_person && reset.is_some() { "reset" } else { "7d" };
    let query = Query {
        selection: arguments.filters.selection(Some(since), reset)?,
        as_main: arguments.filters.as_main.clone(),
        by: arguments.by,
        reset,
    };
    usage::report(folders, &query)
}

pub fn no_transcripts(folders: &Folders) -> String {
    format!(
        "No transcripts under {} yet. Use {} for a while, then run this again.",
        tidy(&folders.root),
        folders.host.title
    )
}
