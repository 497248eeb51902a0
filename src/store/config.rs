//! Finds and reads the config files.

use std::path::Path;

use crate::config::{Config, Preset, Problem, Scope, Section};
use crate::host::Folders;
use crate::sys::{clock, files};

/// The defaults, then the user's file, then the nearest project file at or above `cwd`, and the
/// policies of any further up. The preset fills in what they leave.
pub fn load(folders: &Folders, cwd: &Path) -> Config {
    let mut config = Config::default();
    apply(&mut config, &folders.own("config.toml"), Scope::User);
    let name = Path::new(folders.host.dot_folder).join("fable.toml");
    // Or a `cd` out of the project would shed its policies.
    let started_in = folders.started_in.as_deref().filter(|folder| !cwd.starts_with(folder));
    for folder in cwd.ancestors().chain(started_in.map(Path::new)) {
        let scope = if config.project.is_none() { Scope::Project } else { Scope::Enclosing };
        if apply(&mut config, &folder.join(&name), scope) {
            config.project.get_or_insert_with(|| folder.to_owned());
        }
    }
    let is_above = |used: &f64| config.quota.strict_above.is_some_and(|above| *used > above.into());
    let week = config.quota.strict_above.and_then(|_| super::quota::week(folders, clock::now()));
    config.quota.exceeded = week.map(|week| week.used).filter(is_above);
    if config.quota.exceeded.is_some() {
        config.sources.remove("gate.preset");
        config.gate.preset = Preset::Strict;
    }
    config.use_preset(config.gate.preset);
    config
}

/// Returns whether the file exists.
fn apply(config: &mut Config, file: &Path, scope: Scope) -> bool {
    match files::read_text(file) {
        Ok(None) => return false,
        Ok(Some(text)) => {
            let earlier = config.problems.len();
            config.apply(file, &text, scope);
            config.problems[earlier..].sort_by_key(|problem| problem.line);
        }
        Err(error) => config.problems.push(Problem {
            file: file.to_owned(),
            line: None,
            section: Section::WholeFile,
            message: format!("{}; the file is skipped", error.root_cause()),
        }),
    }
    config.files.push(file.to_owned());
    true
}
