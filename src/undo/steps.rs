//! What taking some turns back would do to each path, and what stands in the way.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use walkdir::WalkDir;

use super::History;
use crate::sys::files;
use crate::undo::blobs::{self, Snapshot};
use crate::undo::journal::{Checkpoint, Line, Touch};

/// With no word of what a call left, a change this soon after it is taken to be the call's.
const UNCONFIRMED_SECONDS: u64 = 600;
const SOMEONE_ELSE: &str = "changed since, by you or a program";

pub struct Step {
    pub path: String,
    pub target: Snapshot,
    pub present: Snapshot,
    /// Why the path cannot be restored at all.
    pub obstacle: Option<String>,
    /// Who else has changed it, so that restoring it needs `--force`.
    pub conflict: Option<&'static str>,
    /// Where the file was moved from, at any remove. Replacing it is safe only if those come back.
    moved_from: BTreeSet<String>,
    /// The files that must be deleted to make room for it.
    in_the_way: Vec<String>,
}

impl Step {
    /// Folders come and go with their files, and are not worth a line of their own.
    pub fn is_only_a_folder(&self) -> bool {
        [&self.target, &self.present]
            .iter()
            .all(|one| matches!(one, Snapshot::Folder { .. } | Snapshot::Absent))
    }
}

/// One path, followed through the turns.
struct Trail<'h> {
    first: &'h Touch,
    /// What it may hold if only these turns have changed it.
    expected: Vec<&'h Snapshot>,
    /// The last touch, if the client never said what it left.
    unconfirmed: Option<&'h Touch>,
    conflict: Option<&'static str>,
    moved_from: BTreeSet<String>,
}

impl History {
    /// A step for each path that is not as it was before the first of `turns`, in path order.
    pub fn steps(&self, turns: &[Checkpoint]) -> Vec<Step> {
        let mut steps: Vec<Step> =
            self.trails(turns).values().filter_map(|trail| self.step(trail)).collect();
        let all: Vec<String> = steps
            .iter()
            .filter(|step| !step.is_only_a_folder())
            .map(|step| step.path.clone())
            .collect();
        // A new folder stays for as long as it holds somebody else's file.
        steps.retain(|step| {
            !(step.is_only_a_folder() && step.target == Snapshot::Absent)
                || files_in(&step.path).all(|file| all.binary_search(&file).is_ok())
        });
        // What holds up one step holds up those that depend on it, and those that depend on them.
        while hold_up_dependents(&mut steps) {}
        steps
    }

    fn trails<'h>(&self, turns: &'h [Checkpoint]) -> BTreeMap<&'h str, Trail<'h>> {
        let of_agents = self.checkpoints.iter().filter(|one| one.header.session.is_some());
        let calls_get_confirmed =
            of_agents.flat_map(|one| &one.lines).any(|line| matches!(line, Line::Left { .. }));
        let session = turns.iter().find_map(|turn| turn.header.session.as_ref());
        let mut trails: BTreeMap<&str, Trail> = BTreeMap::new();
        for (turn, line) in
            turns.iter().flat_map(|turn| turn.lines.iter().map(move |line| (turn, line)))
        {
            match line {
                Line::Touch(touch) => {
                    let new = Trail {
                        first: touch,
                        expected: vec![&touch.before],
                        unconfirmed: None,
                        conflict: None,
                        moved_from: BTreeSet::new(),
                    };
                    let source = touch.moved_from.as_deref().and_then(|from| trails.get(from));
                    let further =
                        source.map(|source| source.moved_from.clone()).unwrap_or_default();
                    let trail = trails.entry(&touch.path).or_insert(new);
                    trail.moved_from.extend(further.into_iter().chain(touch.moved_from.clone()));
                    if turn.header.session.as_ref().is_some_and(|own| Some(own) != session) {
                        trail.conflict = Some("changed by another session");
                    } else if !trail.expected.contains(&&touch.before)
                        && trail.unconfirmed.is_none()
                    {
                        trail.conflict.get_or_insert(SOMEONE_ELSE);
                    }
                    trail.expected = vec![&touch.before];
                    // Where calls get confirmed, one that was not was refused and changed nothing.
                    trail.unconfirmed =
                        Some(touch).filter(|touch| touch.background || !calls_get_confirmed);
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
        trails
    }

    fn step(&self, trail: &Trail) -> Option<Step> {
        let Touch { path, before: target, .. } = trail.first;
        let (present, _) = Snapshot::in_place(path);
        let obstacle = match (target, &present) {
            (Snapshot::Uncovered { why }, _) => Some(why.clone()),
            _ if *target == present => return None,
            (_, Snapshot::Uncovered { why }) => {
                Some(format!("it is now {why}, so it cannot be saved first"))
            }
            (Snapshot::File { blob, .. }, _) => {
                blobs::load(&self.folders, blob).err().map(|error| error.to_string())
            }
            _ => None,
        };
        let mut in_the_way: Vec<String> = files::blocking_ancestor(Path::new(path))
            .map(|file| file.to_string_lossy().into_owned())
            .into_iter()
            .collect();
        if matches!(
            (target, &present),
            (Snapshot::File { .. } | Snapshot::Link { .. }, Snapshot::Folder { .. })
        ) {
            in_the_way.extend(files_in(path));
        }
        let soon_after = |touch: &Touch| {
            files::modified(Path::new(path))
                .is_none_or(|changed| changed <= touch.time + UNCONFIRMED_SECONDS)
        };
        let is_ours = trail.expected.contains(&&present)
            || trail.unconfirmed.is_some_and(soon_after)
            || matches!(present, Snapshot::Folder { .. });
        let conflict = trail.conflict.or((!is_ours).then_some(SOMEONE_ELSE));
        Some(Step {
            path: path.clone(),
            target: target.clone(),
            present,
            obstacle,
            conflict,
            moved_from: trail.moved_from.clone(),
            in_the_way,
        })
    }
}

fn files_in(folder: &str) -> impl Iterator<Item = String> {
    let entries = WalkDir::new(folder).into_iter().flatten();
    entries
        .filter(|entry| !entry.file_type().is_dir())
        .map(|entry| entry.path().to_string_lossy().into_owned())
}

/// Returns whether any step was newly held up.
fn hold_up_dependents(steps: &mut [Step]) -> bool {
    let mut changed = false;
    for at in 0..steps.len() {
        let find = |path: &String| {
            steps.binary_search_by(|step| step.path.cmp(path)).ok().map(|at| &steps[at])
        };
        let step = &steps[at];
        let sources = || step.moved_from.iter().filter_map(find);
        let obstacle = if sources().any(|source| source.obstacle.is_some()) {
            Some("it was moved here from a place that cannot be restored")
        } else {
            step.in_the_way
                .iter()
                .any(|path| find(path).is_none_or(|other| other.obstacle.is_some()))
                .then_some("another file is in its way")
        };
        let conflict = sources()
            .chain(step.in_the_way.iter().filter_map(find))
            .any(|other| other.conflict.is_some());
        let step = &mut steps[at];
        changed |= (obstacle.is_some() && step.obstacle.is_none())
            || (conflict && step.conflict.is_none());
        step.obstacle = step.obstacle.take().or(obstacle.map(str::to_owned));
        step.conflict =
            step.conflict.or(conflict.then_some("it depends on a file that was changed since"));
    }
    changed
}
