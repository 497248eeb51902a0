//! Checkpoints of a session, and going back to one. The files are undo's business.

use std::path::Path;

use anyhow::{Result, ensure};

use super::crew::Crew;
use super::session::Record;
use crate::host::{self, Host};
use crate::sys::lock::Hold;
use crate::sys::{clock, files};
use crate::ui::text::{self, count};
use crate::undo::{self, History, Needs, Request, Scope, Step, view};

/// The moment before a turn, or one that the user has named.
#[derive(Clone)]
pub struct Point {
    line: usize,
    at: u64,
    pub label: String,
    /// What the user typed next.
    pub prompt: Option<String>,
}

impl Point {
    pub const HEADINGS: [&str; 2] = ["when", "checkpoint"];

    pub fn row(&self) -> Vec<String> {
        vec![text::local_time(clock::timestamp(self.at / clock::SECOND)), self.label.clone()]
    }
}

/// The latest first. A named one stays, even after a rewind past it.
pub fn points(crew: &Crew) -> Vec<Point> {
    let session = crew.session.hold();
    let turns = session.live().into_iter().filter_map(|(line, record)| {
        let Record::Turn { at, prompt, .. } = record else { return None };
        let label = format!("before: {}", host::first_words(prompt).unwrap_or_default());
        Some(Point { line, at: *at, label, prompt: Some(prompt.clone()) })
    });
    let named = session.records.iter().enumerate().filter_map(|(line, record)| {
        let Record::Checkpoint { at, label } = record else { return None };
        Some(Point { line, at: *at, label: format!("named: {label}"), prompt: None })
    });
    let mut points: Vec<Point> = turns.chain(named).collect();
    points.sort_by_key(|point| std::cmp::Reverse(point.line));
    points
}

/// Keeps the session, and what its later turns overwrite, past every limit of age and size.
pub fn name_this(crew: &Crew, label: &str) -> Result<()> {
    crew.begin_session(label)?;
    let pin = undo::pin_file(&crew.settings.folders, &crew.session_id());
    if !pin.exists() && crew.session.hold().is_on_disk() {
        files::put_file(&pin, clock::now().to_string().as_bytes(), Some(files::PRIVATE))?;
    }
    crew.record(Record::Checkpoint { at: clock::instant(), label: label.to_owned() })
}

/// `None` if no file is known to have changed since `at`.
fn with_changes<T>(
    crew: &Crew,
    at: u64,
    work: impl FnOnce(&Scope, Vec<Step>) -> Result<T>,
) -> Result<Option<T>> {
    ensure!(crew.settings.config.undo.enabled, "undo.enabled is false, so no files were saved");
    let history = History::find(Some(Host::Agent), Path::new(&crew.settings.cwd))?;
    let turn = history.first_since(&crew.session_id(), at);
    if turn.is_none() || !history.checkpoints.iter().any(|turn| history.is_here(turn)) {
        return Ok(None);
    }
    let request = Request { turn, ..Request::default() };
    let scope = history.scope(&request)?;
    let steps = scope.steps();
    if steps.is_empty() && scope.missing().is_empty() {
        Ok(None)
    } else {
        work(&scope, steps).map(Some)
    }
}

fn files_of(steps: &[Step]) -> Vec<&Step> {
    steps.iter().filter(|step| !step.is_only_a_folder()).collect()
}

/// What going back would do, and whether it would skip a file that can be overwritten instead.
pub fn preview(crew: &Crew, point: &Point) -> (String, bool) {
    let turns = points(crew)
        .iter()
        .filter(|later| later.prompt.is_some() && later.line >= point.line)
        .count();
    let mut can_force = false;
    let changes = with_changes(crew, point.at, |scope, steps| {
        can_force = steps.iter().any(|step| step.needs == Needs::Force);
        Ok(view::preview(&files_of(&steps), &scope.history.top, false, false)
            + &view::caveats(scope).join("\n"))
    });
    let changes = changes.unwrap_or_else(|error| Some(format!("  {error:#}")));
    let changes = changes.unwrap_or_else(|| "  none is known to have changed".to_owned());
    (format!("Conversation: takes back {}.\nFiles:\n{changes}", count(turns, "turn")), can_force)
}

/// `given` says how far the user has agreed. Returns what was done, in a sentence.
pub fn restore_files(crew: &Crew, point: &Point, given: Needs) -> Result<String> {
    let done = with_changes(crew, point.at, |scope, steps| {
        let due = files_of(&steps).iter().filter(|step| step.needs <= given).count();
        if steps.iter().all(|step| step.needs > given) {
            return Ok("No file was restored.".to_owned());
        }
        let restored = undo::apply(scope, steps, given)?;
        let failures: Vec<String> =
            restored.failures.iter().map(|(path, why)| format!("{path}: {why}")).collect();
        ensure!(failures.is_empty(), "not every file was restored: {}", failures.join("; "));
        Ok(format!("Restored {}; `fable undo` brings back what was there.", count(due, "file")))
    });
    Ok(done?.unwrap_or_else(|| "No file had changed.".to_owned()))
}

pub fn restore_conversation(crew: &Crew, point: &Point) -> Result<()> {
    crew.record(Record::Rewound { to: point.line })
}

/// What has changed since the session began.
pub fn diff(crew: &Crew) -> Result<Option<String>> {
    with_changes(crew, 0, |scope, steps| {
        let own = scope.paths(&scope.turns);
        let steps = files_of(&steps).into_iter().filter(|step| own.contains(step.path.as_str()));
        Ok(steps.map(|step| view::diff(scope, step)).collect())
    })
}
