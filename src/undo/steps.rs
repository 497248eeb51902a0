//! What taking some changes back would do to each path, and how sure the user must be.

use std::collections::BTreeSet;
use std::path::Path;

use walkdir::WalkDir;

use super::blobs::{self, HardLink, Snapshot};
use super::history::Scope;
use super::holds;
use super::timeline::{Call, Change};
use crate::sys::content::fingerprint;
use crate::sys::{files, paths};

/// What it takes to restore a path.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Needs {
    /// A call named it.
    Yes,
    /// Something unknown changed it during the turn, which could be the user.
    SecondYes,
    /// It was changed after the turn, or by another session.
    Force,
    Impossible,
}

const UNKNOWN: &str = "changed during the turn, by a script, a tool or you";
const SINCE: &str = "changed since, by you or a program";
const OTHER_SESSION: &str = "changed by another session";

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
        [&self.target, &self.present]
            .iter()
            .all(|one| matches!(one, Snapshot::Folder { .. } | Snapshot::Absent))
    }

    /// Nothing is to be done, but what it held on the way may now be in another file.
    pub(super) fn is_idle(&self) -> bool {
        self.target == self.present && !self.target.is_uncovered()
    }

    pub(super) fn raise(&mut self, needs: Needs, why: &str) -> bool {
        let is_more = needs > self.needs;
        if is_more {
            (self.needs, self.why) = (needs, why.to_owned());
        }
        is_more
    }
}

