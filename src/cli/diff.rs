use anyhow::Result;
use clap::Args;

use super::changes::{self, Changes};
use super::{print, say};
use crate::ui::screen;
use crate::ui::text::{count, shown_from};
use crate::undo::{Needs, view};

#[derive(Args)]
#[command(
    after_help = "Examples:\n  fable diff --stat\n  fable diff 4 src\n  fable diff --agent 'fix the parser'"
)]
pub struct Arguments {
    #[command(flatten)]
    changes: Changes,
    /// Only count the lines added and removed in each file
    #[arg(long)]
    stat: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let (history, request) = arguments.changes.find()?;
    let scope = history.scope(&request)?;
    changes::check_agent(&scope)?;
    let mut steps = scope.steps();
    steps.retain(|step| !step.is_only_a_folder());
    let mut added = 0;
    let mut removed = 0;
    for step in &steps {
        if !arguments.stat {
            print(&view::diff(&scope, step))?;
            continue;
        }
        let [old, new] = match view::sides(&scope, step) {
            Ok(sides) => sides,
            Err(line) => {
                print(&line)?;
                continue;
            }
        };
        let lines = screen::changed_lines(old.as_deref(), new.as_deref());
        let counts =
            lines.map_or_else(|| "binary".to_owned(), |(more, fewer)| format!("+{more} -{fewer}"));
        let note =
            if step.needs > Needs::Yes { format!("  ({})", step.why) } else { String::new() };
        (added, removed) =
            lines.map_or((added, removed), |(more, fewer)| (added + more, removed + fewer));
        say(&format!("{counts:>13}  {}{note}", shown_from(&history.top, &step.path)))?;
    }
    if steps.is_empty() {
        say(&format!(
            "Nothing is known to differ from before turn {}.",
            scope.first().header.number
        ))?;
    } else if arguments.stat {
        say(&format!("{:>13}  {}", format!("+{added} -{removed}"), count(steps.len(), "file")))?;
    }
    // A diff that is piped stays a diff.
    let is_prose = steps.is_empty() || arguments.stat || !scope.missing().is_empty();
    if !is_prose {
        return Ok(());
    }
    view::caveats(&scope).iter().try_for_each(|caveat| say(caveat))
}
