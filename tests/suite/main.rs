//! The hermetic tests. One binary, because each further one would be linked separately.
//! These need a Unix shell; `tests/portable` is what runs on Windows.

#![cfg(unix)]

#[path = "../support/mod.rs"]
mod support;

mod budget;
mod cli;
mod codex_gate;
mod codex_install;
mod config;
mod delegation;
mod denials;
mod drafts;
mod fan_out;
mod formats;
mod front_matter;
mod generated;
mod globs;
mod handover;
mod in_session;
mod install;
mod install_script;
mod layout;
mod legacy;
mod live_switch;
mod log;
mod manual;
mod mcp;
mod neighbours;
mod oracle;
mod payloads;
mod policy;
mod powershell;
mod presets;
mod protection;
mod quota;
mod replay;
mod report;
mod report_counting;
mod report_insights;
mod report_snapshots;
mod roles;
mod shell;
mod silence;
mod status;
mod statusline;
mod steps;
mod undo;
mod undo_evidence;
mod undo_git;
mod undo_model;
mod undo_parts;
mod undo_privacy;
mod ways_out;
mod week;
