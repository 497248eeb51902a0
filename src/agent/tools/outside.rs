//! What lies outside the project.

use std::path::Path;

use super::Job;
use crate::agent::session::shelf;
use crate::agent::worker::Worker;
use crate::sys::paths::{is_absolute, is_within};
use crate::sys::{files, process};

/// Outside the project, and neither this session's own output nor part of a skill.
pub fn is_foreign(worker: &Worker, path: &str) -> bool {
    let (crew, path) = (worker.crew, files::real_text(Path::new(path)));
    let outputs = shelf::output_folder(&crew.settings.folders, &crew.session_id());
    let skills = crew.instructions().skills.values().filter_map(|skill| skill.file.parent());
    !is_within(&crew.settings.project, &path)
        && !is_within(&crew.settings.cwd, &path)
        && !path.starts_with("/dev/")
        && !skills
            .chain([outputs.as_path()])
            .any(|folder| is_within(&files::real_text(folder), &path))
}

/// What a command names out there, other than programs. The shell reader knows only the files
/// whose text is read, and not, say, the folder that `ls` is given.
pub fn named_by<'j>(job: &'j Job, line: &'j str) -> impl Iterator<Item = String> + 'j {
    let mut spaced = line.split("<<").next().unwrap_or_default().replace(['<', '>'], " ");
    for separator in [';', '|', '&', '(', ')', '\n'] {
        spaced = spaced.replace(separator, " ; ");
    }
    let words = shlex::split(&spaced).unwrap_or_default();
    let operands: Vec<String> = words.split(|word| word == ";").flat_map(possible_paths).collect();
    let words = operands.into_iter().map(|word| word.replace("${HOME}", "~").replace("$HOME", "~"));
    let places = words.filter(|word| {
        (word.starts_with('~') || is_absolute(word) || word.contains(".."))
            && !word.starts_with("//")
    });
    let paths = places.map(|word| job.locate(word.split(['*', '?']).next().unwrap_or_default()));
    paths.filter(|path| {
        Path::new(path).exists() && process::locate(path).is_none() && is_foreign(job.worker, path)
    })
}

/// A slash is often only a pattern or a delimiter.
fn possible_paths(command: &[String]) -> Vec<String> {
    let Some((program, arguments)) = command.split_first() else { return Vec::new() };
    let operands = arguments.iter().filter(|word| !word.starts_with('-')).cloned();
    match program.as_str() {
        "cd" if arguments.is_empty() => vec!["~".to_owned()],
        "echo" | "printf" | "tr" | "cut" | "sort" | "paste" => {
            operands.filter(|word| word.contains('*')).collect()
        }
        "grep" | "rg" | "sed" | "awk" | "jq" => operands.skip(1).collect(),
        _ => operands.collect(),
    }
}