impl Scope<'_> {
    /// A step for each path that is not as it was before, in path order.
    pub fn steps(&self) -> Vec<Step> {
        let paths = self.paths(self.turns.iter().chain(&self.others));
        let mut steps: Vec<Step> = paths.into_iter().filter_map(|path| self.step(path)).collect();
        holds::spread(&mut steps);
        steps.retain(|step| step.origin.is_selected && !step.is_idle());
        let going: Vec<(String, Needs)> = steps
            .iter()
            .filter(|step| !step.is_only_a_folder())
            .map(|step| (step.path.clone(), step.needs))
            .collect();
        // A new folder stays for as long as it holds somebody else's file.
        steps.retain(|step| {
            let goes = |file: String| going.binary_search_by(|(path, _)| path.cmp(&file)).is_ok();
            !(step.is_only_a_folder() && step.target == Snapshot::Absent)
                || files_in(&step.path).all(goes)
        });
        steps
    }

    fn is_chosen(&self, change: &Change) -> bool {
        match change.by {
            Some((turn, touch)) => {
                self.turns.binary_search(&turn).is_ok() && self.is_by_agent(touch)
            }
            None => {
                self.request.agent.is_none()
                    && self.turns.iter().any(|turn| self.is_of(*turn, change))
            }
        }
    }

    /// Not ours to take back unasked, but worth showing.
    fn is_flagged(&self, change: &Change) -> bool {
        let is_ours = |(turn, _): Call| self.turns.contains(&turn);
        let is_concurrent = |call @ (turn, _): Call| {
            !is_ours(call)
                && self.checkpoint(turn).header.session.is_some()
                && self.turns.iter().any(|own| self.happened_during(*own, change))
        };
        self.request.agent.is_none()
            && (change.suspect.is_some_and(is_ours)
                || change.by.is_some_and(is_concurrent)
                || self.others.iter().any(|turn| self.is_of(*turn, change)))
    }

    /// Why a change that is not chosen stands in the way.
    fn objection(&self, change: &Change) -> String {
        let Some((turn, touch)) = change.by else { return SINCE.to_owned() };
        let header = &self.checkpoint(turn).header;
        if header.owner().is_some() && header.owner() != self.first().header.owner() {
            OTHER_SESSION.to_owned()
        } else if self.turns.contains(&turn) {
            format!("{} changed the same lines", touch.by)
        } else {
            format!("turn {} changed the same lines", header.number)
        }
    }

    fn step(&self, path: &str) -> Option<Step> {
        let (all, present) = self.timelines.of(path);
        // By its number, a turn means the state before it. Otherwise, what came before our change stays.
        let first_chosen = all.iter().position(|change| self.is_chosen(change));
        let is_later_turns =
            |change: &Change| self.others.iter().any(|turn| self.is_of(*turn, change));
        let first = first_chosen.into_iter().chain(all.iter().position(is_later_turns)).min();
        let changes =
            &all[first.or_else(|| all.iter().position(|change| self.is_flagged(change)))?..];
        let mut step = Step {
            path: path.to_owned(),
            target: present.clone(),
            present,
            needs: Needs::Yes,
            why: String::new(),
            merged: None,
            origin: self.origin(path, changes),
        };
        let mut kept: Vec<&Change> = Vec::new();
        for change in changes.iter().rev() {
            if !self.is_chosen(change) {
                kept.push(change);
            } else if !self.take_back(&mut step, change, &kept) {
                step.raise(
                    Needs::Force,
                    &kept.first().map_or_else(|| SINCE.to_owned(), |one| self.objection(one)),
                );
            } else if change.by.is_none() {
                step.raise(Needs::SecondYes, UNKNOWN);
            }
        }
        if !self.is_chosen(&changes[0]) {
            step.raise(Needs::Force, &self.objection(&changes[0]));
        }
        if step.needs == Needs::Force {
            (step.target, step.merged) = (changes[0].from.clone(), None);
        }
        if step.is_only_a_folder() && step.needs == Needs::Force && first_chosen.is_some() {
            step.needs = Needs::Yes;
        }
        self.check(&mut step);
        Some(step)
    }

    /// Reverses one change in the step's target, past the later changes that are `kept`.
    fn take_back(&self, step: &mut Step, change: &Change, kept: &[&Change]) -> bool {
        if step.target == change.to || step.target.is_uncovered() {
            (step.target, step.merged) = (change.from.clone(), None);
            return true;
        }
        let is_partial = self.request.only || self.request.agent.is_some();
        let is_own_sessions =
            |kept: &&Change| kept.by.is_some() && self.objection(kept) != OTHER_SESSION;
        if step.target == change.from || !is_partial || !kept.iter().all(is_own_sessions) {
            return step.target == change.from && kept.iter().all(|one| one.by.is_some());
        }
        let load =
            |snapshot: &Snapshot| blobs::load(&self.history.folders, snapshot.blob()?.0).ok();
        let ours = step
            .merged
            .clone()
            .or_else(|| (step.target == step.present).then(|| Snapshot::in_place(&step.path).1))
            .or_else(|| load(&step.target));
        let (Some(base), Some(ours), Some(theirs), Snapshot::File { mode, .. }) =
            (load(&change.to), ours, load(&change.from), &step.target)
        else {
            return false;
        };
        let Some(merged) =
            super::merge::three_way(&base, &ours, &theirs).filter(|bytes| !bytes.contains(&0))
        else {
            return false;
        };
        let inode =
            if let Snapshot::File { inode, .. } = change.from { inode } else { HardLink(None) };
        step.target = Snapshot::File {
            blob: fingerprint(&merged),
            mode: *mode,
            size: merged.len() as u64,
            inode,
        };
        step.merged = Some(merged);
        true
    }

    fn origin(&self, path: &str, changes: &[Change]) -> Origin {
        let calls = || {
            changes.iter().filter_map(|change| change.by.or(change.suspect)).map(|(_, touch)| touch)
        };
        let removes = |change: &Change| {
            self.is_chosen(change)
                && (change.to == Snapshot::Absent
                    || (change.from.is_uncovered() && !change.to.is_uncovered()))
        };
        let wanted = &self.request.paths;
        Origin {
            calls: calls().map(|touch| touch.call.clone()).collect(),
            is_typed: changes.iter().all(|change| {
                change.by.is_some_and(|(_, touch)| touch.typed) && change.to != Snapshot::Absent
            }),
            has_unknown_part: changes.iter().any(|change| change.by.is_none()),
            is_bulk: calls().any(|touch| touch.folder),
            was_removed: changes.iter().any(removes)
                || calls().any(|touch| touch.folder && touch.before.is_uncovered()),
            moved_from: calls().filter_map(|touch| touch.moved_from.clone()).collect(),
            in_the_way: Vec::new(),
            is_selected: wanted.is_empty() || wanted.iter().any(|one| paths::is_within(one, path)),
        }
    }

    /// Finds what makes a step impossible, or has to go first.
    fn check(&self, step: &mut Step) {
        let obstacle = match (&step.target, &step.present) {
            _ if step.is_idle() => return,
            (Snapshot::Uncovered { why }, _) => Some(why.clone()),
            (_, Snapshot::Uncovered { why }) => {
                Some(format!("it is now {why}, so it cannot be saved first"))
            }
            _ if !step.origin.is_selected => Some("not asked for".to_owned()),
            (Snapshot::File { blob, .. }, _) if step.merged.is_none() => {
                blobs::load(&self.history.folders, blob).err().map(|error| error.to_string())
            }
            _ => None,
        };
        obstacle.into_iter().for_each(|why| _ = step.raise(Needs::Impossible, &why));
        let in_the_way = &mut step.origin.in_the_way;
        in_the_way
            .extend(files::blocking_ancestor(Path::new(&step.path)).map(crate::sys::paths::text));
        if matches!(
            (&step.target, &step.present),
            (Snapshot::File { .. } | Snapshot::Link { .. }, Snapshot::Folder { .. })
        ) {
            in_the_way.extend(files_in(&step.path));
        }
    }

    /// A step's file as it was and as it is, for showing. A link shows as its target.
    pub fn contents(&self, step: &Step) -> anyhow::Result<[Option<Vec<u8>>; 2]> {
        let shown = |snapshot: &Snapshot, bytes: Vec<u8>| match snapshot {
            Snapshot::File { .. } => Some(bytes),
            Snapshot::Link { target } => {
                Some(format!("symlink to {}\n", target.display()).into_bytes())
            }
            _ => None,
        };
        let saved = match (&step.merged, step.target.blob()) {
            (None, Some((blob, _))) => blobs::load(&self.history.folders, blob)?,
            (merged, _) => merged.clone().unwrap_or_default(),
        };
        Ok([shown(&step.target, saved), shown(&step.present, Snapshot::in_place(&step.path).1)])
    }
}

fn files_in(folder: &str) -> impl Iterator<Item = String> {
    let entries = WalkDir::new(folder).into_iter().flatten();
    entries
        .filter(|entry| !entry.file_type().is_dir())
        .map(|entry| crate::sys::paths::text(entry.path()))
}
