use anyhow::{Context, Result};
use clap::Args;

use super::{HostChoice, current_folder, say};
use crate::event::Host;
use crate::host::variable;
use crate::store::session::{self, Session};
use crate::text::count;

#[derive(Args)]
#[command(after_help = "Example, typed in the session that it is for:\n  ! fable allow 3")]
pub struct Arguments {
    /// How many more files
    #[arg(value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    files: u16,
    #[command(flatten)]
    host: HostChoice,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let folders = arguments.host.folders()?;
    let inside = variable(if folders.host == Host::Codex {
        "CODEX_THREAD_ID"
    } else {
        "CLAUDE_CODE_SESSION_ID"
    });
    let cwd = current_folder()?;
    let id = inside.or_else(|| session::latest_in(&folders, &cwd.to_string_lossy()));
    let id = id.context(
        "no session has been active in this folder; type `! fable allow N` in the session itself",
    )?;
    let mut session = Session::open(&folders, &id)?;
    session.state.add_grant(arguments.files.into());
    session.save()?;
    say(&format!(
        "The main agent may edit {} beyond its limit, within the next hour.",
        count(session.state.grant(), "code file")
    ))
}
