//! The commands that move between sessions, and back in one.

use anyhow::{Context, Result, bail, ensure};

use super::commands::Invocation;
use super::dialog::Dialog;
use super::entry::Entry;
use super::event::{AppEvent, AppEvents};
use super::lines::unpainted;
use crate::agent::crew::Crew;
use crate::agent::rewind::{self, Point};
use crate::agent::session::Session;
use crate::agent::session::shelf::{self, Saved};
use crate::sys::lock::Hold;
use crate::undo::Needs;

/// More digits than this are the start of an id.
const LONGEST_ROW_NUMBER: usize = 3;

pub fn clear(crew: &Crew) -> AppEvents {
    crew.switch_to(Session::new(&crew.settings));
    vec![AppEvent::SessionChanged]
}

fn numbered_table(headings: &[&str], rows: impl Iterator<Item = Vec<String>>) -> AppEvent {
    let rows =
        rows.zip(1..).map(|(row, number): (_, u32)| [vec![number.to_string()], row].concat());
    AppEvent::table(&[&["#"], headings].concat(), rows.collect())
}

fn row_number(word: &str) -> Option<usize> {
    if word.len() > LONGEST_ROW_NUMBER {
        return None;
    }
    word.parse().ok()
}

fn of_this_folder(crew: &Crew) -> Vec<Saved> {
    let mut all = shelf::list(&crew.settings.folders);
    all.retain(|saved| saved.cwd == crew.settings.cwd);
    all
}

/// A number goes by the list as it was shown, since removing or using a session reorders it.
fn id_of(asked: &Invocation, word: &str) -> Result<String> {
    let folders = &asked.crew.settings.folders;
    let Some(number) = row_number(word) else { return shelf::find(folders, word) };
    let mut ids = asked.listed_sessions.to_vec();
    if ids.is_empty() {
        ids = of_this_folder(asked.crew).into_iter().map(|saved| saved.id).collect();
    }
    let id = number.checked_sub(1).and_then(|at| ids.get(at));
    shelf::find(folders, id.with_context(|| format!("/sessions has no row {number}"))?)
}

fn pick(
    crew: &Crew,
    title: &str,
    react: fn(&Crew, &str) -> Result<AppEvents>,
) -> Result<AppEvents> {
    let mut all = of_this_folder(crew);
    all.retain(|saved| saved.id != crew.session_id());
    ensure!(!all.is_empty(), "this folder has no other saved session");
    let rows = all.iter().map(Saved::row).collect();
    let dialog = Dialog::list(title, &Saved::HEADINGS[..3], rows, move |crew, row| {
        react(crew, &all[row].id)
    });
    Ok(vec![AppEvent::Open(dialog)])
}

pub fn list(asked: &Invocation) -> Result<AppEvents> {
    let crew = asked.crew;
    let show = |all: Vec<Saved>, headings: &[&str]| {
        let table = numbered_table(headings, all.iter().map(Saved::row));
        vec![table, AppEvent::SessionsListed(all.into_iter().map(|saved| saved.id).collect())]
    };
    match asked.words.split_whitespace().collect::<Vec<_>>()[..] {
        [] => Ok(show(of_this_folder(crew), &Saved::HEADINGS[..3])),
        ["all"] => Ok(show(shelf::list(&crew.settings.folders), &Saved::HEADINGS)),
        ["rm"] => pick(crew, "Remove a session", remove),
        ["rm", word] => remove(crew, &id_of(asked, word)?),
        _ => bail!("use /sessions, /sessions all or /sessions rm [number | id]"),
    }
}

fn remove(crew: &Crew, id: &str) -> Result<AppEvents> {
    ensure!(id != crew.session_id(), "that is this session; /clear leaves it");
    shelf::remove(&crew.settings.folders, id)?;
    Ok(vec![AppEvent::say(format!("Removed session {id}."))])
}

pub fn resume(asked: &Invocation) -> Result<AppEvents> {
    if asked.words.is_empty() {
        return pick(asked.crew, "Resume a session", open);
    }
    open(asked.crew, &id_of(asked, asked.words)?)
}

