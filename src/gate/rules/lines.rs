//! The main agent may type only so many lines of code in a turn.

use std::collections::BTreeMap;

use super::{Case, Finding, Guards, Rule, Turn};
use crate::gate::event::Action;
use crate::shell::Typed;
use crate::sys::paths;
use crate::ui::text::count;

pub const RULE: Rule = Rule {
    name: "lines",
    guards: Guards::Labour,
    counts: true,
    way_out: Some("fable allow"),
    check,
};

fn check(case: &Case, turn: &mut Turn) -> Option<Finding> {
    let limit = case.config.gate.lines?;
    let mut files: BTreeMap<String, usize> = case
        .code_writes()
        .iter()
        .filter(|write| write.spends_budget)
        .filter_map(|write| Some((case.facts.real_path(write.path.known()?), 0)))
        .collect();
    if files.is_empty() {
        return None;
    }
    files.retain(|file, _| !turn.allowed.contains(file));
    for typed in case.typed() {
        let file = case.facts.real_path(&paths::join(&case.event.cwd, &typed.path));
        files.entry(file).and_modify(|lines| *lines += new_lines(case, typed));
    }
    // Codex reports a patch that is sent through the shell twice, the second time as a patch.
    let summary = format!("{files:?}");
    let through_shell = matches!(case.action, Action::Shell(_));
    let earlier = std::mem::replace(&mut turn.patch, through_shell.then(|| summary.clone()));
    let new: usize = files.values().sum();
    if new == 0 || (!through_shell && earlier == Some(summary)) {
        return None;
    }
    let used = turn.lines;
    let mut files: Vec<String> = files.into_keys().collect();
    if used.saturating_add(new) <= limit {
        turn.lines += new;
        return None;
    } else if turn.spend_grant() {
        turn.allowed.append(&mut files);
        return None;
    }
    turn.lines = used.saturating_add(new);
    let used = if used == 0 { String::new() } else { format!(" (used: {used})") };
    let reason = format!(
        "typing {} into {} is over the main agent's limit of {} of code a turn{used}",
        count(new, "new line"),
        case.listed(&files),
        count(limit, "line")
    );
    Some(case.over_limit(reason, &files[0]))
}

/// Lines that are not blank, and not merely repeated or re-indented from the text being replaced.
fn new_lines(case: &Case, typed: &Typed) -> usize {
    let on_disk = typed.old.is_none().then(|| case.facts.text_of(&typed.path)).flatten();
    let mut old: BTreeMap<&str, usize> = BTreeMap::new();
    for line in typed.old.as_ref().or(on_disk.as_ref()).into_iter().flat_map(|text| text.lines()) {
        *old.entry(line.trim()).or_default() += 1;
    }
    let is_new = |line: &&str| match old.get_mut(*line) {
        Some(left @ 1..) => {
            *left -= 1;
            false
        }
        _ => !line.is_empty(),
    };
    typed.new.lines().map(str::trim).filter(is_new).count()
}
