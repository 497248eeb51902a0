//! What taking some changes back would do to each path, and how sure the user must be.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use walkdir::WalkDir;

use super::blobs::{self, IGNORED, SECRET, Snapshot};
use super::history::Scope;
use super::holds;
use super::timeline::{Change, Timeline};
use crate::sys::merge::merge;
use crate::sys::{files, paths, secrets};

/// What it takes to restore a path.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Needs {
    /// A call is known to have made the change.
    Yes,
    /// Something unknown changed it during the turn, which could be the user.
    SecondYes,
    /// It was changed after the turn, or by another session.
    Force,
    Impossible,
}

const UNKNOWN: &str = "changed during the turn, by a script, a tool or you";
const SINCE: &str = "changed since, by you or a program";
const PARTWAY: &str = "the only copy is from after its first change in the turn";

pub struct Step {
    pub path: String,
    pub target: Snapshot,
    pub present: Snapshot,
    pub needs: Needs,
    /// Why it needs more than a yes.
    pub why: String,
    /// The contents, where they are a merge that keeps other changes to the file.
    pub merged: Option<Vec<u8>>,
    pub(super) origin: Origin,
}

/// How the path came to be as it is.
#[derive(Default)]
pub(super) struct Origin {
    pub calls: BTreeSet<String>,
    /// Only edit tools wrote it, so it holds nothing of another file's.
    pub is_typed: bool,
    pub has_unknown_part: bool,
    /// It stands for files that are not followed one by one, such as an ignored folder's.
    pub is_bulk: bool,
    /// The changes to take back removed it, or made it into something else entirely.
    pub was_removed: bool,
    pub moved_from: BTreeSet<String>,
    /// The files that must be deleted to make room for it.
    pub in_the_way: Vec<String>,
    pub is_selected: bool,
}

impl Step {
    /// Folders come and go with their files, and are not worth a line of their own.
    pub fn is_only_a_folder(&self) -> bool {
        [&self.target, &self.present].iter().all(|one| one.is_folder() || **one == Snapshot::Absent)
    }

    /// Nothing is to be done, but what it held on the way may now be in another file.
    pub(super) fn is_idle(&self) -> bool {
        self.target == self.present && !self.target.is_uncovered()
    }

    /// It is a folder that must be there again before `path` can be.
    pub(super) fn makes_folder_of(&self, path: &str) -> bool {
        self.target.is_folder()
            && self.present == Snapshot::Absent
            && paths::is_within(&self.path, path)
    }

    pub(super) fn raise(&mut self, needs: Needs, why: &str) {
        if needs > self.needs {
            self.needs = needs;
            why.clone_into(&mut self.why);
        }
    }
}

