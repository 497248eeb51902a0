//! What lies outside the project.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use crate::agent::session::shelf;
use crate::agent::worker::Worker;
use crate::engine::ThisMachine;
use crate::shell::{self, CommandLine, World};
use crate::sys::paths::is_within;
use crate::sys::{files, process};

/// Outside the project, and neither this session's own output nor part of a skill.
pub fn is_foreign(worker: &Worker, path: &str) -> bool {
    let (crew, path) = (worker.crew, files::real_text(Path::new(path)));
    let outputs = shelf::output_folder(&crew.settings.folders, &crew.session_id());
    let instructions = crew.instructions();
    let skills = instructions.skills.values().filter_map(|skill| skill.file.parent());
    !is_within(&crew.settings.project, &path)
        && !is_within(&crew.settings.cwd, &path)
        && !path.starts_with("/dev/")
        && !skills
            .chain([outputs.as_path()])
            .any(|folder| is_within(&files::real_text(folder), &path))
}

/// What a command reads or points at out there, other than programs.
pub fn reached_by(worker: &Worker, command: &CommandLine) -> BTreeSet<String> {
    let world: Arc<dyn World> = Arc::new(ThisMachine);
    let looks = shell::looks(command, &worker.crew.settings.cwd, &world);
    let paths = looks.iter().map(|look| look.path.known_folder().to_owned());
    let is_real = |path: &String| Path::new(path).exists() && process::locate(path).is_none();
    paths.filter(is_real).filter(|path| is_foreign(worker, path)).collect()
}
