use anyhow::{Result, ensure};
use clap::Args;

use super::changes::{self, Changes};
use super::{confirmed, exit_code, print, say};
use crate::ui::screen::{self, DIM, paint};
use crate::ui::text::{count, shown_from};
use crate::undo::{self, Needs, Step, view};

#[derive(Args)]
#[command(after_help = "Examples:
  fable undo                    take back the latest turn; run it again to take that back
  fable undo 4 -y               go back to before turn 4
  fable undo 4 --only           take back turn 4, and keep the later ones
  fable undo src/a.py           one file of the latest turn
  fable undo --agent 'parser'   what the agent with that task changed")]
pub struct Arguments {
    #[command(flatten)]
    changes: Changes,
    /// Restore what calls are known to have changed without asking, and nothing else
    #[arg(short, long)]
    yes: bool,
    /// Also restore files that something unknown, you or another session changed
    #[arg(long)]
    force: bool,
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    let (history, request) = arguments.changes.find()?;
    let scope = history.scope(&request)?;
    changes::check_agent(&scope)?;
    let first = &scope.first().header;
    let steps = scope.steps();
    let folders_only = steps.iter().all(Step::is_only_a_folder);
    let listed: Vec<&Step> =
        steps.iter().filter(|step| folders_only || !step.is_only_a_folder()).collect();
    let needing = |needs: Needs| listed.iter().filter(|step| step.needs == needs).count();
    let amount = |number| count(number, if folders_only { "folder" } else { "file" });
    let lead = if request.only || request.agent.is_some() {
        "Taking back part of the history, from turn"
    } else {
        "Back to before turn"
    };
    say(&format!("{lead} {}: {}", first.number, first.prompt))?;
    print(&view::preview(&listed, &history.top, arguments.force, folders_only))?;
    for caveat in view::caveats(&scope) {
        print(&(paint(DIM, &screen::wrap(&caveat)) + "\n"))?;
    }
    let (sure, unknown) = match (needing(Needs::Yes), needing(Needs::SecondYes)) {
        (named, unknown) if arguments.force => (named + unknown + needing(Needs::Force), 0),
        counts => counts,
    };
    let mut given = if arguments.force { Needs::Force } else { Needs::Yes };
    if sure > 0 && !arguments.yes && !confirmed(&format!("Restore {}?", amount(sure)), true)? {
        say("Nothing was changed.")?;
        return Ok(exit_code(false));
    }
    let also = if sure > 0 { "Also restore" } else { "Restore" };
    if unknown > 0
        && !arguments.yes
        && confirmed(
            &format!("{also} the {} that you may have changed yourself?", amount(unknown)),
            sure == 0,
        )?
    {
        given = Needs::SecondYes;
    }
    let due = listed.iter().filter(|step| step.needs <= given).count();
    let left =
        listed.iter().filter(|step| step.needs > given && step.needs < Needs::Impossible).count();
    let rest = (left > 0).then(|| {
        format!(
            "Left {} alone; `{} --force` restores them too.",
            amount(left),
            arguments.changes.command(&scope)
        )
    });
    if due == 0 {
        say("Nothing to restore.")?;
        say(&rest.unwrap_or_else(|| {
            "`fable checkpoints` lists the turns, and `fable undo N` goes further back.".to_owned()
        }))?;
        return Ok(0);
    }
    let restored = undo::apply(&scope, steps, given)?;
    for (path, why) in &restored.failures {
        say(&format!("  failed   {}: {why}", shown_from(&history.top, path)))?;
    }
    let done = amount(due.saturating_sub(restored.failures.len()));
    say(&format!(
        "Restored {done}. What was there is saved as turn {}; `fable undo` brings it back.",
        restored.saved_as
    ))?;
    rest.iter().try_for_each(|rest| say(rest))?;
    ensure!(
        restored.failures.is_empty(),
        "{} could not be restored; once that is mended, `{}` finishes",
        amount(restored.failures.len()),
        arguments.changes.command(&scope)
    );
    Ok(0)
}
