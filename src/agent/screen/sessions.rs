//! The commands that move between sessions, and back in one.

use anyhow::{Result, bail, ensure};

use super::app::App;
use super::dialog::Dialog;
use super::entry::Entry;
use super::lines::unpainted;
use super::{commands, replay};
use crate::agent::rewind::{self, Point};
use crate::agent::session::Session;
use crate::agent::session::shelf::{self, Saved};
use crate::sys::lock::Hold;
use crate::undo::Needs;

#[expect(clippy::unnecessary_wraps, reason = "every command has one signature")]
pub fn clear(app: &mut App, _: &str) -> Result<()> {
    app.crew.switch_to(Session::new(&app.crew.settings));
    replay::show_session(app);
    Ok(())
}

fn saved(app: &App, everywhere: bool) -> Vec<Saved> {
    let mut all = shelf::list(&app.crew.settings.folders);
    all.retain(|saved| everywhere || saved.cwd == app.crew.settings.cwd);
    all
}

fn pick(app: &mut App, title: &str, react: fn(&mut App, &str) -> Result<()>) -> Result<()> {
    let mut all = saved(app, false);
    all.retain(|saved| saved.id != app.crew.session_id());
    ensure!(!all.is_empty(), "this folder has no other saved session");
    let rows = all.iter().map(Saved::row).collect();
    app.dialog = Some(Dialog::new(title, &Saved::HEADINGS[..3], rows, move |app, row, _| {
        row.map_or(Ok(()), |row| react(app, &all[row].id))
    }));
    Ok(())
}

pub fn list(app: &mut App, words: &str) -> Result<()> {
    match words.split_whitespace().collect::<Vec<_>>()[..] {
        [] | ["all"] => {
            let rows = saved(app, !words.is_empty()).iter().map(Saved::row).collect();
            commands::table(app, &Saved::HEADINGS[..3 + usize::from(!words.is_empty())], rows);
            Ok(())
        }
        ["rm"] => pick(app, "Remove a session", remove),
        ["rm", id] => remove(app, id),
        _ => bail!("use /sessions, /sessions all or /sessions rm [ID]"),
    }
}

fn remove(app: &mut App, prefix: &str) -> Result<()> {
    let id = shelf::find(&app.crew.settings.folders, prefix)?;
    ensure!(id != app.crew.session_id(), "that is this session; /clear leaves it");
    shelf::remove(&app.crew.settings.folders, &id)?;
    app.say(format!("Removed session {id}."));
    Ok(())
}

pub fn resume(app: &mut App, prefix: &str) -> Result<()> {
    if prefix.is_empty() {
        return pick(app, "Resume a session", resume);
    }
    let settings = &app.crew.settings;
    let id = shelf::find(&settings.folders, prefix)?;
    ensure!(id != app.crew.session_id(), "that is this session");
    let session = Session::open(settings, &id)?;
    ensure!(
        session.cwd() == Some(&settings.cwd),
        "that session is of another folder; leave, and run `fable-agent --resume {id}`"
    );
    app.crew.resume(session);
    replay::show_session(app);
    Ok(())
}

pub fn checkpoint(app: &mut App, label: &str) -> Result<()> {
    let label = if label.is_empty() { "checkpoint" } else { label };
    rewind::name_this(&app.crew, label)?;
    app.say(format!("Checkpoint: {label}"));
    Ok(())
}

#[expect(clippy::unnecessary_wraps, reason = "every command has one signature")]
pub fn checkpoints(app: &mut App, _: &str) -> Result<()> {
    commands::table(
        app,
        &Point::HEADINGS,
        rewind::points(&app.crew).iter().map(Point::row).collect(),
    );
    Ok(())
}

/// Each with whether it takes back the conversation, and which files.
const WAYS: [(&str, bool, Option<Needs>); 5] = [
    ("Take back both", true, Some(Needs::SecondYes)),
    ("Only the conversation", true, None),
    ("Only the files", false, Some(Needs::SecondYes)),
    ("Nothing", false, None),
    ("Both, and overwrite the skipped files too", true, Some(Needs::Force)),
];

pub fn rewind(app: &mut App, words: &str) -> Result<()> {
    let points = rewind::points(&app.crew);
    ensure!(!points.is_empty(), "there is nothing to go back to yet");
    let mut dialog = Dialog::new(
        "Go back to",
        &Point::HEADINGS,
        points.iter().map(Point::row).collect(),
        move |app, row, _| {
            if let Some(point) = row.map(|row| points[row].clone()) {
                let (preview, can_force) = rewind::preview(&app.crew, &point);
                let ways =
                    WAYS.iter().filter(|(.., files)| can_force || *files != Some(Needs::Force));
                let offered: Vec<&str> = ways.map(|(words, ..)| *words).collect();
                let dialog = Dialog::choice(
                    &format!("Go back to {}", point.row()[1]),
                    &offered,
                    move |app, way| go_back(app, &point, WAYS[way].1, WAYS[way].2),
                );
                app.dialog =
                    Some(dialog.with_body(unpainted(&preview).trim_end().to_owned() + "\n\n"));
            }
            Ok(())
        },
    );
    dialog.edit(|typed| *typed += words);
    app.dialog = Some(dialog);
    Ok(())
}

fn go_back(app: &mut App, point: &Point, conversation: bool, files: Option<Needs>) -> Result<()> {
    let restored = files.map(|given| rewind::restore_files(&app.crew, point, given)).transpose()?;
    if conversation {
        rewind::restore_conversation(&app.crew, point)?;
        app.crew.approved.hold().clear();
        replay::show_session(app);
        app.say("The conversation is rewound.");
        app.input.set(point.prompt.as_deref().unwrap_or_default());
    }
    restored.into_iter().for_each(|line| app.say(line));
    Ok(())
}

pub fn diff(app: &mut App, _: &str) -> Result<()> {
    let diff = rewind::diff(&app.crew)?.filter(|diff| !diff.is_empty());
    app.main.push(diff.map_or_else(
        || Entry::Notice("No file has changed in this session.".to_owned()),
        Entry::Diff,
    ));
    Ok(())
}
