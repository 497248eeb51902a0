use anyhow::Result;
use clap::Args;

use super::{HostChoice, current_folder, print, say};
use crate::ui::screen;
use crate::ui::text::shown_from;
use crate::undo::History;
use crate::undo::blobs::Snapshot;

#[derive(Args)]
pub struct Arguments {
    /// The turn's number in `fable checkpoints` [default: the latest]
    #[arg(value_name = "N")]
    pub turn: Option<u64>,
    #[command(flatten)]
    pub(super) host: HostChoice,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let history = History::find(arguments.host.host, &current_folder()?)?;
    let turns = history.since(arguments.turn)?;
    let mut steps = history.steps(turns);
    steps.retain(|step| !step.is_only_a_folder());
    if steps.is_empty() {
        return say(&format!("Nothing differs from before turn {}.", turns[0].header.number));
    }
    for step in steps {
        let name = shown_from(&history.project, &step.path);
        if let Some(why) = &step.obstacle {
            say(&format!("not covered: {name} ({why})"))?;
            continue;
        }
        if let (Snapshot::File { mode: old, .. }, Snapshot::File { mode: new, .. }) =
            (&step.target, &step.present)
            && old != new
        {
            say(&format!("mode of {name}: {old:o} -> {new:o}"))?;
        }
        let (old, new) = history.contents(&step)?;
        if old != new {
            print(&screen::diff(&name, old.as_deref(), new.as_deref()))?;
        }
    }
    Ok(())
}
