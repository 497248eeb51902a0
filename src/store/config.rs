//! Finds and reads the config files.

use std::path::Path;

use crate::config::{Config, Problem, Scope, Section};
use crate::host::Folders;
use crate::sys::files;

/// The defaults, then the user's file, then the nearest project file at or above `cwd`, and the
/// policies of any further up.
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
