//! What an undo would do, in words.

use super::{Needs, Scope, Snapshot, Step};
use crate::ui::screen::{self, WARY, paint};
use crate::ui::text::{printable, shown_from};

pub fn preview(steps: &[&Step], root: &str, force: bool, folders_only: bool) -> String {
    let line = |step: &&Step| {
        let name = shown_from(root, &step.path);
        let deletes = step.target == Snapshot::Absent
            || (!folders_only
                && step.present != Snapshot::Absent
                && matches!(step.target, Snapshot::Folder { .. }));
        let verb = if deletes {
            "delete"
        } else if step.merged.is_some() {
            "merge"
        } else {
            "restore"
        };
        let why = printable(&step.why);
        match step.needs {
            Needs::Impossible => {
                paint(WARY, &format!("  skip     {name}: not covered ({why})")) + "\n"
            }
            Needs::Force if force => format!("  {verb:<9}{name} ({why})\n"),
            Needs::Force => paint(WARY, &format!("  skip     {name}: {why}")) + "\n",
            _ => format!("  {verb:<9}{name}\n"),
        }
    };
    let (unknown, others): (Vec<&Step>, Vec<&Step>) =
        steps.iter().partition(|step| step.needs == Needs::SecondYes);
    let heading = if unknown.is_empty() {
        String::new()
    } else {
        paint(WARY, "Changed during the turn by something unknown (a script, a tool, or you):")
            + "\n"
    };
    others.iter().map(line).chain([heading]).chain(unknown.iter().map(line)).collect()
}

/// What the user must know to trust the list of files.
pub fn caveats(scope: &Scope) -> Vec<String> {
    let mut caveats = Vec::new();
    let missing: Vec<String> = scope.missing().iter().map(u64::to_string).collect();
    if let [first, .., last] = &missing[..]
        && missing.len() > 8
    {
        caveats.push(format!("{} turns from {first} to {last} are no longer kept, so their changes are not taken back.", missing.len()));
    } else if !missing.is_empty() {
        let (noun, verb) = if missing.len() == 1 { ("Turn", "is") } else { ("Turns", "are") };
        caveats.push(format!(
            "{noun} {} {verb} no longer kept (pruned), so what changed then is not taken back.",
            missing.join(", ")
        ));
    }
    if !scope.is_whole_tree() {
        caveats.push("Only files that a call named are covered here, not what scripts and formatters wrote; that needs a git work tree.".to_owned());
    }
    caveats
}

/// The file on both sides of a step, or else a line that says why it is not known.
pub fn sides(scope: &Scope, step: &Step) -> Result<[Option<Vec<u8>>; 2], String> {
    let is_saved = !step.target.is_uncovered() && !step.present.is_uncovered();
    scope.contents(step).ok().filter(|_| is_saved).ok_or_else(|| {
        let name = shown_from(&scope.history.top, &step.path);
        format!("not covered: {name} ({})\n", printable(&step.why))
    })
}

/// What has changed in one file, as a coloured diff.
pub fn diff(scope: &Scope, step: &Step) -> String {
    let name = shown_from(&scope.history.top, &step.path);
    let [old, new] = match sides(scope, step) {
        Ok(sides) => sides,
        Err(line) => return line,
    };
    let mut text = match (&step.target, &step.present) {
        (Snapshot::File { mode: old, .. }, Snapshot::File { mode: new, .. }) if old != new => {
            format!("mode of {name}: {old:o} -> {new:o}\n")
        }
        _ => String::new(),
    };
    if old != new {
        text += &screen::diff(&name, old.as_deref(), new.as_deref());
    }
    text
}
