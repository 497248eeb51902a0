use anyhow::{Result, bail};
use clap::Args;
use serde_json::json;

use super::filters::Filters;
use super::report::no_transcripts;
use super::{HostChoice, print, print_json, say};
use crate::host::{Folders, Host};
use crate::replay::{self, view};
use crate::setup;
use crate::store::switch;

#[derive(Args)]
#[command(
    after_help = "Examples:\n  fable replay\n  fable replay --as-main fable --since 30d\n  fable replay --project . --turns"
)]
pub struct Arguments {
    #[command(flatten)]
    filters: Filters,
    /// Also list where the gate would have stepped in
    #[arg(long)]
    turns: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print nothing if there is no history
    #[arg(long, hide = true)]
    if_any: bool,
    #[command(flatten)]
    host: HostChoice,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let folders = match arguments.host.host {
        None | Some(Host::Claude) => Folders::of(Host::Claude)?,
        Some(Host::Agent) => bail!(
            "replay covers Claude Code's history; `fable report --host agent` has the agent's costs"
        ),
        Some(Host::Codex) => {
            bail!("replay needs prices, and Codex publishes none; it covers Claude Code's history")
        }
    };
    let filters = &arguments.filters;
    let mut replay = replay::replay(
        &folders,
        &filters.selection(None)?,
        filters.as_main.as_deref(),
        arguments.turns,
    )?;
    replay.recommendation =
        replay::recommend(&replay, setup::is_installed(&folders), switch::is_on(&folders));
    if arguments.json {
        let mut described = json!(replay);
        if arguments.turns {
            described["interventions"] = json!(replay.interventions);
        }
        print_json(&described)
    } else if replay.requests > 0 {
        let turns = if arguments.turns { view::turns(&replay) } else { String::new() };
        print(&(turns + &view::text(&replay)))
    } else if arguments.if_any {
        Ok(())
    } else if folders.transcripts().iter().any(|folder| folder.exists()) {
        say("There is nothing to replay: no request of a main agent matches.")?;
        replay.notes.iter().try_for_each(|note| say(note))
    } else {
        say(&no_transcripts(&folders))
    }
}
