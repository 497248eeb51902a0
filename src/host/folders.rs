//! Where each client keeps its files, and where fable keeps its own among them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::gate::event::Host;
use crate::sys::paths;

/// An environment variable that is set and not empty.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// From `HOME` alone. The `dirs` crate would fall back to the account's real home, which lets a test
/// with an empty environment reach a real set-up.
pub fn home() -> Option<String> {
    variable("HOME")
}

/// The project that a folder belongs to: the top of its git repository, or else the folder.
pub fn project_of(folder: &str) -> String {
    let folder = folder.split("/.claude/worktrees/").next().unwrap_or(folder);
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
}

impl Folders {
    pub fn of(host: Host) -> Result<Self> {
        let name = Self::variable_of(host);
        let root = variable(name)
            .map(PathBuf::from)
            .or_else(|| Some(Path::new(&home()?).join(Self::dot_folder(host))));
        let root = root.with_context(|| {
            format!("neither HOME nor {name} is set, so there is no {} folder", host.title())
        })?;
        Ok(Self { host, root: std::path::absolute(root)? })
    }

    /// The folders of the client named, or else of every client that has any. Never empty.
    pub fn all(named: Option<Host>) -> Result<Vec<Self>> {
        let wanted = Host::ALL.into_iter().filter(|host| named.is_none_or(|named| named == *host));
        let found: Vec<Self> = wanted.filter_map(|host| Self::of(host).ok()).collect();
        if found.is_empty() {
            Ok(vec![Self::of(named.unwrap_or(Host::Claude))?])
        } else {
            Ok(found)
        }
    }

    pub fn variable_of(host: Host) -> &'static str {
        match host {
            Host::Claude => "CLAUDE_CONFIG_DIR",
            Host::Codex => "CODEX_HOME",
        }
    }

    /// The name of the client's folder, in the home folder and in a project.
    pub fn dot_folder(host: Host) -> &'static str {
        match host {
            Host::Claude => ".claude",
            Host::Codex => ".codex",
        }
    }

    pub fn switch(&self) -> PathBuf {
        self.root.join(".fable-state")
    }

    /// A file or folder inside fable's own folder.
    pub fn own(&self, name: &str) -> PathBuf {
        self.root.join("fable").join(name)
    }

    pub fn plugin(&self) -> PathBuf {
        self.root.join("skills/fable")
    }
}
