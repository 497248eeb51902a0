//! Finds and reads the config files.

use std::path::Path;

use crate::config::{Config, Problem, Scope};
use crate::files;
use crate::host::Folders;

/// The defaults, then the user's file, then the nearest project file at or above `cwd`.
pub fn load(folders: &Folders, cwd: &Path) -> Config {
    let mut config = Config::default();
    apply(&mut config, &folders.own("config.toml"), Scope::User);
    let name = Path::new(Folders::dot_folder(folders.host)).join("fable.toml");
    // Or a `cd` out of the project would shed its policies.
    let started_in =
        crate::host::variable("CLAUDE_PROJECT_DIR").filter(|folder| !cwd.starts_with(folder));
    config.project = cwd
        .ancestors()
        .chain(started_in.as_deref().map(Path::new))
        .find(|folder| apply(&mut config, &folder.join(&name), Scope::Project))
        .map(Path::to_owned);
    config
}

/// Returns whether the file exists.
fn apply(config: &mut Config, file: &Path, scope: Scope) -> bool {
    match files::read_text(file) {
        Ok(None) => return false,
        Ok(Some(text)) => config.apply(file, &text, scope),
        Err(error) => config.problems.push(Problem {
            file: file.to_owned(),
            line: None,
            message: format!("{}; the file is skipped", error.root_cause()),
        }),
    }
    true
}
