//! What a command is about to throw away without naming it, and the work tree's note has no copy of:
//! secrets and small ignored files.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::fs;

use walkdir::WalkDir;

use super::targets::{Fate, MOST_FILES, Target};
use crate::gate::Facts;
use crate::shell::{Analysis, Change, Discard, is_among};
use crate::sys::git::{self, Listing, records};
use crate::sys::globs::Globs;
use crate::sys::paths;
use crate::sys::secrets::is_secret_file;

/// An ignored folder with more in it is taken for build output.
const MOST_IN_FOLDER: usize = 50;
const BUILT: &str = "build dist out target node_modules coverage __pycache__ .cache .next .venv";

pub fn is_built(root: &str, path: &str) -> bool {
    paths::below(root, path).unwrap_or_default().split('/').any(|name| is_among(BUILT, name))
}

/// A path and all that is under it, unless that is too much.
pub fn small_tree(path: &str) -> Option<Vec<String>> {
    let walk = WalkDir::new(path).follow_root_links(false).into_iter().flatten();
    let found: Vec<_> = walk.take(MOST_IN_FOLDER + 1).map(|one| paths::text(one.path())).collect();
    (found.len() <= MOST_IN_FOLDER).then_some(found)
}

pub fn of(analysis: &Analysis, facts: &dyn Facts, root: &str) -> Vec<(String, Target)> {
    let mut found = Vec::new();
    for discard in &analysis.discards {
        found.extend(list(discard, &facts.real_path(&discard.folder), root));
    }
    // As in `find . -name '*.local' -delete`. Git is asked once, however many there are.
    let mut patterns = BTreeSet::new();
    for effect in &analysis.effects {
        let Change::Remove { path, .. } = &effect.change else { continue };
        if path.is_list() && !path.end().is_empty() {
            patterns.insert((facts.real_path(path.known_folder()), path.end()));
        }
    }
    if let Some((first, _)) = patterns.first() {
        let folder = if patterns.len() == 1 { first } else { root };
        let any = Discard { changed: true, untracked: true, ignored: true, ..Discard::default() };
        let is_due = |one: &str| {
            let fits = |(folder, end): &(String, &str)| {
                one.ends_with(end) && paths::is_within(folder, one)
            };
            patterns.iter().any(fits) && !is_built(root, one)
        };
        found.extend(list(&any, folder, root).into_iter().filter(|(one, _)| is_due(one)));
    }
    found
}

/// This asks `ls-files`. A dry run of the model's own arguments might not be dry.
fn list(discard: &Discard, folder: &str, root: &str) -> Vec<(String, Target)> {
    let spared = Globs::new(discard.spared.clone()).unwrap_or_default();
    let pathspecs: Vec<&str> = discard.pathspecs.iter().map(String::as_str).collect();
    let ask = |options: &str| {
        let line = format!("ls-files -z --exclude-standard {options} --");
        let answer = git::ask(folder, &line, &pathspecs, b"").unwrap_or_default();
        let names = records(&answer).filter(|name| !discard.spares_folders || !name.ends_with('/'));
        let names = names.filter(|name| !spared.cover(name, name));
        names.map(|name| paths::normalize(&paths::join(folder, name))).collect::<Vec<_>>()
    };
    let target = |fate, is_ignored| Target { fate, is_ignored, ..Target::default() };
    let mut found = Vec::new();
    if discard.changed {
        let listing = LazyCell::new(|| Listing::of(root).unwrap_or_default());
        let staged = LazyCell::new(|| git::staged(root).unwrap_or_default());
        let is_changed = |path: &str| {
            let Some(name) = paths::below(root, path) else { return false };
            let held = listing.object(name).zip(fs::read(path).ok());
            held.is_some_and(|(object, bytes)| !git::holds(object, &bytes) || staged.contains(name))
        };
        let secrets = ask("--cached").into_iter().filter(|path| is_secret_file(path));
        let changed = secrets.filter(|path| is_changed(path));
        found.extend(changed.map(|path| (path, target(Fate::Unknown, false))));
    }
    if discard.untracked {
        let others = ask(if discard.spares_folders { "--others --directory" } else { "--others" });
        let secrets = others.into_iter().filter(|path| is_secret_file(path));
        found.extend(secrets.map(|path| (path, target(Fate::Removed, false))));
    }
    if discard.ignored {
        let ignored = ask("--others --ignored --directory");
        let mut groups: Vec<_> = ignored.iter().filter_map(|path| small_tree(path)).collect();
        groups.sort_by_key(Vec::len);
        for group in groups {
            if found.len() < MOST_FILES {
                found.extend(group.into_iter().map(|path| (path, target(Fate::Removed, true))));
            }
        }
    }
    found
}
