//! Takes changes back. The present is saved first, as a checkpoint of its own, so an undo can be undone.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::blobs::{self, Snapshot};
use super::history::Scope;
use super::holds;
use super::journal::{self, Checkpoint, Header, Journal, Line, Sight, Touch};
use super::steps::{Needs, Step};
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
    // A folder comes back, with its mode, for any file in it that does.
    let due = steps.iter().filter(|step| step.needs <= given && step.target != Snapshot::Absent);
    let needed: BTreeSet<PathBuf> =
        due.flat_map(|step| Path::new(&step.path).ancestors().map(Path::to_owned)).collect();
    steps.retain(|step| {
        step.needs <= given
            || (step.makes_folder_of(&step.path) && needed.contains(Path::new(&step.path)))
    });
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
        let is_replaced = step.target != Snapshot::Absent && step.present != Snapshot::Absent;
        in_the_way.contains(&step.path)
            || (is_replaced && step.present.is_folder() != step.target.is_folder())
    };
    attempt(&mut steps, makes_room, clear);
    // A private folder is closed before anything is put into it.
    for step in steps.iter().filter(|step| step.needs < Needs::Impossible) {
        if let Snapshot::Folder { mode } = step.target {
            _ = put_folder(Path::new(&step.path), mode | 0o700);
        }
    }
    attempt(&mut steps, |step| step.target != Snapshot::Absent, |step| put(scope, step));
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

fn put(scope: &Scope, step: &Step) -> Result<()> {
    let path = Path::new(&step.path);
    ensure!(files::blocking_ancestor(path).is_none(), "another file is in its way");
    match (&step.target, &step.present) {
        (Snapshot::File { mode, inode, .. }, Snapshot::File { inode: now, .. })
            if inode.0.is_some() && inode.0 == now.0 =>
        {
            files::rewrite(path, &scope.saved(step)?, *mode)
        }
        (Snapshot::File { mode, .. }, _) => files::put_file(path, &scope.saved(step)?, Some(*mode)),
        (Snapshot::Link { target }, _) => files::put_link(path, target),
        (Snapshot::Folder { mode }, _) => put_folder(path, *mode),
        _ => Ok(()),
    }
}

fn put_folder(path: &Path, mode: u32) -> Result<()> {
    ensure!(!path.is_symlink() && files::blocking_ancestor(path).is_none(), "a link is in its way");
    Ok(fs::create_dir_all(path).and_then(|()| files::set_mode(path, mode))?)
}

fn save_present(scope: &Scope, steps: &[Step]) -> Result<(u64, Journal)> {
    let folders = &scope.history.folders;
    let first = &scope.first().header;
    let mut lines = Vec::new();
    for step in steps {
        let (before, bytes) = Snapshot::in_place(&step.path);
        ensure!(before == step.present, "{} changed since the preview", step.path);
        if !before.has_contents_of(&step.target) {
            blobs::store(folders, &before, &bytes, true)?;
        }
        let touch = Touch {
            path: step.path.clone(),
            by: "undo".to_owned(),
            time: clock::now(),
            at: clock::instant(),
            typed: true,
            folder: step.is_only_a_folder(),
            before,
            ..Touch::default()
        };
        // Written ahead of the restoring, so that a killed undo leaves a whole checkpoint.
        lines.push(Line::Touch(Box::new(touch)));
        lines.push(Line::Left(Sight::of(&step.path, step.target.clone())));
    }
    let file = journal::path_of(folders, &scope.history.project, &clock::unique_name());
    let mut journal = Journal::open(&file)?;
    journal.append(&lines)?;
    // Last, because a journal without a header is not a checkpoint.
    let header = Header {
        typed_in: folders.host.current_session(),
        undid: first.owner().cloned(),
        ..Header::next(&file, &format!("(undo of turn {})", first.number))?
    };
    let number = header.number;
    journal.append(&[Line::Turn(header)])?;
    journal.0.sync_all()?;
    Ok((number, journal))
}

/// Or it would go on as if its edits were there.
fn tell_the_model(scope: &Scope, done: &[Step]) {
    const MOST_NAMED: usize = 10;
    let history = scope.history;
    let first = &scope.first().header;
    let files = done.iter().filter(|step| !step.is_only_a_folder());
    let files: Vec<String> = files.map(|step| shown_from(&history.top, &step.path)).collect();
    let mut named = files[..files.len().min(MOST_NAMED)].join(", ");
    if files.len() > MOST_NAMED {
        named += &format!(" and {}", count(files.len() - MOST_NAMED, "more file"));
    }
    let turn =
        if first.prompt.is_empty() { "that turn".into() } else { format!("\"{}\"", first.prompt) };
    let news =
        format!("the user ran `fable undo`, so these files are back to before {turn}: {named}");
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
