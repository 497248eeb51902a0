//! Files, locks, processes, paths, the clock and the environment. Whatever differs between
//! operating systems is here, so that the rest reads the same everywhere.

pub mod clock;
pub mod content;
pub mod env;
pub mod files;
pub mod git;
pub mod globs;
pub mod lock;
pub mod merge;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod native;
pub mod paths;
pub mod process;
#[cfg(feature = "agent")]
pub mod sandbox;
pub mod secrets;
#[cfg_attr(windows, path = "job.rs")]
pub mod tree;
