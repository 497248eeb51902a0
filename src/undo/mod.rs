//! Checkpoints, and taking them back. When it is unsure, undo saves, and asks.
//!
//! `capture` and `watch` write a turn's `journal`. `timeline` reads the journals as each path's
//! changes, `history` chooses among them, `steps` and `holds` plan, and `restore` acts.

mod blobs;
pub mod capture;
mod discards;
mod history;
mod holds;
mod journal;
mod listing;
mod noting;
mod privacy;
mod prune;
mod restore;
mod steps;
mod targets;
mod timeline;
mod tree;
pub mod view;
mod watch;

pub use blobs::Snapshot;
pub use history::{History, Request, Scope};
pub use listing::Listed;
#[cfg(feature = "agent")]
pub use prune::pin_file;
pub use prune::prune;
pub use restore::apply;
pub use steps::{Needs, Step};
