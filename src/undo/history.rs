//! A work tree's checkpoints, and which of them a command means.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::git;
use super::journal::{self, Checkpoint, Line, Touch};
use super::timeline::{self, Change, Timelines};
use super::watch::{Closing, Watch};
use crate::config::WORKTREES;
use crate::host::{self, Folders, Host};
use crate::store;
use crate::sys::clock::{HOUR, now};
use crate::sys::files;
use crate::sys::paths::is_within;

pub struct History {
    pub folders: Folders,
    /// The folder that the checkpoints are filed under.
    pub project: String,
    /// The work tree that the command was typed in, which may lie further down.
    pub top: String,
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
    spans: Vec<Vec<(u64, u64)>>,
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
                let checkpoints = read(&folders, project)?;
                histories.push(Self {
                    folders: folders.clone(),
                    project: project.to_owned(),
                    top: top.clone(),
                    checkpoints,
                });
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

    /// Whether a turn did anything in this work tree.
    pub fn is_here(&self, turn: &Checkpoint) -> bool {
        let is_blind = self.project == self.top
            && turn.lines.iter().any(|line| matches!(line, Line::Blind { .. }));
        is_blind
            || turn.lines.iter().filter_map(timeline::path_of).any(|path| {
                self.includes(path) && (self.project == self.top || is_within(&self.top, path))
            })
    }

    /// A session's first turn, or first undo, that began after an instant.
    #[cfg(feature = "agent")]
    pub fn first_since(&self, session: &str, instant: u64) -> Option<u64> {
        let began = |turn: &Checkpoint| {
            turn.lines.iter().find_map(|line| match line {
                Line::Opened { at } | Line::Blind { at } | Line::Touch(Touch { at, .. }) => {
                    Some(*at)
                }
                _ => None,
            })
        };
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
        let mut scope = self.empty_scope(request);
        let first = match request.turn {
            Some(number) => all.iter().position(|one| one.header.number == number).with_context(|| format!("there is no turn {number}, or it is no longer kept; `fable checkpoints` lists them"))?,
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
        Ok(scope)
    }

    pub fn empty_scope<'h>(&'h self, request: &'h Request) -> Scope<'h> {
        let timelines = Timelines::new(&self.checkpoints, self.folders.host.reports_batches);
        let spans = self.checkpoints.iter().map(timeline::spans).collect();
        Scope { history: self, timelines, turns: Vec::new(), others: Vec::new(), request, spans }
    }
}

/// A turn that is still open is first brought up to date, and closed if its session seems gone.
fn read(folders: &Folders, project: &str) -> Result<Vec<Checkpoint>> {
    let folder = journal::project_folder(folders, project);
    let is_open = |file: &std::path::PathBuf| {
        std::fs::metadata(journal::baseline_of(file)).is_ok_and(|base| base.len() > 0)
    };
    for journal in journal::journals_in(&folder).filter(is_open) {
        let limits = store::config::load(folders, Path::new(project)).undo;
        let is_abandoned = files::modified(&journal).is_some_and(|last| last + HOUR < now());
        Watch { folders, limits: &limits, root: project, journal: &journal }
            .close(if is_abandoned { Closing::Late } else { Closing::StaysOpen })
            .context("cannot finish the latest checkpoint")?;
    }
    Ok(journal::read_folder(&folder))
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
        lines.filter_map(timeline::path_of).filter(|path| self.history.includes(path)).collect()
    }

    pub fn happened_during(&self, turn: usize, change: &Change) -> bool {
        let (since, until) = change.between;
        self.checkpoint(turn).header.session.is_some()
            && self.spans[turn].iter().any(|(start, end)| *start <= since && until <= *end)
    }

    /// Whether a change is a turn's, by a call that named the path or by something unknown.
    pub fn is_of(&self, turn: usize, change: &Change) -> bool {
        change.by.map_or_else(|| self.happened_during(turn, change), |(own, _)| own == turn)
    }

    /// `--agent` takes a role, words of a task, or the start of an agent's id.
    pub fn is_by_agent(&self, touch: &Touch) -> bool {
        self.request.agent.as_ref().map(|wanted| wanted.to_lowercase()).is_none_or(|wanted| {
            let is_a_role = || {
                self.turns
                    .iter()
                    .flat_map(|at| self.checkpoint(*at).touches())
                    .any(|one| one.by.to_lowercase() == wanted)
            };
            let is_described =
                touch.task.as_ref().is_some_and(|task| task.to_lowercase().contains(&wanted))
                    || touch.agent.as_ref().is_some_and(|id| id.starts_with(&wanted));
            touch.by.to_lowercase() == wanted || (is_described && !is_a_role())
        })
    }

    pub fn is_blind(&self, turn: usize) -> bool {
        self.checkpoint(turn).lines.iter().any(|line| matches!(line, Line::Blind { .. }))
    }

    /// Whether every turn has a note of the whole work tree.
    pub fn is_whole_tree(&self) -> bool {
        self.turns.iter().all(|at| {
            let turn = self.checkpoint(*at);
            turn.header.session.is_none()
                || (!self.is_blind(*at)
                    && turn.lines.iter().any(|line| matches!(line, Line::Opened { .. })))
        })
    }

    /// False only if it is known to have left every file as it was.
    fn changed_anything(&self, turn: usize) -> bool {
        let changed = |path: &str| {
            let (changes, _) = self.timelines.of(path);
            let own: Vec<&Change> = changes
                .iter()
                .filter(|one| {
                    self.is_of(turn, one) || one.suspect.is_some_and(|(own, _)| own == turn)
                })
                .collect();
            own.first()
                .zip(own.last())
                .is_some_and(|(first, last)| first.from != last.to || first.from.is_uncovered())
        };
        self.history.is_here(self.checkpoint(turn))
            && (self.is_blind(turn) || self.paths([&turn]).into_iter().any(changed))
    }

    /// The latest turn that changed anything; typed inside a session, that session's.
    fn latest(&self) -> Result<usize> {
        let inside = self.history.folders.host.current_session();
        let is_own = |at: &usize| {
            let header = &self.checkpoint(*at).header;
            inside.is_none()
                || header.owner().is_none()
                || header.owner() == inside.as_ref()
                || header.typed_in == inside
        };
        let mut own = (0..self.history.checkpoints.len()).rev().filter(is_own);
        let latest = own.clone().find(|at| self.changed_anything(*at)).or_else(|| own.next());
        let Some(latest) = latest else {
            bail!(
                "this session has changed nothing here; `fable checkpoints` lists the turns of all, and `fable undo N` takes one back"
            );
        };
        Ok(latest)
    }

    /// The numbers of the turns in the range that are no longer kept.
    pub fn missing(&self) -> Vec<u64> {
        let kept: BTreeSet<u64> =
            self.history.checkpoints.iter().map(|turn| turn.header.number).collect();
        let folder = journal::project_folder(&self.history.folders, &self.history.project);
        let last = journal::last_number(&folder).filter(|_| !self.request.only).unwrap_or(0);
        (self.first().header.number..=last)
            .filter(|number| !kept.contains(number))
            .take(1000)
            .collect()
    }
}
