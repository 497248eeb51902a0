//! Where each client keeps its files, and where fable keeps its own among them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::Host;
use crate::sys::env::{folder, home, variable};
use crate::sys::paths;

/// The project that a folder belongs to: the top of its git repository, or else the folder.
pub fn project_of(folder: &str) -> String {
    let folder = folder.split(crate::config::WORKTREES).next().unwrap_or(folder);
    // A dotfiles repository does not make all of the home folder one project.
    let home = home().unwrap_or_default();
    let mut candidates = Path::new(folder)
        .ancestors()
        .take_while(|one| !paths::is_within(&one.to_string_lossy(), &home));
    candidates
        .find(|one| one.join(".git").exists())
        .map_or_else(|| folder.to_owned(), |top| top.to_string_lossy().into_owned())
}

#[derive(Clone)]
pub struct Folders {
    pub host: Host,
    /// The client's own folder.
    pub root: PathBuf,
    /// The folder that the session began in, where the client tells its hooks.
    pub started_in: Option<String>,
    /// Set when the hook runs as a plugin.
    pub plugin_root: Option<PathBuf>,
}

impl Folders {
    /// The file that makes `/fable` a command of Claude Code's.
    pub const COMMAND: &str = "skills/fable/SKILL.md";

    pub fn of(host: Host) -> Result<Self> {
        let name = host.folder_variable;
        let root = folder(name)
            .map(PathBuf::from)
            .or_else(|| Some(Path::new(&home()?).join(host.home_folder)));
        let root = root.with_context(|| {
            format!("neither HOME nor {name} is set, so there is no {} folder", host.title)
        })?;
        let (started_in, plugin_root) = match host {
            Host::Claude => {
                (folder("CLAUDE_PROJECT_DIR"), variable("CLAUDE_PLUGIN_ROOT").map(PathBuf::from))
            }
            Host::Codex | Host::Agent => (None, None),
        };
        Ok(Self { host, root: std::path::absolute(root)?, started_in, plugin_root })
    }

    /// The folders of the client named, or else of every client that has any. Never empty.
    pub fn all(named: Option<Host>) -> Result<Vec<Self>> {
        let wanted =
            Host::ALL.into_iter().filter(|host| named.is_none_or(|named| named.key == host.key));
        let is_in_use = |one: &Self| one.host.is_hooked || one.own("").exists();
        let found: Vec<Self> =
            wanted.filter_map(|host| Self::of(host).ok()).filter(is_in_use).collect();
        if found.is_empty() {
            Ok(vec![Self::of(named.unwrap_or(Host::Claude))?])
        } else {
            Ok(found)
        }
    }

    pub fn switch(&self) -> PathBuf {
        self.root.join(".fable-state")
    }

    /// A file or folder inside fable's own folder.
    pub fn own(&self, name: &str) -> PathBuf {
        self.root.join("fable").join(name)
    }

    pub fn transcripts(&self) -> Vec<PathBuf> {
        let names: &[&str] = match self.host {
            Host::Claude => &["projects"],
            Host::Codex => &["sessions", "archived_sessions"],
            Host::Agent => &["fable/usage"],
        };
        names.iter().map(|name| self.root.join(name)).collect()
    }

    pub fn plugin(&self) -> PathBuf {
        self.root.join("skills/fable")
    }
}