fn open(crew: &Crew, id: &str) -> Result<AppEvents> {
    ensure!(id != crew.session_id(), "that is this session");
    let session = Session::open(&crew.settings, id)?;
    ensure!(
        session.cwd() == Some(&crew.settings.cwd),
        "that session is of another folder; leave, and run `fable-agent --resume {id}`"
    );
    crew.resume(session);
    Ok(vec![AppEvent::SessionChanged])
}

pub fn checkpoint(asked: &Invocation) -> Result<AppEvents> {
    let label = if asked.words.is_empty() { "checkpoint" } else { asked.words };
    rewind::name_this(asked.crew, label)?;
    Ok(vec![AppEvent::say(format!("Checkpoint: {label}"))])
}

pub fn checkpoints(crew: &Crew) -> AppEvents {
    vec![numbered_table(&Point::HEADINGS, rewind::points(crew).iter().map(Point::row))]
}

/// How much of a rewind the user may choose.
struct Way {
    words: &'static str,
    conversation: bool,
    files: Option<Needs>,
}

/// The last is offered only where it would do more than the first.
const WAYS: [Way; 5] = [
    Way { words: "Take back both", conversation: true, files: Some(Needs::SecondYes) },
    Way { words: "Only the conversation", conversation: true, files: None },
    Way { words: "Only the files", conversation: false, files: Some(Needs::SecondYes) },
    Way { words: "Nothing", conversation: false, files: None },
    Way {
        words: "Both, and overwrite the skipped files too",
        conversation: true,
        files: Some(Needs::Force),
    },
];

pub fn rewind(asked: &Invocation) -> Result<AppEvents> {
    let words = asked.words;
    let mut points = rewind::points(asked.crew);
    ensure!(!points.is_empty(), "there is nothing to go back to yet");
    if let Some(number) = row_number(words) {
        let point = number.checked_sub(1).and_then(|at| points.get(at));
        let point = point.with_context(|| format!("/checkpoints has no row {number}"))?;
        return Ok(offer_ways(asked.crew, point.clone()));
    }
    points.retain(|point| point.label.to_lowercase().contains(&words.to_lowercase()));
    match &points[..] {
        [] => bail!("there is no checkpoint like `{words}`; /checkpoints lists them"),
        [only] if !words.is_empty() => Ok(offer_ways(asked.crew, only.clone())),
        several => {
            let rows = several.iter().map(Point::row).collect();
            let dialog = Dialog::list("Go back to", &Point::HEADINGS, rows, move |crew, row| {
                Ok(offer_ways(crew, points[row].clone()))
            });
            Ok(vec![AppEvent::Open(dialog)])
        }
    }
}

fn offer_ways(crew: &Crew, point: Point) -> AppEvents {
    let (preview, can_force) = rewind::preview(crew, &point);
    let mut offered: Vec<&str> = WAYS.iter().map(|way| way.words).collect();
    if !can_force {
        offered.pop();
    }
    let title = format!("Go back to {}", point.label);
    let dialog =
        Dialog::choice(&title, &offered, move |crew, row| go_back(crew, &point, &WAYS[row]));
    vec![AppEvent::Open(dialog.with_body(unpainted(&preview).trim_end().to_owned() + "\n\n"))]
}

fn go_back(crew: &Crew, point: &Point, way: &Way) -> Result<AppEvents> {
    let restored = way.files.map(|given| rewind::restore_files(crew, point, given)).transpose()?;
    let mut events = Vec::new();
    if way.conversation {
        rewind::restore_conversation(crew, point)?;
        crew.approved.hold().clear();
        events.extend([
            AppEvent::SessionChanged,
            AppEvent::say("The conversation is rewound."),
            AppEvent::SetInput(point.prompt.clone().unwrap_or_default()),
        ]);
    }
    events.extend(restored.map(AppEvent::say));
    Ok(events)
}

pub fn diff(asked: &Invocation) -> Result<AppEvents> {
    Ok(vec![match rewind::diff(asked.crew)? {
        Some(diff) if !diff.is_empty() => AppEvent::Show(Entry::Diff(diff)),
        _ => AppEvent::say("No file has changed in this session."),
    }])
}
