//! The machine that a session runs on, as far as the engine may look at it.

use std::path::Path;

use crate::host::claude::settings::Settings;
use crate::host::{self, Folders};
use crate::shell::World;
use crate::sys::{env, files, paths};

pub trait Machine: World {
    /// A variable in the client's environment.
    fn setting(&self, name: &str) -> Option<String>;
    /// The path with every symlink resolved, whether or not the file exists.
    fn real_path(&self, path: &str) -> String;
    fn ignores_case(&self, path: &str) -> bool;
    fn read_text(&self, path: &str) -> Option<String>;
    /// The top of the folder's git repository, or else the folder.
    fn project_of(&self, folder: &str) -> String;
    fn client_settings(&self, folders: &Folders, cwd: &str) -> Settings;
}

pub struct ThisMachine;

impl World for ThisMachine {
    fn variable(&self, name: &str) -> Option<String> {
        let shared = matches!(
            name,
            "USER"
                | "USERPROFILE"
                | "TEMP"
                | "TMP"
                | "TMPDIR"
                | "CLAUDE_CONFIG_DIR"
                | "CLAUDE_PROJECT_DIR"
                | "CODEX_HOME"
        );
        if name == "HOME" { env::home() } else { shared.then(|| env::folder(name)).flatten() }
    }

    fn is_folder(&self, path: &str) -> bool {
        Path::new(path).is_dir()
    }

    fn is_link(&self, path: &str) -> bool {
        Path::new(path).is_symlink()
    }

    fn names_in(&self, folder: &str) -> Vec<String> {
        const MOST_NAMES: usize = 20_000;
        files::entries(Path::new(folder))
            .take(MOST_NAMES)
            .filter_map(|entry| entry.file_name().into_string().ok())
            .collect()
    }
}

impl Machine for ThisMachine {
    fn setting(&self, name: &str) -> Option<String> {
        env::variable(name)
    }

    fn real_path(&self, path: &str) -> String {
        files::real_text(Path::new(path))
    }

    fn ignores_case(&self, path: &str) -> bool {
        files::ignores_case(Path::new(path))
    }

    fn read_text(&self, path: &str) -> Option<String> {
        files::read_text(Path::new(path)).ok()?
    }

    fn project_of(&self, folder: &str) -> String {
        host::project_of(folder)
    }

    fn client_settings(&self, folders: &Folders, cwd: &str) -> Settings {
        Settings::load(folders, Path::new(cwd))
    }
}

/// For a past session, whose files are no longer as they were: nothing is there, and nothing is a link.
pub struct BlankMachine;

impl World for BlankMachine {
    fn variable(&self, _: &str) -> Option<String> {
        None
    }

    fn is_folder(&self, _: &str) -> bool {
        false
    }

    fn is_link(&self, _: &str) -> bool {
        false
    }

    fn names_in(&self, _: &str) -> Vec<String> {
        Vec::new()
    }
}

impl Machine for BlankMachine {
    fn setting(&self, _: &str) -> Option<String> {
        None
    }

    fn real_path(&self, path: &str) -> String {
        paths::normalize(path)
    }

    fn ignores_case(&self, _: &str) -> bool {
        false
    }

    fn read_text(&self, _: &str) -> Option<String> {
        None
    }

    fn project_of(&self, folder: &str) -> String {
        folder.to_owned()
    }

    fn client_settings(&self, _: &Folders, _: &str) -> Settings {
        Settings(Vec::new())
    }
}
