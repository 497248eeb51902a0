use std::io::IsTerminal;

use anyhow::{Result, bail};
use clap::Args;

use super::filters::Filters;
use super::report::no_transcripts;
use super::{HostChoice, print, print_json, say};
use crate::host::{Folders, Host};
use crate::replay::{self, Query, User, view};
use crate::setup;
use crate::store::switch;
use crate::sys::clock;
use crate::ui::console;
use crate::week::Week;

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
    /// Also play the history as quota weeks, to compare auto with the fixed presets
    #[arg(long)]
    weeks: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// At a terminal, ask whether to apply the recommendation; with no history, print nothing
    #[arg(long, conflicts_with = "json")]
    offer: bool,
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
    let week = Week::read(&folders, clock::now());
    let query = Query {
        selection: arguments.filters.selection(None, week.start())?,
        as_main: arguments.filters.as_main.clone(),
        lists_turns: arguments.turns,
        simulates_weeks: arguments.weeks,
        user: User {
            is_installed: setup::is_installed(&folders),
            is_on: switch::is_on(&folders),
            is_subscriber: week.is_on_subscription(),
        },
    };
    let replay = replay::replay(&folders, &query)?;
    if arguments.json {
        print_json(&replay)
    } else if replay.sums.requests > 0 {
        print(&view::text(&replay))?;
        match replay.recommendation.preset() {
            Some(preset) if arguments.offer && query.user.is_installed => {
                offer(preset, &arguments.host)
            }
            _ => Ok(()),
        }
    } else if arguments.offer {
        Ok(())
    } else if folders.transcripts().iter().any(|folder| folder.exists()) {
        say("There is nothing to replay: no request of a main agent matches.")?;
        replay.notes.iter().try_for_each(|note| say(note))
    } else {
        say(&no_transcripts(&folders))
    }
}

fn offer(preset: &str, host: &HostChoice) -> Result<()> {
    let is_attended = std::io::stdin().is_terminal() && std::io::stdout().is_terminal();
    let question = format!("Switch fable on with the {preset} preset?");
    if !is_attended || !console::confirmed(&question, false)? {
        return Ok(());
    }
    host.store("gate", "preset", preset)?;
    say(&format!("The preset is {preset}."))?;
    super::switch::run(host, true)
}
