//! The plan, the memory that lasts between sessions, and skills.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::Job;
use crate::agent::events::{Event, PlanStep, Subject};
use crate::agent::settings::Settings;
use crate::gate::event::{Action, Resource};
use crate::sys::{content, files, lock};

/// All of it is in every request.
const LARGEST_MEMORY: usize = 8000;

#[derive(Deserialize)]
pub struct Plan {
    #[serde(alias = "todos", alias = "plan")]
    pub steps: Vec<PlanStep>,
}

pub fn plan(job: &Job) -> Result<String> {
    job.worker.tell(Event::Plan(job.arguments::<Plan>()?.steps));
    Ok("Noted.".to_owned())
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

pub fn memory(job: &Job) -> Result<String> {
    let Remembering { add, remove } = job.arguments()?;
    let crew = job.worker.crew;
    let file = memory_file(&crew.settings);
    let add = crew.hide(add.split_whitespace().collect::<Vec<_>>().join(" "));
    if add.is_empty() && remove.is_empty() {
        return Ok(files::read_text(&file)?
            .filter(|notes| !notes.is_empty())
            .unwrap_or_else(|| "(no notes)".to_owned()));
    }
    let subject = Subject::new(&job.call.arguments, "changes to memory".to_owned());
    job.authorize(vec![Action::Uses(Resource::Memory)], &subject)?;
    let folder = crew.settings.folders.own("memory");
    std::fs::create_dir_all(&folder)?;
    let _lock = lock::folder(&folder)?;
    let before = files::read_text(&file)?.unwrap_or_default();
    ensure!(before.contains(&remove), "no note contains that text");
    let kept = before.lines().filter(|note| remove.is_empty() || !note.contains(&remove));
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
struct Named {
    name: String,
}

pub fn skill(job: &Job) -> Result<String> {
    let Named { name } = job.arguments()?;
    let instructions = job.worker.crew.instructions();
    let found = instructions.skills_for_model().find(|(one, _)| **one == name);
    let (_, skill) = found.with_context(|| format!("there is no skill `{name}`"))?;
    skill.text()
}
