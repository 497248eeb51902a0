//! What the process was started with.

use std::path::PathBuf;

pub use std::env::current_exe as current_program;

use super::paths;

pub fn current_folder() -> std::io::Result<PathBuf> {
    std::env::current_dir()
        .map(|folder| if cfg!(windows) { paths::text(&folder).into() } else { folder })
}

/// A variable that is set and not empty.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn variable_names() -> impl Iterator<Item = String> {
    std::env::vars_os().filter_map(|(name, _)| name.into_string().ok())
}

/// A variable that holds a path.
pub fn folder(name: &str) -> Option<String> {
    variable(name).map(|path| paths::tidy(&path).into_owned())
}

/// From the environment alone. The `dirs` crate would fall back to the account's real home, which lets a test
/// with an empty environment reach a real set-up.
pub fn home() -> Option<String> {
    // The clients go by the profile, wherever Git Bash has put `HOME`.
    cfg!(windows).then(|| folder("USERPROFILE")).flatten().or_else(|| folder("HOME"))
}

/// The program's name as it was called, then its arguments.
pub fn arguments() -> impl Iterator<Item = String> {
    std::env::args_os().map(|word| word.to_string_lossy().into_owned())
}

pub const TEMPORARY_VARIABLES: &[&str] =
    if cfg!(windows) { &["TEMP", "TMP", "TMPDIR"] } else { &["TMPDIR"] };
pub const TEMPORARY_FOLDERS: [&str; 6] =
    ["/tmp", "/private/tmp", "/var/tmp", "/var/folders", "/private/var/folders", "/dev/shm"];

/// Where an administrator puts Claude Code's settings.
pub const MANAGED_SETTINGS: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode"
} else if cfg!(windows) {
    "C:/Program Files/ClaudeCode"
} else {
    "/etc/claude-code"
};

pub fn program_file(name: &str) -> String {
    format!("{name}{}", std::env::consts::EXE_SUFFIX)
}

#[cfg(feature = "agent")]
pub const SYSTEM: &str = std::env::consts::OS;

pub const IS_WINDOWS: bool = cfg!(windows);
