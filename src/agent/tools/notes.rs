//! The plan, the memory that lasts between sessions, and skills.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::{Intent, Job, Plan};
use crate::agent::events::{Event, PlanStep, Subject};
use crate::agent::settings::Settings;
use crate::gate::event::Resource;
use crate::sys::{content, files, lock};

/// All of it is in every request.
const LARGEST_MEMORY: usize = 8000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Checklist {
    #[serde(alias = "todos", alias = "plan")]
    pub steps: Vec<PlanStep>,
}

pub fn plan(job: Job<'_>) -> Result<Plan<'_>> {
    let Checklist { steps } = job.arguments()?;
    Ok(Plan::new(Intent::Nothing, move || {
        job.worker.tell(Event::Plan(steps));
        Ok("Noted.".to_owned())
    }))
}

pub fn memory_file(settings: &Settings) -> PathBuf {
    let name = crate::store::safe_name(crate::sys::paths::file_name(&settings.project));
    settings
        .folders
        .own("memory")
        .join(format!("{name}-{:.8}.md", content::fingerprint(settings.project.as_bytes())))
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Remembering {
    add: String,
    remove: String,
}

pub fn memory(job: Job<'_>) -> Result<Plan<'_>> {
    let Remembering { add, remove } = job.arguments()?;
    let crew = job.worker.crew;
    let add = crew.hide(add.split_whitespace().collect::<Vec<_>>().join(" "));
    if add.is_empty() && remove.is_empty() {
        let notes = files::read_text(&memory_file(&crew.settings))?.unwrap_or_default();
        return Ok(Plan::answer(if notes.is_empty() { "(no notes)".to_owned() } else { notes }));
    }
    let subject = Subject::new(&job.call.arguments, "changes to memory".to_owned());
    Ok(Plan::new(Intent::Use(Resource::Memory, subject), move || {
        remember(&crew.settings, &add, &remove)
    }))
}

fn remember(settings: &Settings, add: &str, remove: &str) -> Result<String> {
    let file = memory_file(settings);
    let folder = settings.folders.own("memory");
    std::fs::create_dir_all(&folder)?;
    let _lock = lock::folder(&folder)?;
    let before = files::read_text(&file)?.unwrap_or_default();
    ensure!(before.contains(remove), "no note contains that text");
    let kept = before.lines().filter(|note| remove.is_empty() || !note.contains(remove));
    let mut notes: String = kept.flat_map(|note| [note, "\n"]).collect();
    if !add.is_empty() {
        notes += &format!("- {add}\n");
        ensure!(
            notes.len() <= LARGEST_MEMORY,
            "the memory is full at {} KB; remove a note first",
            LARGEST_MEMORY / 1000
        );
    }
    files::put_file(&file, notes.as_bytes(), Some(files::PRIVATE))?;
    Ok("Saved.".to_owned())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Named {
    name: String,
}

pub fn skill(job: Job<'_>) -> Result<Plan<'_>> {
    let Named { name } = job.arguments()?;
    let instructions = job.worker.crew.instructions();
    let found = instructions.skills_for_model().find(|(one, _)| **one == name);
    let (_, skill) = found.with_context(|| format!("there is no skill `{name}`"))?;
    skill.text().map(Plan::answer)
}
