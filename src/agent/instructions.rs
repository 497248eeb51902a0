//! The system prompt. Its parts are read once, since a changed byte would lose the cache.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::rule_files::{Author, RuleFiles, objection};
use super::settings::Settings;
use super::tools::{self, Kit, ends_of};
use crate::roles::FrontMatter;
use crate::roles::MAIN;
use crate::roles::Role;
use crate::sys::{clock, env, files};
use crate::ui::text;

const CONDUCTOR: &str = "You are the conductor of a coding agent, on an expensive model. You read, search, run commands, plan and decide. \
You cannot write code: delegate every change, with the goal, the files, the constraints and a `check`. Of this conversation, a delegate sees only the user's latest words. \
Say what to achieve; do not write the code into the task.
Send independent tasks in one reply, on separate files, and they run in parallel. Give wide searches and long test runs to the runner. \
Trust a receipt over its report, and use follow_up for corrections. Answer briefly.";
const SOLO: &str = "You are a coding agent. Read the code before you change it, follow its conventions, and do all of the request and no more. \
Change files with the edit tools, not the shell. Check your work by running it. Answer briefly.";
const LONGEST_SKILL: usize = 50_000;
const SKILL_FOLDERS: [&str; 4] =
    [".fable/skills", ".agents/skills", ".claude/skills", ".codex/skills"];

pub struct Instructions {
    /// Where the work happens, and the user's own instructions.
    shared: String,
    memory: String,
    pub skills: BTreeMap<String, Skill>,
}

pub struct Skill {
    pub file: PathBuf,
    pub description: String,
    /// Otherwise only the user can start it.
    is_for_model: bool,
}

impl Instructions {
    pub fn gather(settings: &Settings, warn: &dyn Fn(String)) -> Self {
        let read = |file: &Path| {
            files::read_text(file).map_err(|error| warn(format!("{error:#}"))).ok().flatten()
        };
        let is_safe =
            |file: &PathBuf| objection(settings, file, Author::Project).map(warn).is_none();
        let mut downward: Vec<&Path> = Path::new(&settings.cwd)
            .ancestors()
            .take_while(|one| one.starts_with(&settings.project))
            .collect();
        downward.reverse();
        let today = text::local_time(clock::timestamp(clock::now()));
        let mut shared =
            format!("Working folder: {}\nSystem: {}\nDate: {today:.10}", settings.cwd, env::SYSTEM);
        if crate::sys::process::lacks_bash() {
            shared += "\nThe bash tool runs PowerShell here.";
        }
        let mut rules = RuleFiles::new(settings, warn);
        rules.read_users();
        rules.read_down_to(&settings.cwd);
        for section in rules.sections {
            shared += &format!("\n\n{section}");
        }
        let skills_in = |folder: PathBuf| {
            files::entries(&folder).filter_map(|entry| files::named_in(&entry.path(), "SKILL.md"))
        };
        let below = |top: PathBuf| SKILL_FOLDERS.map(|name| top.join(name));
        let own = env::home()
            .map(PathBuf::from)
            .into_iter()
            .flat_map(below)
            .chain([settings.folders.own("skills")]);
        let of_project = downward
            .iter()
            .flat_map(|folder| below(folder.to_path_buf()))
            .flat_map(skills_in)
            .filter(is_safe);
        let skills = own
            .flat_map(skills_in)
            .chain(of_project)
            .filter_map(|file| Skill::read(&read(&file)?, file))
            .collect();
        Self { shared, memory: read(&tools::memory_file(settings)).unwrap_or_default(), skills }
    }

    pub fn skill(&self, name: &str) -> Option<&Skill> {
        let found = self.skills.iter().find(|(one, _)| one.eq_ignore_ascii_case(name));
        found.map(|(_, skill)| skill)
    }

    pub fn skills_for_model(&self) -> impl Iterator<Item = (&String, &Skill)> {
        self.skills.iter().filter(|(_, skill)| skill.is_for_model)
    }

    pub fn system_prompt(&self, role: &Role, kit: &Kit) -> String {
        let part = match role.name.as_str() {
            MAIN if role.instructions.is_empty() && kit.roles.is_empty() => SOLO,
            MAIN if role.instructions.is_empty() => CONDUCTOR,
            _ => role.prompt().trim(),
        };
        let mut prompt = format!("{part}\n\n{}", self.shared);
        if kit.offers("skill") {
            prompt += "\n\n# Skills\nLoad one with the skill tool when it fits the task.";
            for (name, skill) in self.skills_for_model() {
                prompt += &format!("\n- {name}: {}", skill.description);
            }
        }
        if kit.offers("memory") && !self.memory.trim().is_empty() {
            prompt += &format!("\n\n# Your memory of this project\n{}", self.memory.trim());
        }
        prompt
    }
}

impl Skill {
    pub fn text(&self) -> Result<String> {
        let text = files::read_text(&self.file)?.context("the skill's file is gone")?;
        let text = ends_of(&text, LONGEST_SKILL);
        Ok(format!("From {}; its other files are beside it.\n\n{text}", self.file.display()))
    }

    fn read(content: &str, file: PathBuf) -> Option<(String, Self)> {
        let head = FrontMatter::of(content).unwrap_or_default();
        let is_for_model = head
            .text("disable-model-invocation")
            .is_none_or(|value| !value.eq_ignore_ascii_case("true"));
        let folder = file.parent()?.file_name()?.to_string_lossy().into_owned();
        let description = text::shorten(&head.text("description").unwrap_or_default(), 1024);
        Some((head.text("name").unwrap_or(folder), Self { file, description, is_for_model }))
    }
}