impl Scope<'_> {
    /// A step for each path that is not as it was before, in path order.
    pub fn steps(&self) -> Vec<Step> {
        let paths = self.paths(self.turns.iter().chain(&self.others));
        let mut steps: Vec<Step> = paths.iter().filter_map(|path| self.step(path)).collect();
        spare_twins(&mut steps, paths);
        holds::spread(&mut steps);
        steps.retain(|step| step.origin.is_selected && !step.is_idle());
        let files = steps.iter().filter(|step| !step.is_only_a_folder());
        let going: BTreeSet<String> = files.map(|step| step.path.clone()).collect();
        // A new folder stays for as long as it holds somebody else's file.
        steps.retain(|step| {
            !(step.is_only_a_folder() && step.target == Snapshot::Absent)
                || files_in(&step.path).all(|file| going.contains(&file))
        });
        steps
    }

    fn is_chosen(&self, change: &Change) -> bool {
        (!change.calls.is_empty() && change.calls.iter().all(|call| self.is_ours(call)))
            || (!change.is_known && self.request.agent.is_none() && self.spans.cover(change))
    }

    /// Another session's call made it, or may have, while our turns were open.
    fn is_concurrent(&self, change: &Change) -> bool {
        let is_agents = change.calls.iter().any(|(_, touch)| !touch.is_undos());
        self.request.agent.is_none() && is_agents && self.spans.cover(change)
    }

    fn is_of_later_turns(&self, change: &Change) -> bool {
        self.request.agent.is_none()
            && (change.calls.iter().any(|(turn, _)| self.others.binary_search(turn).is_ok())
                || (!change.is_known && self.other_spans.cover(change)))
    }

    /// Why a change that is not chosen stands in the way.
    fn objection(&self, change: &Change) -> String {
        let other = change.calls.iter().find(|call| change.is_known && !self.is_ours(call));
        let Some((turn, touch)) = other else { return SINCE.to_owned() };
        let header = &self.checkpoint(*turn).header;
        if header.owner().is_some() && header.owner() != self.first().header.owner() {
            "changed by another session".to_owned()
        } else if change.calls.len() > 1 {
            format!("another {} changed it at the same time", touch.by)
        } else if self.turns.contains(turn) {
            format!("{} changed the same lines", touch.by)
        } else {
            format!("turn {} changed the same lines", header.number)
        }
    }

    fn step(&self, path: &str) -> Option<Step> {
        let timeline = self.timelines.of(path, self.turns[0]);
        let all = &timeline.changes;
        let first_chosen = all.iter().position(|change| self.is_chosen(change));
        // What another session did before our call stays. Before an unknown change, it may be part of that.
        let starts_clean = first_chosen.is_some_and(|at| all[at].is_known);
        let is_first = |change: &Change| {
            self.is_chosen(change)
                || self.is_of_later_turns(change)
                || change.calls.iter().any(|call| self.is_ours(call))
                || (!starts_clean && self.is_concurrent(change))
        };
        let changes = &all[all.iter().position(is_first)?..];
        let mut step = Step {
            path: path.to_owned(),
            target: timeline.last.clone(),
            present: timeline.last.clone(),
            needs: Needs::Yes,
            why: String::new(),
            merged: None,
            origin: self.origin(changes),
        };
        let mut kept: Vec<&Change> = Vec::new();
        for change in changes.iter().rev() {
            if !self.is_chosen(change) {
                kept.push(change);
            } else if step.needs == Needs::Force
                || !self.take_back(&mut step, change, &kept, &timeline)
            {
                step.raise(
                    Needs::Force,
                    &kept.first().map_or(SINCE.to_owned(), |one| self.objection(one)),
                );
            } else if !change.is_known {
                step.raise(Needs::SecondYes, UNKNOWN);
            }
        }
        let is_shared = |one: &&&Change| one.calls.iter().any(|call| self.is_ours(call));
        if let Some(shared) = kept.iter().find(is_shared) {
            step.raise(Needs::Force, &self.objection(shared));
        } else if !self.is_chosen(&changes[0]) {
            step.raise(Needs::Force, &self.objection(&changes[0]));
        }
        if step.needs == Needs::Force {
            step.target = changes[0].from.clone();
            step.merged = None;
        }
        if step.target.is_uncovered() && !changes[0].is_known {
            let is_copied = |one: &&Change| one.from != step.present && !one.calls.is_empty();
            if let Some(later) =
                changes.iter().find(is_copied).filter(|one| one.from.blob().is_some())
            {
                step.target = later.from.clone();
                step.raise(Needs::Force, PARTWAY);
            }
        }
        if let Some(derived) = step.target.blob().and_then(|(blob, _)| timeline.derived.get(blob)) {
            step.merged = Some(derived.clone());
        }
        if step.is_only_a_folder() && step.needs == Needs::Force && first_chosen.is_some() {
            step.needs = Needs::Yes;
        }
        self.check(&mut step);
        Some(step)
    }

    /// Reverses one change in the step's target, past the later changes that are `kept`.
    fn take_back(
        &self,
        step: &mut Step,
        change: &Change,
        kept: &[&Change],
        timeline: &Timeline,
    ) -> bool {
        if step.target == change.to {
            step.target = change.from.clone();
            step.merged = None;
            return true;
        } else if step.target == change.from {
            return kept.iter().all(|one| one.is_known);
        } else if !self.request.only && self.request.agent.is_none() {
            return false;
        }
        let contents = |snapshot: &Snapshot| {
            let present = || (*snapshot == step.present).then(|| Snapshot::in_place(&step.path).1);
            snapshot.blob().and(timeline.contents(&self.history.folders, snapshot).or_else(present))
        };
        let merged = || {
            let ours = step.merged.clone().or_else(|| contents(&step.target))?;
            merge(&contents(&change.to)?, &ours, &contents(&change.from)?)
        };
        let Some(merged) = merged() else { return false };
        step.target = step.target.holding(&merged);
        step.merged = Some(merged);
        true
    }

    fn origin(&self, changes: &[Change]) -> Origin {
        let calls = || changes.iter().flat_map(|change| &change.calls).map(|(_, touch)| touch);
        let removes = |change: &Change| {
            self.is_chosen(change)
                && (change.to == Snapshot::Absent
                    || (change.from.is_uncovered() && !change.to.is_uncovered()))
        };
        let is_known = changes.iter().all(|change| change.is_known);
        Origin {
            calls: calls().map(|touch| touch.call.clone()).collect(),
            is_typed: is_known
                && calls().all(|touch| touch.typed)
                && changes.iter().all(|change| change.to != Snapshot::Absent),
            has_unknown_part: !is_known,
            is_bulk: calls().any(|touch| touch.folder)
                || changes[0].from == Snapshot::uncovered(IGNORED),
            was_removed: changes.iter().any(removes)
                || calls().any(|touch| touch.folder && touch.before.is_uncovered()),
            moved_from: calls().filter_map(|touch| touch.moved_from.clone()).collect(),
            ..Origin::default()
        }
    }

    /// Finds what makes a step impossible, or has to go first.
    fn check(&self, step: &mut Step) {
        let wanted = &self.request.paths;
        let selects = |one: &String| paths::is_within(one, &step.path) || step.makes_folder_of(one);
        step.origin.is_selected = wanted.is_empty() || wanted.iter().any(selects);
        let obstacle = match (&step.target, &step.present) {
            _ if step.is_idle() => return,
            _ if let Some(why) = self.privacy.forbids(&step.path) => Some(why.to_owned()),
            (Snapshot::Uncovered { why }, _) => Some(why.clone()),
            (_, Snapshot::Uncovered { why }) => {
                Some(format!("it is now {why}, so it cannot be saved first"))
            }
            _ if !step.origin.is_selected => Some("not asked for".to_owned()),
            (Snapshot::File { .. }, _) => match self.saved(step) {
                Err(_) if secrets::is_secret_file(&step.path) => Some(SECRET.to_owned()),
                saved => saved.err().map(|error| error.to_string()),
            },
            _ => None,
        };
        if let Some(why) = obstacle {
            step.raise(Needs::Impossible, &why);
        }
        let in_the_way = &mut step.origin.in_the_way;
        in_the_way.extend(files::blocking_ancestor(Path::new(&step.path)).map(paths::text));
        if step.present.is_folder() && !step.is_only_a_folder() {
            step.origin.in_the_way.extend(files_in(&step.path));
        }
    }

    /// What a step would put into its file.
    pub(super) fn saved(&self, step: &Step) -> anyhow::Result<Vec<u8>> {
        match &step.merged {
            Some(merged) => Ok(merged.clone()),
            None if step.target.blob().is_none() => Ok(Vec::new()),
            None if step.target.has_contents_of(&step.present) => {
                Ok(Snapshot::in_place(&step.path).1)
            }
            None => blobs::load(&self.history.folders, &step.target),
        }
    }
}

/// Where the disk takes `A` for `a`, deleting a new name would delete the old one too.
/// The old one may have no step, since it still seems to be there.
fn spare_twins(steps: &mut [Step], mut staying: BTreeSet<&str>) {
    for step in steps.iter().filter(|step| step.target == Snapshot::Absent) {
        staying.remove(step.path.as_str());
    }
    let staying: BTreeMap<String, &str> =
        staying.into_iter().map(|path| (path.to_lowercase(), path)).collect();
    for step in steps.iter_mut().filter(|step| step.target == Snapshot::Absent && !step.is_idle()) {
        if let Some(twin) = staying.get(&step.path.to_lowercase())
            && Path::new(twin).symlink_metadata().is_ok()
            && !(files::is_spelt_so(Path::new(twin)) && files::is_spelt_so(Path::new(&step.path)))
        {
            let twin = paths::file_name(twin);
            step.raise(Needs::Impossible, &format!("to this disk it is the same file as {twin}"));
        }
    }
}

fn files_in(folder: &str) -> impl Iterator<Item = String> {
    let entries = WalkDir::new(folder).into_iter().flatten();
    entries.filter(|entry| !entry.file_type().is_dir()).map(|entry| paths::text(entry.path()))
}
