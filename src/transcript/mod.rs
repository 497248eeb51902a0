//! Reads the clients' transcripts. Nothing here prices or prints.

pub mod claude;
pub mod codex;
pub mod ledger;
pub mod period;
pub mod scan;
pub mod tail;
