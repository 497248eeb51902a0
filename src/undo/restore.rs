//! Takes changes back. The present is saved first, as a checkpoint of its own, so an undo can be undone.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::blobs::{self, Snapshot};
use super::history::Scope;
use super::holds;
use super::journal::{self, Checkpoint, Header, Journal, Line, Touch};
use super::steps::{Needs, Step};
use crate::host::Folders;
use crate::session::Session;
use crate::sys::{clock, files, lock};
use crate::ui::text::{count, shown_from};

pub struct Restored {
    /// The checkpoint that holds what was replaced.
    pub saved_as: u64,
    /// The paths that could not be restored after all, and why.
    pub failures: Vec<(String, String)>,
}

/// Restores the steps that need no more than `given`.
pub fn apply(scope: &Scope, mut steps: Vec<Step>, given: Needs) -> Result<Restored> {
    let folders = &scope.history.folders;
    let _lock = lock::folder(&folders.own("undo"))?;
    let earlier_undos = scope.history.checkpoints.iter().filter(|one| one.header.session.is_none());
    earlier_undos
        .flat_map(Checkpoint::touches)
        .for_each(|touch| files::remove_draft(Path::new(&touch.path)));
    steps.retain(|step| step.needs <= given);
    let (saved_as, mut journal) = save_present(scope, &steps).context("nothing was changed")?;
    for turn in scope.turns.iter().filter(|_| !scope.request.only) {
        // If this fails, later edits are merely filed under the old turn.
        _ = scope.checkpoint(*turn).retire();
    }
    // Deepest first, since a file may stand where a folder was, or the reverse. What merely goes,
    // goes last: by then it is known whether the rest came back.
    let in_the_way: BTreeSet<String> =
        steps.iter().flat_map(|step| step.origin.in_the_way.clone()).collect();
    let makes_room = |step: &Step| {
        in_the_way.contains(&step.path) || (step.target != Snapshot::Absent && !is_same_kind(step))
    };
    attempt(&mut steps, makes_room, clear);
    attempt(&mut steps, |step| step.target != Snapshot::Absent, |step| put(folders, step));
    holds::spread(&mut steps);
    attempt(&mut steps, |step| step.target == Snapshot::Absent, clear);
    let (failed, done): (Vec<Step>, Vec<Step>) =
        steps.into_iter().partition(|step| step.needs == Needs::Impossible);
    if failed.is_empty() {
        // Without this line the checkpoint is still whole, and only read more warily.
        _ = journal.append(&[Line::Closed { at: clock::instant() }]);
    }
    tell_the_model(scope, &done);
    Ok(Restored {
        saved_as,
        failures: failed.into_iter().map(|step| (step.path, step.why)).collect(),
    })
}

fn is_same_kind(step: &Step) -> bool {
    let is_folder = |snapshot: &Snapshot| matches!(snapshot, Snapshot::Folder { .. });
    step.present == Snapshot::Absent || is_folder(&step.present) == is_folder(&step.target)
}

/// One failure does not stop the others.
fn attempt(steps: &mut [Step], is_due: impl Fn(&Step) -> bool, act: impl Fn(&Step) -> Result<()>) {
    for step in steps.iter_mut().rev().filter(|step| step.needs < Needs::Impossible && is_due(step))
    {
        if let Err(error) = act(step) {
            step.raise(Needs::Impossible, &error.root_cause().to_string());
        }
    }
}

fn clear(step: &Step) -> Result<()> {
    let path = Path::new(&step.path);
    match step.present {
        // A folder that still holds something stays, but empty ones do not keep a file from its place.
        Snapshot::Folder { .. } if step.target == Snapshot::Absent => _ = fs::remove_dir(path),
        Snapshot::Folder { .. } => walkdir::WalkDir::new(path)
            .contents_first(true)
            .into_iter()
            .flatten()
            .for_each(|entry| _ = fs::remove_dir(entry.path())),
        _ if files::blocking_ancestor(path).is_some() => {}
        _ => files::remove(path)?,
    }
    Ok(())
}

fn put(folders: &Folders, step: &Step) -> Result<()> {
    let path = Path::new(&step.path);
    match (&step.target, &step.present) {
        (Snapshot::File { blob, mode, inode, .. }, Snapshot::File { inode: now, .. })
            if inode.0.is_some() && inode.0 == now.0 =>
        {
            files::rewrite(path, &blobs::load(folders, blob)?, *mode)
        }
        (Snapshot::File { blob, mode, .. }, _) => {
            files::put_file(path, &blobs::load(folders, blob)?, Some(*mode))
        }
        (Snapshot::Link { target }, _) => files::put_link(path, target),
        (Snapshot::Folder { mode }, _) => {
            Ok(fs::create_dir_all(path).and_then(|()| files::set_mode(path, *mode))?)
        }
        _ => Ok(()),
    }
}

fn save_present(scope: &Scope, steps: &[Step]) -> Result<(u64, Journal)> {
    let (folders, first) = (&scope.history.folders, &scope.first().header);
    let mut lines = Vec::new();
    for step in steps {
        let (before, bytes) = Snapshot::in_place(&step.path);
        ensure!(before == step.present, "{} changed since the preview", step.path);
        blobs::store(folders, &before, &bytes, true)?;
        step.merged
            .iter()
            .try_for_each(|merged| blobs::store(folders, &step.target, merged, true).map(drop))?;
        let (path, at) = (step.path.clone(), clock::instant());
        let touch = Touch {
            path: path.clone(),
            by: "undo".to_owned(),
            time: clock::now(),
            at,
            typed: true,
            folder: step.is_only_a_folder(),
            before,
            ..Touch::default()
        };
        // Written ahead of the restoring, so that a killed undo leaves a whole checkpoint.
        lines.extend([Line::Touch(touch), Line::Left { path, after: step.target.clone(), at }]);
    }
    let mut journal =
        Journal::create(&journal::path_of(folders, &scope.history.project, &clock::unique_name()))?;
    let header = Header {
        typed_in: folders.host.current_session(),
        undid: first.owner().cloned(),
        ..journal.next_header(&format!("(undo of turn {})", first.number))?
    };
    let number = header.number;
    // Last, because a journal without a header is not a checkpoint.
    lines.push(Line::Turn(header));
    journal.append(&lines)?;
    journal.sync()?;
    Ok((number, journal))
}

/// Or it would go on as if its edits were there.
fn tell_the_model(scope: &Scope, done: &[Step]) {
    const MOST_NAMED: usize = 10;
    let (history, first) = (scope.history, &scope.first().header);
    let files: Vec<String> = done
        .iter()
        .filter(|step| !step.is_only_a_folder())
        .map(|step| shown_from(&history.top, &step.path))
        .collect();
    let more = files
        .len()
        .checked_sub(MOST_NAMED + 1)
        .map(|more| format!(" and {}", count(more + 1, "more file")));
    let news = format!(
        "the user ran `fable undo`, so these files are back to before {}: {}{}",
        if first.prompt.is_empty() {
            "that turn".to_owned()
        } else {
            format!("\"{}\"", first.prompt)
        },
        files[..files.len().min(MOST_NAMED)].join(", "),
        more.unwrap_or_default()
    );
    let told: BTreeSet<String> =
        first.owner().cloned().into_iter().chain(history.folders.host.current_session()).collect();
    for id in told.iter().filter(|_| !files.is_empty()) {
        // The files are restored whether or not this can be noted.
        _ = Session::open(&history.folders, id).and_then(|mut session| {
            session.state.undo.undone.push(news.clone());
            session.save()
        });
    }
}
