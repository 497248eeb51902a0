//! A project's checkpoints, and which of them a command means.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};

use super::steps::Step;
use crate::host::{self, Folders, Host};
use crate::sys::files;
use crate::sys::paths::is_within;
use crate::undo::blobs::{self, Snapshot};
use crate::undo::journal::{self, Checkpoint, Line, Touch};

pub struct History {
    pub folders: Folders,
    pub project: String,
    /// Oldest first.
    pub checkpoints: Vec<Checkpoint>,
}

/// `None` where there is no file.
type Contents = Option<Vec<u8>>;

impl History {
    /// The history that was last at work in the project around `cwd`; typed inside a session, that
    /// session's. A session that started further up counts with the turns in which it worked down here.
    pub fn find(named: Option<Host>, cwd: &Path) -> Result<Self> {
        let top = host::project_of(&files::real_path(cwd).to_string_lossy());
        let mut histories = Vec::new();
        for folders in Folders::all(named)? {
            for project in Path::new(&top).ancestors().filter_map(Path::to_str) {
                let mut checkpoints =
                    journal::read_folder(&journal::project_folder(&folders, project));
                checkpoints.retain(|turn| {
                    project == top || turn.touches().any(|touch| is_within(&top, &touch.path))
                });
                histories.push(Self {
                    folders: folders.clone(),
                    project: project.to_owned(),
                    checkpoints,
                });
            }
        }
        let merit = |history: &Self| {
            let inside = history.folders.host.current_session();
            let turns = history.checkpoints.iter();
            turns
                .map(|turn| {
                    (inside.is_some() && turn.header.session == inside, turn.last_touched())
                })
                .max()
        };
        // Of equals the last wins, so the nearest must come last.
        histories.into_iter().rev().max_by_key(merit).context("there is no client folder")
    }

    /// The checkpoints from turn `number` on. Without a number, from the latest that changed a file;
    /// typed inside a session, that session's latest.
    pub fn since(&self, number: Option<u64>) -> Result<&[Checkpoint]> {
        let all = &self.checkpoints;
        let last = all
            .len()
            .checked_sub(1)
            .context("this project has no checkpoints yet; fable saves them while it is on")?;
        let Some(number) = number else {
            let inside = self.folders.host.current_session();
            let is_own = |one: &Checkpoint| {
                let whose = one.header.session.as_ref().or(one.header.typed_in.as_ref());
                inside.is_none() || whose.is_none() || whose == inside.as_ref()
            };
            let latest = all
                .iter()
                .rposition(|one| is_own(one) && did_something(one))
                .or_else(|| all.iter().rposition(did_something));
            return Ok(&all[latest.unwrap_or(last)..]);
        };
        let at = all.iter().position(|one| one.header.number == number);
        Ok(&all[at.with_context(|| {
            format!("there is no turn {number}; `fable checkpoints` lists them")
        })?..])
    }

    /// A step's file as it was and as it is, for showing. A link shows as its target.
    pub fn contents(&self, step: &Step) -> Result<(Contents, Contents)> {
        let shown = |snapshot: &Snapshot, bytes: Vec<u8>| match snapshot {
            Snapshot::File { .. } => Some(bytes),
            Snapshot::Link { target } => {
                Some(format!("symlink to {}\n", target.display()).into_bytes())
            }
            _ => None,
        };
        let saved = if let Snapshot::File { blob, .. } = &step.target {
            blobs::load(&self.folders, blob)?
        } else {
            Vec::new()
        };
        Ok((shown(&step.target, saved), shown(&step.present, Snapshot::in_place(&step.path).1)))
    }
}

/// False for a turn whose calls were all refused, or left every file as it was.
fn did_something(checkpoint: &Checkpoint) -> bool {
    let left = checkpoint.lines.iter().filter_map(|line| {
        if let Line::Left { path, after } = line { Some((path, after)) } else { None }
    });
    let left: BTreeMap<&String, &Snapshot> = left.collect();
    let changed = |touch: &Touch| {
        let after = left
            .get(&touch.path)
            .map_or_else(|| Snapshot::in_place(&touch.path).0, |after| (*after).clone());
        matches!(touch.before, Snapshot::Uncovered { .. }) || after != touch.before
    };
    checkpoint.touches().any(changed)
}
