//! The hook's part: saves what a call is about to change, and notes afterwards what it left.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use super::blobs::{self, EXCLUDED, Snapshot};
use super::journal::{self, Journal, Line, Sight, Touch};
use super::targets::{self, MOST_FILES, Target};
use super::watch::{Closing, Watch};
use super::{git, prune};
use crate::config::{self, Undo};
use crate::gate::Facts;
use crate::gate::event::{Action, Event, Moment};
use crate::host::Folders;
use crate::host::claude::agents;
use crate::session::State;
use crate::shell::Analysis;
use crate::sys::{clock, files};

const MOST_BYTES: u64 = 100 << 20;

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

pub struct Capture<'a> {
    pub folders: &'a Folders,
    pub limits: &'a Undo,
    pub event: &'a Event,
    pub state: &'a State,
}

impl Capture<'_> {
    fn watch<T>(&self, root: &str, turn: &str, work: impl FnOnce(&Watch) -> T) -> T {
        let journal = journal::path_of(self.folders, root, turn);
        work(&Watch { folders: self.folders, limits: self.limits, root, journal: &journal })
    }

    fn journal(&self, watch: &Watch) -> Result<Journal> {
        Journal::of_turn(
            watch.journal,
            &self.event.session,
            self.state.prompt.as_deref().unwrap_or_default(),
        )
    }

    pub fn before_tool(&self, root: &str, analysis: &Analysis, facts: &dyn Facts) -> Result<()> {
        self.watch(root, &self.state.turn_id, |watch| {
            let is_typed = matches!(self.event.moment, Moment::BeforeTool(Action::Edit(_)));
            let in_git = git::is_work_tree(root);
            let mut targets =
                targets::of(analysis, facts, Some(root).filter(|_| in_git && !is_typed));
            // A bare `mkdir` is not worth a line.
            if targets.iter().all(|(path, target)| target.folder && !Path::new(path).exists()) {
                targets.clear();
            }
            let opens = (in_git || !is_typed) && !watch.is_open();
            if targets.is_empty() && !opens {
                return Ok(());
            }
            let mut journal = self.journal(watch)?;
            let opened = if opens { watch.open(&mut journal) } else { Ok(()) };
            self.save(root, &mut journal, targets, is_typed).and(opened)
        })
    }

    fn save(
        &self,
        root: &str,
        journal: &mut Journal,
        targets: BTreeMap<String, Target>,
        typed: bool,
    ) -> Result<()> {
        let (event, caller) = (self.event, &self.event.caller);
        if targets.is_empty() {
            return Ok(());
        }
        let task = caller
            .task
            .clone()
            .or_else(|| agents::meta_in(&event.transcript, caller.id.as_ref()?).task);
        let common = Touch {
            by: caller.name().to_owned(),
            agent: caller.id.clone(),
            task,
            call: event.call_id.clone(),
            time: clock::now(),
            typed,
            background: event.in_background,
            ..Touch::default()
        };
        let (mut lines, mut read, mut stored, mut result) = (Vec::new(), 0, 0, Ok(()));
        for (path, Target { obstacle, folder, moved_from, alias }) in targets {
            let is_excluded = alias
                .iter()
                .chain([&path])
                .any(|name| config::covers(&self.limits.exclude, root, name));
            let (mut before, bytes) = match obstacle.or(is_excluded.then_some(EXCLUDED)) {
                Some(why) => (Snapshot::uncovered(why), Vec::new()),
                None => Snapshot::of(Path::new(&path)),
            };
            read += bytes.len() as u64;
            if before.blob().is_some()
                && (lines.len() > 2 * MOST_FILES || read > MOST_BYTES.min(self.limits.max_mb << 20))
            {
                before = Snapshot::uncovered("too much changed in one call");
            }
            match blobs::store(self.folders, &before, &bytes, false) {
                Ok(added) => stored += added,
                Err(error) => {
                    (before, result) = (Snapshot::uncovered("saving it failed"), Err(error));
                }
            }
            let (at, modified) = (clock::instant(), files::modified(Path::new(&path)));
            let folder = folder || obstacle.is_some();
            lines.push(Line::Touch(Touch {
                path,
                at,
                modified,
                folder,
                moved_from,
                before,
                ..common.clone()
            }));
        }
        stored += journal.append(&lines)?;
        prune::account(self.folders, self.limits, stored);
        result
    }

    /// Ends the turn before this one. If it was still open, work may be going on, so this one opens.
    pub fn next_turn(&self, may_open: bool) -> Result<()> {
        self.state.undo.turn_roots.iter().try_for_each(|root| {
            let was_open = self.watch(root, &self.state.previous_turn, |watch| {
                let was_open = watch.is_open();
                watch.close(Closing::Late).map(|()| was_open)
            })?;
            if was_open && may_open && git::is_work_tree(root) {
                self.watch(root, &self.state.turn_id, |watch| {
                    watch.open(&mut self.journal(watch)?)
                })?;
            }
            Ok(())
        })
    }

    pub fn end_turn(&self, is_final: bool) -> Result<()> {
        let closing = if is_final { Closing::OnTime } else { Closing::StaysOpen };
        self.state.undo.turn_roots.iter().try_for_each(|root| {
            self.watch(root, &self.state.turn_id, |watch| watch.close(closing))
        })
    }
}

/// Knowing what a call left is how undo later tells the agent's change from anyone else's. It is
/// noted again, as `settled`, once the user's own hooks have had their turn at the file.
pub fn after_calls(
    folders: &Folders,
    state: &State,
    calls: &[String],
    settled: bool,
) -> Result<()> {
    // The user may have typed a message while the tool ran.
    let roots =
        || {
            state.undo.turn_roots.iter().chain(
                [&state.project].into_iter().filter(|one| !state.undo.turn_roots.contains(one)),
            )
        };
    for (turn, root) in [&state.turn_id, &state.previous_turn]
        .into_iter()
        .flat_map(|turn| roots().map(move |root| (turn, root)))
    {
        let Some(mut journal) = Journal::existing(&journal::path_of(folders, root, turn)) else {
            continue;
        };
        let line = |path: String| {
            let after = Snapshot::in_place(&path).0;
            if settled {
                Line::Settled(Sight::of(&path, after))
            } else {
                Line::Left { path, after, at: clock::instant() }
            }
        };
        let is_awaited = |call: &String| state.undo.in_flight.contains(call);
        let lines: Vec<Line> = calls
            .iter()
            .flat_map(|call| journal.touched_by(call, is_awaited(call)))
            .map(line)
            .collect();
        if !lines.is_empty() {
            return journal.append(&lines).map(drop);
        }
    }
    Ok(())
}
