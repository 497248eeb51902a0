use anyhow::{Context, Result, ensure};
use clap::Args;

use super::{HostChoice, current_folder, not_installed, say};
use crate::host::Folders;
use crate::session::{self, Session};
use crate::setup;
use crate::store::switch;
use crate::ui::text::count;

#[derive(Args)]
#[command(after_help = "Example, typed in the session that it is for:\n  /fable allow 3")]
pub struct Arguments {
    /// How many more files, or calls past another limit
    #[arg(value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    files: u16,
    /// Take back what is left of the grant
    #[arg(long, conflicts_with = "files")]
    revoke: bool,
    #[command(flatten)]
    host: HostChoice,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let (hosts, cwd) = (Folders::all(arguments.host.host)?, current_folder()?);
    let inside =
        hosts.iter().rev().find_map(|folders| Some((folders, folders.host.current_session()?)));
    let latest = || {
        let each = hosts.iter().filter_map(|folders| {
            Some((folders, session::latest_in(folders, &cwd.to_string_lossy())?))
        });
        each.max_by_key(|(_, (time, _))| *time).map(|(folders, (_, id))| (folders, id))
    };
    let (folders, id) = inside.or_else(latest).context(
        "no session has been active in this folder; type `/fable allow` in the session itself, or in Codex `! fable allow`",
    )?;
    let is_on = switch::is_on(folders);
    ensure!(is_on || setup::is_installed(folders), not_installed(Some(folders.host)));
    let now = crate::sys::clock::now();
    let mut session = Session::open(folders, &id)?;
    if arguments.revoke {
        session.state.turn.granted = 0;
        session.save()?;
        return say("Nothing is granted beyond the limits.");
    }
    session.state.add_grant(arguments.files.into(), now);
    let state = session.save()?;
    say(&format!(
        "The main agent may edit {} beyond its limit, within the next hour. A call past another limit uses one too.",
        count(state.grant(now), "code file")
    ))?;
    if is_on { Ok(()) } else { say("fable is off, so for now there is no limit.") }
}
