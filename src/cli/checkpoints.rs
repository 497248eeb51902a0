use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::json;

use super::{Listing, current_folder, print, print_json, say};
use crate::ui::screen::{DIM, HEADING, paint};
use crate::ui::text::{local_time, printable, shown_from};
use crate::undo::History;
use crate::undo::journal::Checkpoint;

const MOST_TURNS: usize = 20;
const MOST_FILES: usize = 8;

pub(super) fn run(arguments: &Listing) -> Result<()> {
    let history = History::find(arguments.host.host, &current_folder()?)?;
    let time = |turn: &Checkpoint| crate::sys::clock::timestamp(turn.header.time);
    if arguments.json {
        let described = history.checkpoints.iter().map(|turn| {
            let files: Vec<_> = editors(turn)
                .into_iter()
                .map(|(path, by)| json!({ "path": path, "by": by }))
                .collect();
            json!({
                "number": turn.header.number,
                "time": time(turn),
                "session": turn.header.session,
                "prompt": turn.header.prompt,
                "files": files,
            })
        });
        return print_json(&described.collect::<Vec<_>>());
    } else if history.checkpoints.is_empty() {
        return say("This project has no checkpoints yet. While fable is on, it saves one for \
                    each turn that edits a file.");
    }
    let mut text = String::new();
    for turn in &history.checkpoints[history.checkpoints.len().saturating_sub(MOST_TURNS)..] {
        text += &format!(
            "{}  {}  {}\n",
            paint(HEADING, &format!("{:>3}", turn.header.number)),
            local_time(time(turn)),
            printable(&turn.header.prompt)
        );
        let files = editors(turn);
        for (path, by) in files.iter().take(MOST_FILES) {
            let by = by.iter().copied().collect::<Vec<_>>().join(", ");
            text += &format!(
                "     {} {}\n",
                shown_from(&history.project, path),
                paint(DIM, &format!("({})", printable(&by)))
            );
        }
        if files.len() > MOST_FILES {
            text += &format!("     and {} more\n", files.len() - MOST_FILES);
        }
    }
    print(&text)
}

fn editors(turn: &Checkpoint) -> BTreeMap<&str, BTreeSet<&str>> {
    let mut files: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for touch in turn.touches().filter(|touch| !touch.folder) {
        files.entry(&touch.path).or_default().insert(&touch.by);
    }
    files
}
