use anyhow::Result;
use clap::Args;

use super::changes::{self, Changes};
use super::{print, say};
use crate::ui::screen;
use crate::ui::text::{count, shown_from};
use crate::undo::{Needs, Snapshot};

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
    let (mut added, mut removed) = (0, 0);
    for step in &steps {
        let name = shown_from(&history.top, &step.path);
        let is_saved = !step.target.is_uncovered() && !step.present.is_uncovered();
        let Some([old, new]) = scope.contents(step).ok().filter(|_| is_saved) else {
            say(&format!("not covered: {name} ({})", step.why))?;
            continue;
        };
        if arguments.stat {
            let lines = screen::changed_lines(old.as_deref(), new.as_deref());
            let counts = lines
                .map_or_else(|| "binary".to_owned(), |(more, fewer)| format!("+{more} -{fewer}"));
            let note =
                if step.needs > Needs::Yes { format!("  ({})", step.why) } else { String::new() };
            (added, removed) =
                lines.map_or((added, removed), |(more, fewer)| (added + more, removed + fewer));
            say(&format!("{counts:>13}  {name}{note}"))?;
            continue;
        }
        if let (Snapshot::File { mode: old, .. }, Snapshot::File { mode: new, .. }) =
            (&step.target, &step.present)
            && old != new
        {
            say(&format!("mode of {name}: {old:o} -> {new:o}"))?;
        }
        if old != new {
            print(&screen::diff(&name, old.as_deref(), new.as_deref()))?;
        }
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
    changes::caveats(&scope).iter().filter(|_| is_prose).try_for_each(|caveat| say(caveat))
}
