//! The hook's part: saves what a call is about to change, and notes afterwards what it left.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::blobs::{self, Snapshot};
use super::journal::{self, Journal, Line, Sight, Touch};
use super::prune;
pub use super::targets::names_files;
use super::targets::{self, Fate, MOST_FILES, Target};
use super::watch::{Closing, Watch};
use crate::config::Undo;
use crate::gate::Facts;
use crate::gate::event::{Action, Event, Moment};
use crate::host::Folders;
use crate::host::claude::agents;
use crate::session::State;
use crate::shell::Analysis;
use crate::sys::{clock, git, secrets};

const MOST_BYTES: u64 = 100 << 20;
const LONGEST_EDITS: usize = 16 << 10;

/// Whether a call could change anything at all.
pub fn may_change(event: &Event, analysis: &Analysis) -> bool {
    matches!(event.moment, Moment::BeforeTool(Action::Opaque(_)))
        || !analysis.effects.is_empty()
        || analysis.incomplete.is_some()
}

/// The work tree whose checkpoints a call belongs to.
pub fn root_of(event: &Event, state: &State, facts: &dyn Facts) -> String {
    git::linked_worktree(&facts.real_path(&event.cwd)).unwrap_or(&state.project).to_owned()
}

/// Uses up a number, which takes no room on the disk. A bare undo stops at the gap.
pub fn mark_lost(folders: &Folders, root: &str) {
    _ = journal::take_number(&journal::project_folder(folders, root));
}

pub struct Capture<'a> {
    pub folders: &'a Folders,
    pub limits: &'a Undo,
    pub event: &'a Event,
    pub state: &'a State,
}

