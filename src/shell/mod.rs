//! Command text to effects: what it writes, removes, moves and runs. Nothing is ever executed.
//!
//! `parse` turns text into our own small tree, `eval` walks that tree with whatever values can be
//! known, and `programs` says what each program does with its arguments.

mod bash;
mod effect;
mod limits;
pub mod partial;
pub mod patch;
mod programs;
pub mod script;

pub use effect::{Analysis, Change, Effect, Means, Nature, Text};
pub use limits::analyze;

/// The facts about the machine that a command's meaning depends on.
pub trait World: Send + Sync {
    /// An inherited variable that is the same for the hook and the command, such as `HOME`.
    fn variable(&self, name: &str) -> Option<String>;
    fn is_folder(&self, path: &str) -> bool;
    fn is_link(&self, path: &str) -> bool;
    /// The names in a folder; none if it cannot be read.
    fn names_in(&self, folder: &str) -> Vec<String>;
}
