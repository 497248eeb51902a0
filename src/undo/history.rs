//! A work tree's checkpoints, and which of them a command means.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::journal::{self, Checkpoint, Line, Touch};
use super::privacy::Privacy;
use super::timeline::{Call, Change, Spans, Timelines};
use super::watch::{Closing, Watch};
use crate::config::{Undo, WORKTREES};
use crate::host::{self, Folders, Host};
use crate::store;
use crate::sys::clock::{HOUR, now};
use crate::sys::paths::is_within;
use crate::sys::{files, git};

const LIST: &str = "`fable checkpoints` lists the turns";

pub struct History {
    pub folders: Folders,
    /// The folder that the checkpoints are filed under.
    pub project: String,
    /// The work tree that the command was typed in, which may lie further down.
    pub top: String,
    limits: Undo,
    /// Oldest first.
    pub checkpoints: Vec<Checkpoint>,
}

/// What the user asked to see or take back.
#[derive(Default)]
pub struct Request {
    pub turn: Option<u64>,
    /// That turn alone, and not the later ones.
    pub only: bool,
    pub agent: Option<String>,
    /// Absolute. None means all.
    pub paths: Vec<String>,
}

/// The changes that a request means.
pub struct Scope<'h> {
    pub history: &'h History,
    pub timelines: Timelines<'h>,
    /// The positions of the turns to take back, all of one session.
    pub turns: Vec<usize>,
    /// Later turns of other sessions, whose files `--force` takes back too.
    pub others: Vec<usize>,
    pub request: &'h Request,
    /// When `turns` and `others` were open.
    pub(super) spans: Spans,
    pub(super) other_spans: Spans,
    pub(super) privacy: Privacy<'h>,
    /// Whether `--agent` names a role.
    pub is_role: bool,
}

impl History {
    /// The history that was last at work in the work tree around `cwd`; typed inside a session, that
    /// session's. A session that started further up counts with the turns in which it worked down here.
    pub fn find(named: Option<Host>, cwd: &Path) -> Result<Self> {
        let cwd = files::real_text(cwd);
        let top = git::linked_worktree(&cwd).map_or_else(|| host::project_of(&cwd), str::to_owned);
        let mut histories = Vec::new();
        for folders in Folders::all(named)? {
            for project in Path::new(&top).ancestors().filter_map(Path::to_str) {
                histories.push(Self::read(folders.clone(), project, top.clone())?);
            }
        }
        let merit = |history: &Self| {
            let inside = history.folders.host.current_session();
            let turns = history.checkpoints.iter().filter(|turn| history.is_here(turn));
            turns
                .map(|turn| {
                    (inside.is_some() && turn.header.session == inside, turn.last_touched())
                })
                .max()
        };
        // Of equals the last wins, so the nearest must come last.
        histories.into_iter().rev().max_by_key(merit).context("there is no client folder")
    }

    /// A turn that is still open is first brought up to date, and closed if its session seems gone.
    fn read(folders: Folders, project: &str, top: String) -> Result<Self> {
        let folder = journal::project_folder(&folders, project);
        let limits = store::config::load(&folders, Path::new(project)).undo;
        for journal in
            journal::journals_in(&folder).filter(|one| journal::baseline_of(one).exists())
        {
            let is_abandoned = files::modified(&journal).is_some_and(|last| last + HOUR < now());
            Watch { folders: &folders, limits: &limits, root: project, journal }
                .close(if is_abandoned { Closing::Late } else { Closing::StaysOpen })
                .context("cannot finish the latest checkpoint")?;
        }
        let checkpoints = journal::read_folder(&folder);
        Ok(Self { folders, project: project.to_owned(), top, limits, checkpoints })
    }

    /// Whether a turn did anything in this work tree.
    pub fn is_here(&self, turn: &Checkpoint) -> bool {
        (self.project == self.top && turn.is_blind())
            || turn.lines.iter().filter_map(Line::path).any(|path| {
                self.includes(path) && (self.project == self.top || is_within(&self.top, path))
            })
    }

    /// A session's first turn, or first undo, that began after an instant.
    #[cfg(feature = "agent")]
    pub fn first_since(&self, session: &str, instant: u64) -> Option<u64> {
        let began = |turn: &Checkpoint| turn.timed().next().map(|(at, _)| at);
        let mut own = self
            .checkpoints
            .iter()
            .filter(|turn| turn.header.owner().is_some_and(|owner| owner == session));
        own.find(|turn| began(turn) >= Some(instant)).map(|turn| turn.header.number)
    }

    /// No worktree takes back another's files, though it lies inside it or around it.
    pub fn includes(&self, path: &str) -> bool {
        let worktree = |path: &str| {
            path.split_once(WORKTREES)
                .map(|(main, rest)| (main.len(), rest.split('/').next().map(str::to_owned)))
        };
        let is_linked = self.project != self.top && git::linked_worktree(&self.top).is_some();
        if is_linked || worktree(path).is_some() {
            is_within(&self.top, path) && worktree(path) == worktree(&self.top)
        } else {
            true
        }
    }

