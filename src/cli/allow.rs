use anyhow::Result;
use clap::Args;

use super::{HostChoice, say};
use crate::session::Session;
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
    let (folders, id) = arguments.host.session("allow")?;
    let now = crate::sys::clock::now();
    let mut session = Session::open(&folders, &id)?;
    if arguments.revoke {
        session.state.turn.granted = 0;
        session.save()?;
        return say("Nothing is granted beyond the limits.");
    }
    session.state.add_grant(arguments.files.into(), now);
    let state = session.save()?;
    say(&format!(
        "The main agent may edit {} beyond its limit, within the next hour. A shell write, carrying on past the hand-over, or a call past another limit uses one too.",
        count(state.grant(now), "code file")
    ))?;
    if switch::is_on(&folders) {
        Ok(())
    } else {
        say("fable is off, so for now there is no limit.")
    }
}