impl<'a> Capture<'a> {
    fn watch(&self, root: &'a str, turn: &str) -> Watch<'a> {
        let journal = journal::path_of(self.folders, root, turn);
        Watch { folders: self.folders, limits: self.limits, root, journal }
    }

    /// A failure is recorded too, so that it cannot pass for a turn that changed nothing.
    fn record(&self, watch: &Watch, work: impl FnOnce(&mut Journal) -> Result<()>) -> Result<()> {
        let prompt = self.state.prompt.as_deref().unwrap_or_default();
        let mut journal = Journal::of_turn(&watch.journal, &self.event.session, prompt)
            .inspect_err(|_| mark_lost(self.folders, watch.root))?;
        work(&mut journal).inspect_err(|error| {
            if journal.append(&[Line::blind(format!("{error:#}"))]).is_err() {
                mark_lost(self.folders, watch.root);
            }
        })
    }

    pub fn before_tool(&self, root: &'a str, analysis: &Analysis, facts: &dyn Facts) -> Result<()> {
        let watch = self.watch(root, &self.state.turn_id);
        let is_typed = matches!(self.event.moment, Moment::BeforeTool(Action::Edit(_)));
        let opens = !watch.is_open() && (!is_typed || git::is_work_tree(root));
        let unfollowed = targets::unfollowed(analysis, facts, root);
        if !opens && !names_files(analysis) && unfollowed.is_empty() {
            return Ok(());
        }
        self.record(&watch, |journal| {
            let opened = if opens { watch.open(journal) } else { Ok(()) };
            for place in unfollowed {
                journal.append(&[Line::blind(format!(
                    "a call changed {place}, which is not saved"
                ))])?;
            }
            let noted = (!is_typed && watch.has_note()).then_some(root);
            let targets = targets::of(analysis, facts, noted);
            // A bare `mkdir` is not worth a line.
            if targets.iter().all(|(path, target)| target.folder && !Path::new(path).exists()) {
                return opened;
            }
            self.save(&watch, journal, &targets, is_typed).and(opened)
        })
    }

    /// Each text that an edit tool replaces, and its replacement, where those say all that it does.
    fn edits(&self) -> Option<Vec<(String, String)>> {
        let Moment::BeforeTool(Action::Edit(edit)) = &self.event.moment else { return None };
        let mut edits = Vec::new();
        let mut length = 0;
        for part in &edit.typed {
            let old = part.old.as_ref().filter(|old| !old.is_empty())?;
            length += old.len() + part.new.len();
            if length > LONGEST_EDITS || edit.patch.is_some() || edit.is_foreign {
                return None;
            }
            edits.push((old.clone(), part.new.clone()));
        }
        Some(edits)
    }

    fn save(
        &self,
        watch: &Watch,
        journal: &mut Journal,
        targets: &BTreeMap<String, Target>,
        typed: bool,
    ) -> Result<()> {
        let caller = &self.event.caller;
        let noted_task = || agents::meta_in(&self.event.transcript, caller.id.as_ref()?).task;
        let common = Touch {
            by: caller.name().to_owned(),
            agent: caller.id.clone(),
            task: caller.task.clone().or_else(noted_task),
            call: self.event.call_id.clone(),
            at: clock::instant(),
            typed,
            ..Touch::default()
        };
        let privacy = watch.privacy();
        let mut smallest_first: Vec<_> = targets.iter().collect();
        smallest_first.sort_by_key(|(_, target)| target.stamp.size);
        let mut room = MOST_BYTES.min(self.limits.max_mb << 20);
        let mut stored = 0;
        let mut result = Ok(());
        let mut befores = BTreeMap::new();
        for (path, target) in smallest_first {
            let forbidden =
                || target.aliases.iter().chain([path]).find_map(|one| privacy.forbids(one));
            let is_too_much = befores.len() > 2 * MOST_FILES || target.stamp.size > room;
            let (mut before, bytes) = match target.obstacle.or_else(forbidden) {
                Some(why) => (Snapshot::uncovered(why), Vec::new()),
                None => Snapshot::of(Path::new(path)),
            };
            room = room.saturating_sub(blobs::on_disk(bytes.len() as u64));
            if is_too_much && before.blob().is_some() {
                before = Snapshot::uncovered("too much changed in one call");
            } else if target.fate != Fate::Kept || !is_secret(path, target) {
                match blobs::store(self.folders, &before, &bytes, false) {
                    Ok(added) => stored += added,
                    Err(error) => {
                        before = Snapshot::uncovered("saving it failed");
                        result = Err(error);
                    }
                }
            }
            befores.insert(path, before);
        }
        let mut lines = Vec::new();
        for (path, target) in targets {
            let before = befores[path].clone();
            let source = target.moved_from.as_ref().and_then(|source| befores.get(source));
            let leaves = match (target.fate, source) {
                (Fate::Removed, _) => Some(Snapshot::Absent),
                (Fate::Moved, Some(source)) if *source != Snapshot::Absent => Some(source.clone()),
                (Fate::Written | Fate::Moved, _) => None,
                (Fate::Kept | Fate::Unknown, _) => Some(before.clone()),
            };
            let mut touch = Touch {
                path: path.clone(),
                // No earlier than its copy's, by which pruning knows that copy to be this turn's.
                time: clock::now(),
                changed: target.stamp.changed,
                folder: target.folder || target.obstacle.is_some(),
                moved_from: target.moved_from.clone(),
                edits: before.blob().and_then(|_| self.edits()).unwrap_or_default(),
                leaves,
                before,
                ..common.clone()
            };
            // A secret's text is not quoted, so what it will be is worked out now.
            if !touch.edits.is_empty() && is_secret(path, target) {
                let edited = touch.edited(Snapshot::of(Path::new(path)).1, false);
                touch.leaves = Some(touch.before.holding(&edited.unwrap_or_default()));
                touch.edits.clear();
            }
            lines.push(Line::Touch(Box::new(touch)));
        }
        stored += journal.append(&lines)?;
        prune::account(self.folders, self.limits, stored);
        result
    }

    /// Ends the turn before this one. If it was still open, work may be going on, so this one opens.
    pub fn next_turn(&self, may_open: bool) -> Result<()> {
        let mut result = Ok(());
        for root in &self.state.undo.turn_roots {
            let previous = self.watch(root, &self.state.previous_turn);
            let goes_on = may_open && previous.is_open() && git::is_work_tree(root);
            result = result.and(previous.close(Closing::Late));
            if goes_on {
                let watch = self.watch(root, &self.state.turn_id);
                result = result.and(self.record(&watch, |journal| watch.open(journal)));
            }
        }
        prune::follow_privacy(&self.watch(&self.state.project, &self.state.turn_id));
        result
    }

    pub fn end_turn(&self, is_final: bool) -> Result<()> {
        let closing = if is_final { Closing::OnTime } else { Closing::StaysOpen };
        let mut roots = self.state.undo.turn_roots.iter();
        roots.try_for_each(|root| self.watch(root, &self.state.turn_id).close(closing))
    }
}

fn is_secret(path: &str, target: &Target) -> bool {
    secrets::is_secret_file(path) || target.aliases.iter().any(|one| secrets::is_secret_file(one))
}

/// When a call's files are looked at. The user's own hooks may format them.
pub enum Seen {
    BeforeUserHooks,
    /// At the end of the reply, or else just before the agent's `next` call.
    AfterUserHooks {
        next: Option<String>,
    },
}

/// The journal that has a call, and the paths that it touched. The user may have typed a message
/// while it ran, so the turn before counts too.
fn find_call(folders: &Folders, state: &State, call: &str) -> Option<(PathBuf, BTreeSet<String>)> {
    for turn in [&state.turn_id, &state.previous_turn] {
        for root in &state.undo.turn_roots {
            let journal = journal::path_of(folders, root, turn);
            let paths = journal::touched_by(&journal, call);
            if !paths.is_empty() {
                return Some((journal, paths));
            }
        }
    }
    None
}

/// Knowing what a call left is how undo later tells the agent's change from anyone else's.
pub fn after_call(folders: &Folders, state: &State, call: &str, seen: &Seen) -> Result<()> {
    let Some((journal, paths)) = find_call(folders, state, call) else { return Ok(()) };
    let line = |path: &String| {
        let sight =
            Sight { of: Some(call.to_owned()), ..Sight::of(path, Snapshot::in_place(path).0) };
        match seen {
            Seen::BeforeUserHooks => Line::Left(sight),
            Seen::AfterUserHooks { next } => Line::Settled(Sight { next: next.clone(), ..sight }),
        }
    };
    Journal::open(&journal)?.append(&paths.iter().map(line).collect::<Vec<_>>()).map(drop)
}

/// Notes the order of a reply's calls, beside one of them.
pub fn after_reply(folders: &Folders, state: &State, call: &str, calls: &[String]) -> Result<()> {
    let Some((journal, _)) = find_call(folders, state, call) else { return Ok(()) };
    Journal::open(&journal)?.append(&[Line::Replied { calls: calls.to_vec() }]).map(drop)
}
