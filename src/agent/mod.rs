//! fable-agent: a coding agent whose expensive model conducts, and whose cheaper ones type.
//!
//! A front end (`script` or `screen`) drives a `crew` and hears its `events`. Each agent is a
//! `worker`, which asks the `provider`, runs `tools`, and appends to the `session`.

mod approved;
mod billing;
mod catalog;
mod cli;
mod crew;
mod events;
mod instructions;
mod mcp;
mod message;
mod prompt;
mod provider;
mod rewind;
mod rule_files;
mod screen;
mod script;
mod secrets;
mod session;
mod settings;
mod spend;
mod tools;
mod worker;

pub use cli::run;
