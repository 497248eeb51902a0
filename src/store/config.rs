//! Finds and reads the config files.

use std::path::{Path, PathBuf};

use crate::config::{Config, Preset, Problem, Scope, Section};
use crate::host::{Folders, Host};
use crate::sys::content::fingerprint;
use crate::sys::{clock, files};

const ROLES_IGNORED: &str =
    "Claude Code's roles are agent files, so [roles] is ignored here; use `fable roles set`";

pub fn defaults(folders: &Folders) -> Config {
    if folders.host.is_hooked { Config::default() } else { Config::for_agent() }
}

/// The defaults, then the user's file, then the nearest project file at or above `cwd`, and the
/// policies of any further up. The preset fills in what they leave.
pub fn load(folders: &Folders, cwd: &Path) -> Config {
    let mut config = defaults(folders);
    apply(folders, &mut config, &folders.own("config.toml"), Scope::User);
    let has_agent_files = match folders.host {
        Host::Claude => true,
        Host::Codex | Host::Agent => false,
    };
    if has_agent_files && !config.roles.is_empty() {
        config.problems.push(Problem {
            file: folders.own("config.toml"),
            line: None,
            section: Section::Roles,
            message: ROLES_IGNORED.to_owned(),
        });
    }
    let name = Path::new(folders.host.dot_folder).join("fable.toml");
    // Or a `cd` out of the project would shed its policies.
    let started_in = folders.started_in.as_deref().filter(|folder| !cwd.starts_with(folder));
    for folder in cwd.ancestors().chain(started_in.map(Path::new)) {
        let scope = if config.project.is_none() { Scope::Project } else { Scope::Enclosing };
        if apply(folders, &mut config, &folder.join(&name), scope) {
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

fn last_good(folders: &Folders, file: &Path) -> PathBuf {
    folders.own("state").join(fingerprint(file.as_os_str().as_encoded_bytes()) + ".good")
}

/// Keeps a copy of each sound file that sets a safeguard, against the day when it is broken.
pub fn remember(folders: &Folders, config: &Config) -> anyhow::Result<()> {
    for (file, text) in &config.sound {
        let copy = last_good(folders, file);
        match text {
            Some(text) if files::read_text(&copy).ok().flatten().as_ref() == Some(text) => {}
            Some(text) => files::put_file(&copy, text.as_bytes(), Some(0o600))?,
            None => _ = std::fs::remove_file(copy),
        }
    }
    Ok(())
}

/// Returns whether the file exists.
fn apply(folders: &Folders, config: &mut Config, file: &Path, scope: Scope) -> bool {
    let earlier = config.problems.len();
    match files::read_text(file) {
        Ok(None) => return false,
        Ok(Some(text)) => {
            config.apply(file, &text, scope);
            let has_safeguards = config.has_safeguards_from(file);
            if config.problems.len() == earlier && scope != Scope::Enclosing {
                config.sound.push((file.to_owned(), has_safeguards.then_some(text)));
            }
            config.problems[earlier..].sort_by_key(|problem| problem.line);
        }
        Err(error) => config.problems.push(Problem {
            file: file.to_owned(),
            line: None,
            section: Section::WholeFile,
            message: format!("{}; the file is skipped", error.root_cause()),
        }),
    }
    if config.problems.len() > earlier
        && let Ok(Some(text)) = files::read_text(&last_good(folders, file))
    {
        config.rescue(file, &text, scope);
    }
    config.files.push(file.to_owned());
    true
}
