//! What an undo would do, in words.

use super::journal::{Checkpoint, Line};
use super::{Needs, Scope, Snapshot, Step};
use crate::sys::git;
use crate::ui::screen::{self, WARY, paint};
use crate::ui::text::{printable, shown_from};

pub fn preview(steps: &[&Step], root: &str, force: bool, folders_only: bool) -> String {
    let line = |step: &&Step| {
        let name = shown_from(root, &step.path);
        let deletes = step.target == Snapshot::Absent
            || (!folders_only && step.present != Snapshot::Absent && step.target.is_folder());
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
    let lost = match &scope.missing()[..] {
        [] => None,
        [only] => Some(format!("Turn {only} is")),
        [first, .., last] => Some(format!("Some turns from {first} to {last} are")),
    };
    caveats.extend(lost.map(|lost| {
        format!(
            "{lost} no longer kept, or could not be saved, so what changed then is not taken back."
        )
    }));
    let turns = || scope.turns.iter().map(|at| scope.checkpoint(*at));
    let mut began_at = None;
    for line in turns().flat_map(|turn| &turn.lines) {
        match line {
            Line::Blind { why: Some(why), .. } => {
                caveats.push(format!("Not everything could be seen: {}.", printable(why)));
            }
            Line::Opened { head, .. } => began_at = began_at.or(head.as_ref()),
            _ => {}
        }
    }
    let is_whole = |turn: &Checkpoint| {
        let is_noted = turn.lines.iter().any(|line| matches!(line, Line::Opened { .. }));
        let has_said_why =
            turn.lines.iter().any(|line| matches!(line, Line::Blind { why: Some(_), .. }));
        turn.header.session.is_none() || (is_noted && (has_said_why || !turn.is_blind()))
    };
    if !turns().all(is_whole) {
        caveats.push(
            "Only files that a call named are sure to be covered here, not what scripts and \
                      formatters wrote; that needs a whole note of a git work tree."
                .to_owned(),
        );
    } else if scope.request.agent.is_some() {
        caveats.push("What a script wrote has no known author, and stays.".to_owned());
    }
    if began_at.is_some_and(|head| *head != git::head(&scope.history.project)) {
        caveats.push(
            "HEAD has moved since the turn began. Undo changes only files, so what came with \
                      a commit, a pull or another branch will show as uncommitted changes."
                .to_owned(),
        );
    }
    let mut said = std::collections::BTreeSet::new();
    caveats.retain(|caveat| said.insert(caveat.clone()));
    caveats
}

/// The file on both sides of a step, or else a line that says why it is not known. A link shows as
/// its target.
pub fn sides(scope: &Scope, step: &Step) -> Result<[Option<Vec<u8>>; 2], String> {
    let shown = |snapshot: &Snapshot, bytes: Vec<u8>| match snapshot {
        Snapshot::File { .. } => Some(bytes),
        Snapshot::Link { target } => {
            Some(format!("symlink to {}\n", target.display()).into_bytes())
        }
        _ => None,
    };
    match scope.saved(step) {
        Ok(saved) if !step.target.is_uncovered() && !step.present.is_uncovered() => {
            Ok([shown(&step.target, saved), shown(&step.present, Snapshot::in_place(&step.path).1)])
        }
        _ => {
            let name = shown_from(&scope.history.top, &step.path);
            Err(format!("not covered: {name} ({})\n", printable(&step.why)))
        }
    }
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
