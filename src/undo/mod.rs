//! Takes turns back. The present is saved first, as a checkpoint of its own, so an undo can be undone.

pub mod blobs;
pub mod capture;
mod history;
pub mod journal;
mod steps;
pub mod targets;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

pub use history::History;
pub use steps::Step;

use crate::sys::clock::{now, unique_name};
use crate::sys::{files, lock};
use crate::undo::blobs::Snapshot;
use crate::undo::journal::{Checkpoint, Header, Journal, Line, Touch};

/// Restores `steps`, and returns the number of the checkpoint that holds what they replaced.
pub fn apply(history: &History, turns: &[Checkpoint], steps: &[&Step]) -> Result<u64> {
    let from = turns[0].header.number;
    let _lock = lock::folder(&history.folders.own("undo"))?;
    let earlier_undos = history.checkpoints.iter().filter(|one| one.header.session.is_none());
    earlier_undos
        .flat_map(Checkpoint::touches)
        .for_each(|touch| files::remove_draft(Path::new(&touch.path)));
    let number = save_present(history, from, steps).context("nothing was changed")?;
    for turn in turns {
        // If this fails, later edits are merely filed under the old turn.
        _ = turn.close();
    }
    restore(history, steps).with_context(|| {
        format!("stopped half-way; `fable undo {from}` finishes, and `fable undo` goes back")
    })?;
    Ok(number)
}

fn save_present(history: &History, from: u64, steps: &[&Step]) -> Result<u64> {
    let mut lines = Vec::new();
    for step in steps {
        let (before, bytes) = Snapshot::in_place(&step.path);
        ensure!(before == step.present, "{} changed since the preview", step.path);
        blobs::store(&history.folders, &before, &bytes, true)?;
        let touch = Touch {
            path: step.path.clone(),
            by: "undo".to_owned(),
            call: String::new(),
            time: now(),
            background: false,
            folder: step.is_only_a_folder(),
            moved_from: None,
            before,
        };
        // Written ahead of the restoring, so that a killed undo leaves a whole checkpoint.
        lines.extend([
            Line::Touch(touch),
            Line::Left { path: step.path.clone(), after: step.target.clone() },
        ]);
    }
    let mut journal = Journal::create(&history.folders, &history.project, &unique_name())?;
    let header = Header {
        typed_in: history.folders.host.current_session(),
        ..journal.next_header(None, &format!("(undo of turn {from})"))?
    };
    let number = header.number;
    // Last, because a journal without a header is not a checkpoint.
    lines.push(Line::Turn(header));
    journal.append(&lines)?;
    journal.sync()?;
    Ok(number)
}

fn restore(history: &History, steps: &[&Step]) -> Result<()> {
    // Removals first and deepest first, since a file may stand where a folder was, or the reverse.
    for step in steps.iter().rev() {
        match (&step.present, &step.target) {
            (Snapshot::Absent, _) | (Snapshot::Folder { .. }, Snapshot::Folder { .. }) => {}
            // A folder that still holds something stays.
            (Snapshot::Folder { .. }, _) => _ = fs::remove_dir(&step.path),
            (_, Snapshot::Absent | Snapshot::Folder { .. }) => {
                files::remove(Path::new(&step.path))?;
            }
            _ => {}
        }
    }
    // Deepest first again, so that a read-only folder is filled before it gets its mode.
    for step in steps.iter().rev() {
        let path = Path::new(&step.path);
        match &step.target {
            Snapshot::File { blob, mode, .. } => {
                files::put_file(path, &blobs::load(&history.folders, blob)?, Some(*mode))?;
            }
            Snapshot::Link { target } => files::put_link(path, target)?,
            Snapshot::Folder { mode } => {
                let made = fs::create_dir_all(path).and_then(|()| files::set_mode(path, *mode));
                made.with_context(|| format!("cannot create {}", step.path))?;
            }
            Snapshot::Absent | Snapshot::Uncovered { .. } => {}
        }
    }
    Ok(())
}
