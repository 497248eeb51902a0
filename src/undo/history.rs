//! A project's checkpoints, and what taking some of them back would do to each file.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};

use crate::event::Host;
use crate::host::{self, Folders};
use crate::store::blobs::{self, Snapshot};
use crate::store::checkpoints::{self, Checkpoint, Line, Touch};
use crate::store::files;

/// With no word of what a call left, a change this soon after it is taken to be the call's.
const UNCONFIRMED_SECONDS: u64 = 600;

pub struct History {
    pub folders: Folders,
    pub project: String,
    /// Oldest first.
    pub checkpoints: Vec<Checkpoint>,
}

pub struct Step {
    pub path: String,
    pub target: Snapshot,
    pub present: Snapshot,
    pub new_folders: usize,
    /// Why the file cannot be restored at all.
    pub obstacle: Option<String>,
    /// Who else has changed it, so that restoring it needs `--force`.
    pub conflict: Option<&'static str>,
}

/// One file, followed through the turns.
struct Trail<'h> {
    target: &'h Snapshot,
    new_folders: usize,
    /// What the file may hold if only these turns have changed it.
    expected: Vec<&'h Snapshot>,
    /// The last touch, if the client never said what it left.
    unconfirmed: Option<&'h Touch>,
    conflict: Option<&'static str>,
}

const SOMEONE_ELSE: &str = "changed since, by you or a program";

impl History {
    /// The history of the project around `cwd`, from the client that was last at work there.
    pub fn find(named: Option<Host>, cwd: &Path) -> Result<Self> {
        let cwd = files::real_path(cwd);
        let top = host::project_of(&cwd.to_string_lossy());
        let mut projects = vec![top.clone()];
        if !Path::new(&top).join(".git").exists() {
            projects.extend(
                cwd.ancestors().skip(1).map(|folder| folder.to_string_lossy().into_owned()),
            );
        }
        let of = |folders: Folders| {
            let read = |project: &String| {
                (
                    project.clone(),
                    checkpoints::read_folder(&checkpoints::project_folder(&folders, project)),
                )
            };
            let (project, checkpoints) = projects
                .iter()
                .map(read)
                .find(|(_, found)| !found.is_empty())
                .unwrap_or((top.clone(), Vec::new()));
            Self { folders, project, checkpoints }
        };
        let histories = Folders::all(named)?.into_iter().map(of);
        histories
            .max_by_key(|history| history.checkpoints.last().map(|last| last.header.time))
            .context("there is no client folder")
    }

    /// The checkpoints from turn `number` on; without a number, from the latest that changed a file.
    pub fn since(&self, number: Option<u64>) -> Result<&[Checkpoint]> {
        let last = self
            .checkpoints
            .len()
            .checked_sub(1)
            .context("this project has no checkpoints yet; fable saves them while it is on")?;
        let at = match number {
            None => {
                (0..=last).rev().find(|at| did_something(&self.checkpoints[*at])).unwrap_or(last)
            }
            Some(number) => {
                let found = self
                    .checkpoints
                    .iter()
                    .position(|checkpoint| checkpoint.header.number == number);
                found.with_context(|| {
                    format!("there is no turn {number}; `fable checkpoints` lists them")
                })?
            }
        };
        Ok(&self.checkpoints[at..])
    }

