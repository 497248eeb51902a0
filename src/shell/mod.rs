//! Command text to effects: what it writes, removes, moves and runs. Nothing is ever executed.
//!
//! `bash` and `powershell` follow the text with whatever values can be known, `programs` says what each program does
//! with its arguments, and `script` reads inline programs.

mod bash;
mod dialect;
mod effect;
mod limits;
mod look;
mod partial;
pub mod patch;
mod pattern;
mod powershell;
mod programs;
mod script;

pub use dialect::Dialect;
pub use effect::{Analysis, Change, Discard, Effect, Means, Nature, Purpose, Text, Typed};
pub use limits::analyze;
#[cfg(feature = "agent")]
pub use limits::looks;
pub use look::{GitPrint, Look, Reading, Search};
pub use pattern::PathPattern;
pub use script::workflow;

/// How the names start that `mktemp` and its kin are taken to make up.
const MADE_UP_START: &str = "/tmp/tmp";

#[derive(Clone)]
pub struct CommandLine {
    pub text: String,
    pub dialect: Dialect,
}

/// The facts about the machine that a command's meaning depends on.
pub trait World: Send + Sync {
    /// An inherited variable that is the same for the hook and the command, such as `HOME`.
    fn variable(&self, name: &str) -> Option<String>;
    fn is_folder(&self, path: &str) -> bool;
    fn is_link(&self, path: &str) -> bool;
    /// The names in a folder; none if it cannot be read.
    fn names_in(&self, folder: &str) -> Vec<String>;
}

/// Whether a list of names, with spaces between them, has this one.
pub fn is_among(names: &str, name: &str) -> bool {
    // Most lists lack the name, and a search says so sooner than splitting does.
    names.contains(name) && names.split(' ').any(|one| one == name)
}
