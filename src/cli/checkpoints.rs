use std::collections::BTreeSet;

use anyhow::Result;

use super::{Listing, current_folder, print, print_json, say};
use crate::ui::screen::{DIM, HEADING, paint};
use crate::ui::text::{local_time, printable, shown_from};
use crate::undo::{History, Listed};

const MOST_TURNS: usize = 20;
const MOST_FILES: usize = 8;

pub(super) fn run(arguments: &Listing) -> Result<()> {
    let history = History::find(arguments.host.host, &current_folder()?)?;
    let turns = history.list();
    if arguments.json {
        print_json(&turns)
    } else if turns.is_empty() {
        say(
            "This project has no checkpoints yet. While fable is on, it saves one for each turn that changes a file.",
        )
    } else {
        print(
            &turns[turns.len().saturating_sub(MOST_TURNS)..]
                .iter()
                .map(|turn| describe(turn, &history.top))
                .collect::<String>(),
        )
    }
}

fn describe(turn: &Listed, root: &str) -> String {
    let mut text = format!(
        "{}  {}  {}\n",
        paint(HEADING, &format!("{:>3}", turn.number)),
        local_time(turn.time),
        printable(&turn.prompt)
    );
    let agents: BTreeSet<_> = turn.files.iter().flat_map(|file| &file.tasks).collect();
    let joined =
        |names: &BTreeSet<String>| names.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
    for file in turn.files.iter().take(MOST_FILES) {
        let tasks = if agents.len() > 1 && !file.tasks.is_empty() {
            format!(": {}", joined(&file.tasks))
        } else {
            String::new()
        };
        text += &format!(
            "     {} {}\n",
            shown_from(root, &file.path),
            paint(DIM, &printable(&format!("({}{tasks})", joined(&file.by))))
        );
    }
    if turn.files.len() > MOST_FILES {
        text += &format!("     and {} more\n", turn.files.len() - MOST_FILES);
    } else if turn.files.is_empty() {
        text += &format!("     {}\n", paint(DIM, "(commands whose changes cannot be seen here)"));
    }
    text
}
