//! Finds and reads the config files.

use std::path::{Path, PathBuf};

use super::quota::Steering;
use crate::config::{Config, Layers, Preset, Problem, Scope, Section};
use crate::host::Folders;
use crate::sys::content::fingerprint;
use crate::sys::{clock, files};

const ROLES_IGNORED: &str =
    "Claude Code's roles are agent files, so [roles] is ignored here; use `fable roles set`";

pub fn defaults(folders: &Folders) -> Config {
    Layers::new(!folders.host.is_hooked).finish()
}

/// The preset, then the user's file, then the nearest project file at or above `cwd`, and the
/// policies of any further up.
pub fn load(folders: &Folders, cwd: &Path) -> Config {
    let mut layers = Layers::new(!folders.host.is_hooked);
    let own = folders.own("config.toml");
    add(folders, &mut layers, &own, Scope::User);
    let name = Path::new(folders.host.dot_folder).join("fable.toml");
    // Or a `cd` out of the project would shed its policies.
    let started_in = folders.started_in.as_deref().filter(|folder| !cwd.starts_with(folder));
    let mut project = None;
    for folder in cwd.ancestors().chain(started_in.map(Path::new)) {
        let scope = if project.is_none() { Scope::Project } else { Scope::Enclosing };
        if add(folders, &mut layers, &folder.join(&name), scope) {
            project.get_or_insert_with(|| folder.to_owned());
        }
    }
    let mut config = layers.finish();
    config.project = project;
    if folders.host.has_agent_files && !config.roles.is_empty() {
        let message = ROLES_IGNORED.to_owned();
        config.problems.push(Problem { file: own, line: None, section: Section::Roles, message });
    }
    config.quota.named = config.gate.preset;
    if config.gate.preset == Preset::Auto || config.quota.strict_above.is_some() {
        follow_week(folders, &mut config, &Steering::load(folders, clock::now()));
    }
    config
}

/// Applies `auto` and `quota.strict_above`.
pub fn follow_week(folders: &Folders, config: &mut Config, steering: &Steering) {
    config.quota.choice = steering.choice;
    config.quota.exceeded = config.quota.strict_above.and_then(|above| {
        steering.fullest(folders, clock::now()).filter(|used| *used > above.into())
    });
    let is_exceeded = config.quota.exceeded.is_some();
    let preset = if is_exceeded { Preset::Strict } else { config.quota.named };
    if is_exceeded {
        config.sources.remove("gate.preset");
    }
    if preset == Preset::Auto || preset != config.gate.preset {
        config.use_preset(preset);
    }
}

fn last_good(folders: &Folders, file: &Path) -> PathBuf {
    folders.own("state").join(fingerprint(file.as_os_str().as_encoded_bytes()) + ".good")
}

/// Keeps a copy of each sound file that sets anything, against the day when it is broken.
pub fn remember(folders: &Folders, config: &Config) -> anyhow::Result<()> {
    for (file, text) in &config.sound {
        let copy = last_good(folders, file);
        if files::read_text(&copy).unwrap_or_default().as_ref() != Some(text) {
            folders.generated("state");
            files::put_file(&copy, text.as_bytes(), Some(files::PRIVATE))?;
        }
    }
    Ok(())
}

/// Drops the copy of each file that now sets nothing. Once a prompt is often enough.
pub fn forget_blank(folders: &Folders, config: &Config) {
    for file in &config.blank {
        _ = std::fs::remove_file(last_good(folders, file));
    }
}

/// Returns whether the file exists.
fn add(folders: &Folders, layers: &mut Layers, file: &Path, scope: Scope) -> bool {
    let is_sound = match files::read_text(file) {
        Ok(None) if scope == Scope::User && file.is_symlink() => {
            layers.add_unreadable(file, "it is a link to a file that is not there", scope);
            false
        }
        Ok(None) => return false,
        Ok(Some(text)) => layers.add(file, &text, scope),
        Err(error) => {
            layers.add_unreadable(file, &error.root_cause().to_string(), scope);
            false
        }
    };
    if !is_sound && let Ok(Some(earlier)) = files::read_text(&last_good(folders, file)) {
        layers.rescue(file, &earlier, scope);
    }
    true
}
