//! fable keeps an expensive main model planning while cheaper models type.
//!
//! This library exists for its binaries: [`run`] and `run_agent` are its whole public surface.
//! `ARCHITECTURE.md` describes the modules.

#[cfg(feature = "agent")]
mod agent;
mod cli;
mod config;
mod engine;
mod gate;
mod hook;
mod host;
mod launcher;
mod prices;
mod replay;
mod roles;
mod session;
mod setup;
mod shell;
mod store;
mod sys;
mod transcript;
mod ui;
mod undo;
mod usage;
mod week;

use std::io::IsTerminal;

#[cfg(feature = "fuzz")]
#[doc(hidden)]
pub use hook::fuzzing;
use host::Host;

/// Runs the command named by the process's arguments, and returns its exit code.
#[must_use]
pub fn run() -> u8 {
    let arguments: Vec<String> = sys::env::arguments().skip(1).collect();
    let words: Vec<&str> = arguments.iter().map(String::as_str).collect();
    // What the client runs on every call is dispatched before clap, which costs a fifth of a process.
    match words.as_slice() {
        [] if !std::io::stdin().is_terminal() => hook::run(None),
        ["hook"] => hook::run(None),
        ["hook", "--host", "codex"] => hook::run(Some(Host::Codex)),
        ["statusline"] => hook::statusline::run(None),
        ["statusline", "--wrap", command] => hook::statusline::run(Some(command)),
        _ => cli::run(),
    }
}

/// Runs `fable-agent` with the process's arguments, and returns its exit code.
#[cfg(feature = "agent")]
#[must_use]
pub fn run_agent() -> u8 {
    agent::run()
}
