use anyhow::Result;
use clap::Args;

use super::{Listing, current_folder, print, say};
use crate::host::Folders;
use crate::store::log::{self, Entry};
use crate::ui::screen;
use crate::ui::text::{self, local_time};

#[derive(Args)]
pub struct Arguments {
    /// How many of the latest entries [default: 30, or all with --json]
    #[arg(short = 'n', long, value_name = "N")]
    last: Option<usize>,
    #[command(flatten)]
    listing: Listing,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let mut entries = Vec::new();
    for folders in Folders::all(arguments.listing.host.host)? {
        entries.extend(log::read(&folders)?);
    }
    entries.sort_by_key(|entry| entry.time);
    let last = arguments.last.unwrap_or(if arguments.listing.json { usize::MAX } else { 30 });
    let entries = &entries[entries.len().saturating_sub(last)..];
    if arguments.listing.json {
        let lines =
            entries.iter().map(|entry| Ok(text::inert_json(&serde_json::to_string(entry)?) + "\n"));
        return print(&lines.collect::<Result<String>>()?);
    } else if entries.is_empty() {
        return say(
            "The log is empty: nothing has been denied, rerouted or let through on an error.",
        );
    }
    let cwd = current_folder()?;
    let row = |entry: &Entry| {
        let run = entry.run.as_ref().map(|run| {
            let output = run
                .tokens
                .as_ref()
                .map(|tokens| format!(", {} output tokens", tokens["output_tokens"]))
                .unwrap_or_default();
            format!(
                "{}, depth {}{}{output}",
                run.model,
                run.depth,
                run.outcome.as_ref().map(|outcome| format!(", {outcome}")).unwrap_or_default()
            )
        });
        let file = entry.file.as_ref().map(|file| text::shown_from(&cwd.to_string_lossy(), file));
        let about = file.or(run).or_else(|| entry.detail.clone()).unwrap_or_default();
        vec![
            local_time(entry.time),
            entry.session.chars().take(8).collect(),
            entry.role.clone().unwrap_or_default(),
            entry.event.clone(),
            entry.rule.clone(),
            about,
        ]
    };
    let headings = ["time", "session", "agent", "event", "rule", "about"];
    print(&screen::table(&headings, entries.iter().map(row)))
}