    /// A step for each file that is not as it was before the first of `turns`.
    pub fn steps(&self, turns: &[Checkpoint]) -> Vec<Step> {
        let confirms_edits = self.checkpoints.iter().any(|one| {
            one.header.session.is_some()
                && one.lines.iter().any(|line| matches!(line, Line::Left { .. }))
        });
        let session = turns.iter().find_map(|turn| turn.header.session.as_ref());
        let mut trails: BTreeMap<&str, Trail> = BTreeMap::new();
        for turn in turns {
            let is_foreign = turn.header.session.as_ref().is_some_and(|own| Some(own) != session);
            for line in &turn.lines {
                match line {
                    Line::Touch(touch) => {
                        if let Some(before) = &touch.before {
                            let new = Trail {
                                target: before,
                                new_folders: touch.new_folders,
                                expected: vec![before],
                                unconfirmed: None,
                                conflict: None,
                            };
                            let trail = trails.entry(&touch.path).or_insert(new);
                            if !trail.expected.contains(&before) && trail.unconfirmed.is_none() {
                                trail.conflict = Some(SOMEONE_ELSE);
                            }
                            trail.expected = vec![before];
                        }
                        if let Some(trail) = trails.get_mut(touch.path.as_str()) {
                            // Where edits get confirmed, one that was not did not happen.
                            trail.unconfirmed = Some(touch)
                                .filter(|touch| !(touch.edit_tool && confirms_edits))
                                .or(trail.unconfirmed);
                            trail.conflict = is_foreign
                                .then_some("changed by another session")
                                .or(trail.conflict);
                        }
                    }
                    Line::Left { path, after } => {
                        if let Some(trail) = trails.get_mut(path.as_str()) {
                            // A killed undo may not have got as far as this file.
                            trail.expected.truncate(usize::from(turn.header.session.is_none()));
                            trail.expected.push(after);
                            trail.unconfirmed = None;
                        }
                    }
                    Line::Turn(_) => {}
                }
            }
        }
        trails.into_iter().filter_map(|(path, trail)| self.step(path, &trail)).collect()
    }

    fn step(&self, path: &str, trail: &Trail) -> Option<Step> {
        let (present, _) = Snapshot::of(Path::new(path));
        let obstacle = match (trail.target, &present) {
            (Snapshot::Uncovered { why }, _) => Some(why.clone()),
            (target, _) if *target == present => return None,
            (_, Snapshot::Uncovered { why }) => {
                Some(format!("it is now {why}, so it cannot be saved first"))
            }
            (Snapshot::File { blob, .. }, _) => {
                blobs::load(&self.folders, blob).err().map(|error| error.to_string())
            }
            _ => None,
        };
        let soon_after = |touch: &Touch| {
            files::modified(Path::new(path))
                .is_none_or(|changed| changed <= touch.time + UNCONFIRMED_SECONDS)
        };
        let is_ours =
            trail.expected.contains(&&present) || trail.unconfirmed.is_some_and(soon_after);
        Some(Step {
            path: path.to_owned(),
            target: trail.target.clone(),
            new_folders: trail.new_folders,
            present,
            obstacle,
            conflict: trail.conflict.or((!is_ours).then_some(SOMEONE_ELSE)),
        })
    }

    /// A step's file as it was and as it is, for showing. A link shows as its target.
    pub fn contents(&self, step: &Step) -> Result<(Contents, Contents)> {
        let shown = |snapshot: &Snapshot, bytes: Vec<u8>| match snapshot {
            Snapshot::File { .. } => Some(bytes),
            Snapshot::Link { target } => {
                Some(format!("symlink to {}\n", target.display()).into_bytes())
            }
            Snapshot::Absent | Snapshot::Uncovered { .. } => None,
        };
        let saved = if let Snapshot::File { blob, .. } = &step.target {
            blobs::load(&self.folders, blob)?
        } else {
            Vec::new()
        };
        Ok((
            shown(&step.target, saved),
            shown(&step.present, Snapshot::of(Path::new(&step.path)).1),
        ))
    }
}

/// `None` where there is no file.
type Contents = Option<Vec<u8>>;

/// False for a turn whose calls were all refused, or left every file as it was.
fn did_something(checkpoint: &Checkpoint) -> bool {
    let left: BTreeMap<&str, &Snapshot> = checkpoint
        .lines
        .iter()
        .filter_map(|line| {
            if let Line::Left { path, after } = line { Some((path.as_str(), after)) } else { None }
        })
        .collect();
    let changed = |touch: &Touch, before: &Snapshot| {
        let after = left
            .get(touch.path.as_str())
            .map_or_else(|| Snapshot::of(Path::new(&touch.path)).0, |after| (*after).clone());
        matches!(before, Snapshot::Uncovered { .. }) || after != *before
    };
    checkpoint
        .touches()
        .any(|touch| touch.before.as_ref().is_some_and(|before| changed(touch, before)))
}
