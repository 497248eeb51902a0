//! The main agent may not put content into a code file through the shell.

use std::collections::BTreeSet;

use super::code::{Kind, kind};
use super::{Case, Finding, Rule};
use crate::config::{ShellWrites, Subagents};
use crate::gate::event::Host;
use crate::shell::{Change, Means, Text, partial};

const BACKUP_ENDINGS: [&str; 4] = [".bak", ".orig", ".old", ".disabled"];

pub struct CodeWrite {
    pub path: String,
    pub spends_budget: bool,
}

/// The code files that the call puts content into, each once.
pub fn code_writes(case: &Case) -> Vec<CodeWrite> {
    if case.event.caller.role.is_some() && case.config.gate.subagents == Subagents::Pass {
        return Vec::new();
    }
    let mut seen = BTreeSet::new();
    let changes =
        case.analysis.effects.iter().filter(|effect| effect.reached).map(|effect| &effect.change);
    let write = |change| {
        let path = written_code(case, change)?;
        let budgeted =
            case.is_edit_tool(change) || case.config.gate.shell_writes == ShellWrites::Budget;
        let spends_budget = budgeted && partial::is_known(path);
        seen.insert((path, spends_budget))
            .then(|| CodeWrite { path: path.to_owned(), spends_budget })
    };
    changes.filter_map(write).collect()
}

fn written_code<'c>(case: &Case, change: &'c Change) -> Option<&'c str> {
    let kind = |path: &str| kind(path, case.config, case.facts);
    match change {
        Change::Write { means: Means::Unauthored, .. }
        | Change::Copy { text: Text::Unauthored, .. } => None,
        Change::Write { path, means } => match kind(path) {
            Kind::Code => Some(path),
            Kind::UnknownList
                if *means == Means::InPlace && !is_in_folder_without_code(case, path) =>
            {
                Some(path)
            }
            _ => None,
        },
        Change::Copy { from, to, text, .. } if kind(to) == Kind::Code => {
            let (source, target) = (partial::file_name(from), partial::file_name(to));
            let restores =
                source.strip_prefix(target).is_some_and(|ending| BACKUP_ENDINGS.contains(&ending));
            let brings_new_text = match kind(from) {
                Kind::Code => false,
                Kind::Other => {
                    (*text == Text::New || !restores) && !case.facts.world().is_folder(from)
                }
                Kind::Unknown | Kind::UnknownList => *text == Text::New,
            };
            brings_new_text.then_some(to)
        }
        _ => None,
    }
}

/// `grep -rl x docs` cannot be known, but a small folder can be seen to hold no code at all.
fn is_in_folder_without_code(case: &Case, path: &str) -> bool {
    const MOST_ENTRIES: usize = 500;
    let folder = partial::split_at_gap(path).0;
    if !folder.starts_with('/') || crate::sys::paths::is_within(folder, &case.event.cwd) {
        return false;
    }
    let world = case.facts.world();
    let mut entries = vec![folder.to_owned()];
    for at in 0..MOST_ENTRIES {
        match entries.get(at).cloned() {
            None => return at > 1,
            Some(entry) if world.is_folder(&entry) => entries
                .extend(world.names_in(&entry).iter().map(|name| partial::join(&entry, name))),
            Some(entry) if kind(&entry, case.config, case.facts) == Kind::Code => return false,
            Some(_) => {}
        }
    }
    false
}

pub fn refuse(case: &Case, writes: &[CodeWrite]) -> Finding {
    let named: Vec<&String> = writes
        .iter()
        .map(|write| &write.path)
        .filter(|path| kind(path, case.config, case.facts) == Kind::Code)
        .collect();
    let files = if named.is_empty() {
        "files that it does not name, which may be code".to_owned()
    } else {
        case.listed(named.into_iter())
    };
    let tools = if case.event.host == Host::Codex { "apply_patch" } else { "Edit or Write" };
    let advice = match case.config.gate.limit {
        0 => case.how_to_delegate("Delegate it"),
        limit => format!(
            "For a small fix use {tools} ({} a turn). {}",
            crate::ui::text::count(limit, "code file"),
            case.how_to_delegate("Otherwise delegate it")
        ),
    };
    Finding::deny(
        Rule::ShellWrite,
        format!(
            "the main agent may not write code through the shell, and this command writes {files}"
        ),
        advice,
    )
    .about(&writes[0].path)
}
