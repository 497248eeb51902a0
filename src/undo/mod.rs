//! Takes turns back. The present is saved first, as a checkpoint of its own, so an undo can be undone.

mod history;

use std::path::Path;

use anyhow::{Context, Result, ensure};

pub use history::{History, Step};

use crate::store::blobs::{self, Snapshot};
use crate::store::checkpoints::{Checkpoint, Journal, Line, Touch};
use crate::store::{files, lock, now, unique_name};

/// Restores `steps`, and returns the number of the checkpoint that holds what they replaced.
pub fn apply(history: &History, from: u64, steps: &[&Step]) -> Result<u64> {
    let folders = &history.folders;
    let _lock = lock::folder(&folders.own("undo"))?;
    let earlier_undos = history.checkpoints.iter().filter(|one| one.header.session.is_none());
    earlier_undos
        .flat_map(Checkpoint::touches)
        .for_each(|touch| files::remove_draft(Path::new(&touch.path)));
    let mut lines = Vec::new();
    for step in steps {
        let present =
            blobs::save(folders, Path::new(&step.path), true).context("nothing was changed")?;
        ensure!(
            present == step.present,
            "nothing was changed: {} changed since the preview",
            step.path
        );
        let touch = Touch {
            path: step.path.clone(),
            by: "undo".to_owned(),
            call: String::new(),
            time: now(),
            edit_tool: false,
            new_folders: 0,
            before: Some(present),
        };
        // Written ahead of the restoring, so that a killed undo leaves a whole checkpoint.
        lines.extend([
            Line::Touch(touch),
            Line::Left { path: step.path.clone(), after: step.target.clone() },
        ]);
    }
    let mut journal = Journal::open(folders, &history.project, &unique_name(), true)?
        .context("cannot make a checkpoint")?;
    let Some(Line::Turn(header)) = journal.header(None, &format!("(undo of turn {from})"))? else {
        anyhow::bail!("cannot make a checkpoint");
    };
    let number = header.number;
    // Last, because a journal without a header is not a checkpoint.
    lines.push(Line::Turn(header));
    journal.append(&lines).and_then(|()| journal.sync()).context("nothing was changed")?;
    // Removals first: a file may be in the way of a folder that is to come back.
    let (removals, writes): (Vec<&Step>, Vec<&Step>) =
        steps.iter().partition(|step| step.target == Snapshot::Absent);
    for step in removals.into_iter().chain(writes) {
        let path = Path::new(&step.path);
        let restored = match &step.target {
            Snapshot::File { blob, mode, .. } => blobs::load(folders, blob)
                .and_then(|bytes| files::put_file(path, &bytes, Some(*mode))),
            Snapshot::Link { target } => files::put_link(path, target),
            Snapshot::Absent => files::remove(path).inspect(|()| {
                // Only an empty folder can be removed this way.
                _ = path
                    .ancestors()
                    .skip(1)
                    .take(step.new_folders)
                    .try_for_each(std::fs::remove_dir);
            }),
            Snapshot::Uncovered { .. } => Ok(()),
        };
        restored.with_context(|| {
            format!("stopped half-way; `fable undo {from}` finishes, and `fable undo` goes back")
        })?;
    }
    Ok(number)
}
