use anyhow::{Result, ensure};
use clap::Args;

use super::{current_folder, exit_code, print, say};
use crate::ui::screen::{DIM, WARY, paint};
use crate::ui::text::{count, printable, shown_from};
use crate::undo::blobs::Snapshot;
use crate::undo::{self, History, Step};

#[derive(Args)]
#[group(skip)]
#[command(after_help = "Examples:\n  fable undo        take back the latest turn; run it again \
                        to take that back\n  fable undo 4 -y   go back to before turn 4")]
pub struct Arguments {
    #[command(flatten)]
    from: super::diff::Arguments,
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,
    /// Also restore files that you or another session changed since
    #[arg(long)]
    force: bool,
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    let history = History::find(arguments.from.host.host, &current_folder()?)?;
    let turns = history.since(arguments.from.turn)?;
    let (first, steps) = (&turns[0].header, history.steps(turns));
    let is_due =
        |step: &&Step| step.obstacle.is_none() && (arguments.force || step.conflict.is_none());
    let due: Vec<&Step> = steps.iter().filter(is_due).collect();
    let folders_only = steps.iter().all(Step::is_only_a_folder);
    let is_listed = |step: &Step| folders_only || !step.is_only_a_folder();
    let restored = due.iter().filter(|step| is_listed(step)).count();
    let amount = count(restored, if folders_only { "folder" } else { "file" });
    let mut preview =
        format!("Back to before turn {}: {}\n", first.number, printable(&first.prompt));
    for step in steps.iter().filter(|step| is_listed(step)) {
        let name = shown_from(&history.project, &step.path);
        preview += &match (&step.obstacle, step.conflict) {
            (Some(why), _) => paint(WARY, &format!("  skip     {name}: not covered ({why})")),
            (_, Some(why)) if !arguments.force => paint(WARY, &format!("  skip     {name}: {why}")),
            _ if step.target == Snapshot::Absent
                || (!folders_only && matches!(step.target, Snapshot::Folder { .. })) =>
            {
                format!("  delete   {name}")
            }
            _ => format!("  restore  {name}"),
        };
        preview.push('\n');
    }
    if !arguments.force
        && steps.iter().any(|step| step.obstacle.is_none() && step.conflict.is_some())
    {
        preview +=
            &format!("`fable undo {} --force` restores the changed files too.\n", first.number);
    }
    print(&format!(
        "{preview}{}\n",
        paint(DIM, "Files written by scripts, formatters and other tools are not covered.")
    ))?;
    if restored == 0 {
        say(
            "Nothing to restore. `fable checkpoints` lists the turns, and `fable undo N` goes further back.",
        )?;
        return Ok(0);
    }
    if !arguments.yes && !confirmed(&amount)? {
        say("Nothing was changed.")?;
        return Ok(exit_code(false));
    }
    let saved_as = undo::apply(&history, turns, &due)?;
    say(&format!(
        "Restored {amount}. What was there is saved as turn {saved_as}; `fable undo` brings it back."
    ))?;
    Ok(0)
}

fn confirmed(amount: &str) -> Result<bool> {
    print(&format!("Restore {amount}? [y/N] "))?;
    let mut answer = String::new();
    ensure!(
        std::io::stdin().read_line(&mut answer)? > 0,
        "no answer, so nothing was changed; --yes skips the question"
    );
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