    pub fn scope<'h>(&'h self, request: &'h Request) -> Result<Scope<'h>> {
        let all = &self.checkpoints;
        ensure!(
            all.iter().any(|turn| self.is_here(turn)),
            "this project has no checkpoints yet; fable saves them while it is on"
        );
        let mut scope = Scope {
            history: self,
            timelines: Timelines::new(&self.folders, all),
            turns: Vec::new(),
            others: Vec::new(),
            request,
            spans: Spans::default(),
            other_spans: Spans::default(),
            privacy: Privacy::of(&self.folders, &self.limits, &self.project),
            is_role: false,
        };
        let first = match request.turn {
            Some(number) => {
                let found = all.iter().position(|one| one.header.number == number);
                found.with_context(|| {
                    format!("there is no turn {number}, or it is no longer kept; {LIST}")
                })?
            }
            None => scope.latest()?,
        };
        let owner = all[first..].iter().find_map(|turn| turn.header.owner());
        let is_own = |at: &usize| all[*at].header.owner().is_none_or(|own| Some(own) == owner);
        let (own, others): (Vec<usize>, Vec<usize>) =
            (first..if request.only { first + 1 } else { all.len() }).partition(is_own);
        scope.turns = own;
        // Taking back another session's undo would revive what its user had thrown out.
        scope.others = others
            .into_iter()
            .filter(|at| request.turn.is_some() && all[*at].header.session.is_some())
            .collect();
        scope.spans = Spans::of(all, &scope.turns);
        scope.other_spans = Spans::of(all, &scope.others);
        let is_role = |role: &String| scope.touches().any(|one| one.by.eq_ignore_ascii_case(role));
        scope.is_role = request.agent.as_ref().is_some_and(is_role);
        Ok(scope)
    }
}

impl<'h> Scope<'h> {
    pub fn checkpoint(&self, at: usize) -> &'h Checkpoint {
        &self.history.checkpoints[at]
    }

    pub fn first(&self) -> &'h Checkpoint {
        self.checkpoint(self.turns[0])
    }

    /// The paths that these turns tell of.
    pub fn paths<'t>(&self, turns: impl IntoIterator<Item = &'t usize>) -> BTreeSet<&'h str> {
        let lines = turns.into_iter().flat_map(|at| &self.checkpoint(*at).lines);
        lines.filter_map(Line::path).filter(|path| self.history.includes(path)).collect()
    }

    pub fn touches(&self) -> impl Iterator<Item = &'h Touch> {
        self.turns.iter().flat_map(|at| self.checkpoint(*at).touches())
    }

    /// `--agent` takes a role, words of a task, or the start of an agent's id.
    pub fn is_by_agent(&self, touch: &Touch) -> bool {
        let Some(wanted) = self.request.agent.as_deref().map(str::to_lowercase) else {
            return true;
        };
        if self.is_role {
            return touch.by.to_lowercase() == wanted;
        }
        touch.task.as_ref().is_some_and(|task| task.to_lowercase().contains(&wanted))
            || touch.agent.as_ref().is_some_and(|id| id.starts_with(&wanted))
    }

    pub(super) fn is_ours(&self, (turn, touch): &Call) -> bool {
        self.turns.binary_search(turn).is_ok() && self.is_by_agent(touch)
    }

    /// False only if it is known to have left every file as it was.
    fn changed_anything(&self, turn: usize) -> bool {
        let spans = Spans::of(&self.history.checkpoints, &[turn]);
        let is_own = |change: &&Change| {
            change.calls.iter().any(|(own, _)| *own == turn)
                || (!change.is_known && spans.cover(change))
        };
        let changed = |path: &str| {
            let changes = self.timelines.of(path, usize::MAX).changes;
            let ends = changes.iter().find(is_own).zip(changes.iter().rfind(is_own));
            ends.is_some_and(|(first, last)| first.from != last.to || first.from.is_uncovered())
        };
        self.history.is_here(self.checkpoint(turn))
            && (self.checkpoint(turn).is_blind() || self.paths([&turn]).into_iter().any(changed))
    }

    /// The latest turn that changed anything; typed inside a session, that session's.
    fn latest(&self) -> Result<usize> {
        let inside = self.history.folders.host.current_session();
        let is_own = |at: &usize| {
            let header = &self.checkpoint(*at).header;
            let is_of_session = inside.is_none()
                || header.owner().is_none()
                || header.owner() == inside.as_ref()
                || header.typed_in == inside;
            // An undo has no agents.
            is_of_session && (self.request.agent.is_none() || header.session.is_some())
        };
        let mut own = (0..self.history.checkpoints.len()).rev().filter(is_own);
        let Some(latest) = own.clone().find(|at| self.changed_anything(*at)).or_else(|| own.next())
        else {
            bail!(
                "this session has changed nothing here; {LIST}, and `fable undo N` takes one back"
            );
        };
        let number = self.checkpoint(latest).header.number;
        if let Some(lost) = self.missing_after(number).first() {
            bail!(
                "turn {lost} could not be saved, or is no longer kept, so what it changed is not \
                 known; `fable undo {number}` takes back the turn before it"
            );
        }
        Ok(latest)
    }

    /// The numbers of the turns in the range that were not saved, or are no longer kept.
    pub fn missing(&self) -> Vec<u64> {
        if self.request.only { Vec::new() } else { self.missing_after(self.first().header.number) }
    }

    fn missing_after(&self, number: u64) -> Vec<u64> {
        let History { folders, project, checkpoints, .. } = self.history;
        let last = journal::last_number(&journal::project_folder(folders, project)).unwrap_or(0);
        let is_missing =
            |one: &u64| checkpoints.binary_search_by_key(one, |turn| turn.header.number).is_err();
        (number..=last).filter(is_missing).take(1000).collect()
    }
}
