//! The system prompt. Its parts are read once, since a changed byte would lose the cache.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::settings::Settings;
use super::tools::{self, Kit, ends_of};
use crate::roles::FrontMatter;
use crate::roles::MAIN;
use crate::roles::Role;
use crate::sys::{clock, env, files};
use crate::ui::text;

const CONDUCTOR: &str = "You are the conductor of a coding agent, on an expensive model. You read, search, run commands, plan and decide. \
You cannot write code: delegate every change, with the goal, the files, the constraints and the check to run. A delegate sees none of this conversation. \
Say what to achieve; do not write the code into the task.
Send independent tasks in one reply, on separate files, and they run in parallel. Give wide searches and long test runs to the runner. \
Check a report by its diff or its tests, and use follow_up for corrections. Answer briefly.";
const SOLO: &str = "You are a coding agent. Read the code before you change it, follow its conventions, and do all of the request and no more. \
Change files with the edit tools, not the shell. Check your work by running it. Answer briefly.";
const LONGEST_FILE: usize = 40_000;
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
    description: String,
}

impl Instructions {
    pub fn gather(settings: &Settings, warn: &dyn Fn(String)) -> Self {
        let read = |file: &Path| {
            files::read_text(file).map_err(|error| warn(format!("{error:#}"))).ok().flatten()
        };
        // A cloned repository must not get a file from elsewhere on the disk sent to the model.
        let stays_inside = |file: &PathBuf| {
            let is_inside =
                crate::sys::paths::is_within(&settings.project, &files::real_text(file));
            if !is_inside && file.is_file() {
                warn(format!("{} is skipped, as it leads out of the project", file.display()));
            }
            is_inside
        };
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
        let in_project = downward.iter().filter_map(|folder| {
            ["AGENTS.md", "CLAUDE.md"]
                .into_iter()
                .find_map(|name| files::named_in(folder, name))
                .filter(stays_inside)
        });
        for file in
            files::named_in(&settings.folders.own(""), "AGENTS.md").into_iter().chain(in_project)
        {
            let Some(content) = read(&file) else { continue };
            if content.len() > LONGEST_FILE {
                warn(format!(
                    "{} is over {} KB, so its middle is left out",
                    file.display(),
                    LONGEST_FILE / 1000
                ));
            }
            shared += &format!(
                "\n\n# Instructions from {}\n{}",
                file.display(),
                ends_of(content.replace("\r\n", "\n").trim(), LONGEST_FILE)
            );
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
            .filter(stays_inside);
        let skills = own
            .flat_map(skills_in)
            .chain(of_project)
            .filter_map(|file| Skill::read(&read(&file)?, file))
            .collect();
        Self { shared, memory: read(&tools::memory_file(settings)).unwrap_or_default(), skills }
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
            for (name, skill) in &self.skills {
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
    fn read(content: &str, file: PathBuf) -> Option<(String, Self)> {
        let head = FrontMatter::of(content).unwrap_or_default();
        if head
            .text("disable-model-invocation")
            .is_some_and(|value| value.eq_ignore_ascii_case("true"))
        {
            return None;
        }
        let folder = file.parent()?.file_name()?.to_string_lossy().into_owned();
        let description = text::shorten(&head.text("description").unwrap_or_default(), 1024);
        Some((head.text("name").unwrap_or(folder), Self { file, description }))
    }
}
