//! Which code files a call puts content into.

use std::collections::BTreeSet;

use super::Case;
use super::code::{Kind, kind};
use crate::config::{ShellWrites, Treatment};
use crate::shell::{Change, Means, PathPattern, Text, is_among};
use crate::sys::paths;

/// What a backup adds to the name of its file, apart from a number or a date.
const BACKUP_ENDINGS: &str = "bak bk backup orig original old prev save saved disabled skip off";
/// The same for a template that is shipped beside the file that it is for.
const TEMPLATE_ENDINGS: &str = "example sample template tmpl tpl dist default";

pub struct CodeWrite {
    pub path: PathPattern,
    pub spends_budget: bool,
}

/// The code files that the call puts content into, each once.
pub fn code_writes(case: &Case) -> Vec<CodeWrite> {
    let mut seen = BTreeSet::new();
    let changes =
        case.analysis.effects.iter().filter(|effect| effect.reached).map(|effect| &effect.change);
    let write = |change| {
        let path = written_code(case, change)?;
        let budgeted =
            case.is_edit_tool(change) || case.config.gate.shell_writes == ShellWrites::Budget;
        let spends_budget = budgeted && path.known().is_some();
        seen.insert((path, spends_budget))
            .then(|| CodeWrite { path: path.to_owned(), spends_budget })
    };
    changes.filter_map(write).collect()
}

fn written_code<'c>(case: &Case, change: &'c Change) -> Option<&'c PathPattern> {
    let kind = |path: &PathPattern| kind(path, case.config, case.facts);
    match change {
        Change::Write { means: Means::Unauthored, .. }
        | Change::Copy { text: Text::Unauthored, .. } => None,
        Change::Write { means: Means::Generated, .. }
        | Change::Copy { text: Text::Generated, .. }
            if case.config.gate.generated == Treatment::Free =>
        {
            None
        }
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
            let source = from.name().to_string();
            let target = to.name().to_string();
            let restores = source.strip_prefix(&target).is_some_and(|ending| {
                is_one_of(ending, BACKUP_ENDINGS)
                    || (from.end().strip_suffix(ending) == Some(to.end())
                        && is_one_of(ending, TEMPLATE_ENDINGS))
            });
            let is_new = matches!(text, Text::New | Text::Generated);
            let brings_new_text = match kind(from) {
                Kind::Code => false,
                Kind::Other => {
                    (is_new || !restores)
                        && !from.known().is_some_and(|from| case.facts.world().is_folder(from))
                }
                Kind::Unknown | Kind::UnknownList => is_new,
            };
            brings_new_text.then_some(to)
        }
        _ => None,
    }
}

fn is_one_of(ending: &str, endings: &str) -> bool {
    let ending = ending.to_lowercase();
    let mut words = ending.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
    ending.starts_with(['.', '~', '_', '-'])
        && words.next().is_none_or(|word| is_among(endings, word))
}

/// `grep -rl x docs` cannot be known, but a small folder can be seen to hold no code at all.
fn is_in_folder_without_code(case: &Case, path: &PathPattern) -> bool {
    const MOST_ENTRIES: usize = 500;
    let folder = path.known_folder();
    if !paths::is_absolute(folder) || paths::is_within(folder, &case.event.cwd) {
        return false;
    }
    let world = case.facts.world();
    let mut entries = vec![folder.to_owned()];
    for at in 0..MOST_ENTRIES {
        match entries.get(at).cloned() {
            None => return at > 1,
            Some(entry) if world.is_folder(&entry) => {
                entries.extend(world.names_in(&entry).iter().map(|name| paths::join(&entry, name)));
            }
            Some(entry)
                if kind(&PathPattern::exact(&entry), case.config, case.facts) == Kind::Code =>
            {
                return false;
            }
            Some(_) => {}
        }
    }
    false
}
