//! Saves files before a tool changes them, and notes afterwards what the tool left.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use super::targets::{MOST_FILES, Target};
use crate::config::Undo;
use crate::gate::event::Event;
use crate::host::Folders;
use crate::store::session::State;
use crate::sys::clock::now;
use crate::undo::blobs::{self, Snapshot};
use crate::undo::journal::{self, Journal, Line, Touch};

const MOST_BYTES: u64 = 100 << 20;
/// Saving this much at once is worth checking the size limit for, ahead of the hourly check.
const PRUNE_AFTER_BYTES: u64 = 256 << 10;

pub fn before_tool(
    folders: &Folders,
    event: &Event,
    limits: &Undo,
    state: &State,
    targets: BTreeMap<String, Target>,
) -> Result<()> {
    // A bare `mkdir` is not worth a turn.
    if targets.iter().all(|(path, target)| target.folder && !Path::new(path).exists()) {
        return Ok(());
    }
    let mut journal = Journal::create(folders, &state.project, &state.turn_id)?;
    let mut lines = Vec::new();
    if !journal.has_header() {
        lines.push(Line::Turn(
            journal
                .next_header(Some(&event.session), state.prompt.as_deref().unwrap_or_default())?,
        ));
    }
    let (mut saved_files, mut saved_bytes, mut result) = (0, 0, Ok(()));

    for (path, Target { obstacle, folder, moved_from, alias }) in targets {
        let is_excluded = alias
            .iter()
            .chain([&path])
            .any(|name| crate::config::covers(&limits.exclude, &state.project, name));
        let (mut before, bytes) =
            match obstacle.or(is_excluded.then_some("excluded by your config")) {
                Some(why) => (Snapshot::uncovered(why), Vec::new()),
                None => Snapshot::of(Path::new(&path)),
            };
        // Later touches need only the fingerprint, to show whether anyone else came between.
        if let Snapshot::File { size, .. } = before
            && !journal.has_touched(&path)
        {
            (saved_files, saved_bytes) = (saved_files + 1, saved_bytes + size);
            if saved_files > MOST_FILES || saved_bytes > MOST_BYTES.min(limits.max_mb << 20) {
                before = Snapshot::uncovered("too much changed in one call");
            } else if let Err(error) = blobs::store(folders, &before, &bytes, false) {
                (before, result) = (Snapshot::uncovered("saving it failed"), Err(error));
            }
        }
        let (by, call) = (event.caller.name().to_owned(), event.call_id.clone());
        let touch = Touch {
            path,
            by,
            call,
            time: now(),
            background: event.in_background,
            folder,
            moved_from,
            before,
        };
        if !journal.repeats(&touch) {
            lines.push(Line::Touch(touch));
        }
    }
    journal.append(&lines)?;
    if saved_bytes >= PRUNE_AFTER_BYTES {
        journal::prune(folders, limits);
    }
    result
}

/// Knowing what the tool left is how undo later tells the agent's change from anyone else's.
pub fn after_tool(folders: &Folders, event: &Event, state: &State) -> Result<()> {
    // A background command has only just started.
    if event.in_background {
        return Ok(());
    }
    // The user may have typed a message while the tool ran.
    for mut journal in [&state.turn_id, &state.previous_turn]
        .into_iter()
        .filter_map(|turn| Journal::existing(folders, &state.project, turn))
    {
        let left = |path: String| Line::Left { after: Snapshot::in_place(&path).0, path };
        let lines: Vec<Line> = journal.touched_by(&event.call_id).into_iter().map(left).collect();
        if !lines.is_empty() {
            return journal.append(&lines);
        }
    }
    Ok(())
}
