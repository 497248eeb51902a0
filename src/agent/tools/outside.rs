//! What lies outside the project.

use std::collections::BTreeSet;
use std::path::Path;

use crate::agent::session::shelf;
use crate::agent::worker::Worker;
use crate::shell::Analysis;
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
pub fn reached_by<'a>(worker: &Worker, analysis: &'a Analysis) -> BTreeSet<&'a String> {
    let is_real = |path: &&String| Path::new(path).exists() && process::locate(path).is_none();
    let mut paths: BTreeSet<&String> =
        analysis.places.iter().filter(is_real).chain(&analysis.reads).collect();
    paths.retain(|path| is_foreign(worker, path));
    paths
}
