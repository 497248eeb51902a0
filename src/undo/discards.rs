//! What a git command is about to throw away without naming it, and the work tree's note has no copy
//! of: secrets and small ignored files.

use std::fs;

use walkdir::WalkDir;

use super::targets::{Fate, MOST_FILES};
use crate::gate::Facts;
use crate::shell::{Analysis, Change};
use crate::sys::git::{self, Listing, records};
use crate::sys::globs::Globs;
use crate::sys::paths;
use crate::sys::secrets::is_secret_file;

const LARGEST_IGNORED: u64 = 1 << 20;
/// An ignored folder with more in it is taken for build output.
const MOST_IN_FOLDER: usize = 50;

/// The subcommand and what follows it, if it is one of git's that discards.
fn words_of(change: &Change) -> Option<&[String]> {
    let Change::Run { program, arguments, .. } = change else { return None };
    let is_value = |at: usize| at > 0 && matches!(arguments[at - 1].as_str(), "-C" | "-c");
    let start =
        (0..arguments.len()).find(|at| !arguments[*at].starts_with('-') && !is_value(*at))?;
    let discards = matches!(arguments[start].as_str(), "clean" | "checkout" | "restore")
        || arguments.iter().any(|word| word == "--hard");
    (program == "git" && discards).then(|| &arguments[start..])
}

pub fn may_discard(change: &Change) -> bool {
    words_of(change).is_some()
}

pub fn of(analysis: &Analysis, facts: &dyn Facts, root: &str) -> Vec<(String, Fate)> {
    let mut found = Vec::new();
    let mut words = None;
    for change in analysis.effects.iter().map(|effect| &effect.change) {
        // After the program come the folder that it works in, and the paths that it names.
        let (place, is_named) = match change {
            Change::Run { .. } => {
                words = words_of(change);
                continue;
            }
            Change::Fill { folder } => (folder, false),
            Change::Write { path, .. } => (path, true),
            _ => continue,
        };
        let (Some(words), Some(place)) = (words, place.known()) else { continue };
        let place = facts.real_path(place);
        match (words[0].as_str(), is_named) {
            ("clean", false) => {
                found.extend(
                    cleaned(&place, &words[1..]).into_iter().map(|one| (one, Fate::Removed)),
                );
            }
            ("reset", false) => found.extend(changed_secrets(root, root)),
            ("checkout" | "restore", true)
                if fs::metadata(&place).is_ok_and(|one| one.is_dir()) =>
            {
                found.extend(changed_secrets(root, &place));
            }
            _ => {}
        }
    }
    found
}

fn changed_secrets(root: &str, folder: &str) -> Vec<(String, Fate)> {
    let changed = |(name, object): (String, Option<String>)| {
        let path = paths::join(root, &name);
        let is_due = paths::is_within(folder, &path) && is_secret_file(&path);
        (is_due && !git::holds(&object?, &fs::read(&path).ok()?)).then_some((path, Fate::Unknown))
    };
    Listing::of(root).unwrap_or_default().files.into_iter().filter_map(changed).collect()
}

/// This asks `ls-files`. A dry run of the model's own arguments might not be dry.
fn cleaned(folder: &str, arguments: &[String]) -> Vec<String> {
    let mut letters = String::new();
    let mut spared = Vec::new();
    let mut pathspecs = vec!["--"];
    let mut words = arguments.iter().map(String::as_str);
    while let Some(word) = words.next() {
        match word.strip_prefix('-') {
            Some("e" | "-exclude") => spared.extend(words.next().map(str::to_owned)),
            Some(long) if long.starts_with('-') => {
                spared.extend(long.strip_prefix("-exclude=").map(str::to_owned));
            }
            Some(short) => letters += short,
            None => pathspecs.push(word),
        }
    }
    let spared = Globs::new(spared).unwrap_or_default();
    let takes_folders = letters.contains('d') || pathspecs.len() > 1;
    let list = |options: &str| {
        let line = format!("ls-files -z --others --exclude-standard{options}");
        let answer = git::ask(folder, &line, &pathspecs, b"").unwrap_or_default();
        let names = records(&answer).filter(|name| takes_folders || !name.ends_with('/'));
        let names = names.filter(|name| !spared.cover(name, name));
        names.map(|name| paths::normalize(&paths::join(folder, name))).collect::<Vec<_>>()
    };
    let mut found = Vec::new();
    if !letters.contains('X') {
        found = list(if takes_folders { "" } else { " --directory" });
        found.retain(|path| is_secret_file(path));
    }
    let mut groups = Vec::new();
    if letters.contains(['x', 'X']) {
        for path in list(" --ignored --directory") {
            let walk = WalkDir::new(path).follow_root_links(false).into_iter().flatten();
            groups.push(walk.take(MOST_IN_FOLDER + 1).collect::<Vec<_>>());
        }
    }
    groups.retain(|group| {
        let mut sizes = group.iter().filter_map(|entry| entry.metadata().ok()).map(|one| one.len());
        group.len() <= MOST_IN_FOLDER && sizes.all(|size| size <= LARGEST_IGNORED)
    });
    groups.sort_by_key(Vec::len);
    for group in groups {
        if found.len() < MOST_FILES {
            found.extend(group.iter().map(|entry| paths::text(entry.path())));
        }
    }
    found
}
