//! fable inside the real clients, whose model is a script. `tests/clients/run` runs these.

#[path = "../support/mod.rs"]
mod support;

mod api;
mod claude;
mod claude_rig;
mod codex;
mod codex_rig;
mod handover;
mod in_session;
mod patches;
mod powershell;
mod scripts;
mod silence;
mod spending;
mod terminal;
mod undo;
mod week;
