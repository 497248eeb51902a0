//! The paths that a call may change, spelt out one by one so that each can be saved.

use std::collections::BTreeMap;
use std::path::Path;

use walkdir::{DirEntry, WalkDir};

use super::git;
use crate::gate::Facts;
use crate::shell::{Analysis, Change, Means};
use crate::sys::paths;

/// Copying more would hold up the tool for seconds.
pub const MOST_FILES: usize = 1000;

#[derive(Default)]
pub struct Target {
    /// Why it cannot be saved.
    pub obstacle: Option<&'static str>,
    pub folder: bool,
    pub moved_from: Option<String>,
    /// The symlink by which the call reaches it.
    pub alias: Option<String>,
}

/// With `git_root`, what git ignores there is left out, unless a command names a few such files.
pub fn of(
    analysis: &Analysis,
    facts: &dyn Facts,
    git_root: Option<&str>,
) -> BTreeMap<String, Target> {
    let mut finder = Finder { facts, found: BTreeMap::new(), copies: Vec::new(), git_root };
    for effect in analysis.effects.iter().filter(|effect| effect.reached) {
        if finder.found.len() > 4 * MOST_FILES {
            finder.give_up("other files", "too much changed in one call");
            break;
        }
        finder.change(&effect.change);
    }
    let mut found = finder.found;
    found.retain(|path, _| !path.contains("/.git/"));
    for (_, target) in found.iter_mut().filter(|(path, _)| path.ends_with("/.git")) {
        target.obstacle = Some("a repository is never saved");
    }
    git_root.into_iter().for_each(|root| leave_to_git(root, &mut found));
    found
}

fn leave_to_git(root: &str, found: &mut BTreeMap<String, Target>) {
    const FEW: usize = 4;
    let is_inside = |path: &str| paths::is_within(root, path);
    let is_bulk = found.len() > FEW || found.keys().any(|path| is_real_folder(path));
    let asked =
        found.keys().map(String::as_str).filter(|path| is_inside(path) && !path.ends_with("/.git"));
    let ignored = is_bulk.then(|| git::ignored(root, asked).ok()).flatten().unwrap_or_default();
    found.retain(|path, target| {
        let is_ignored = ignored.contains(path);
        // The note of the whole work tree covers what this call cannot.
        let is_covered =
            target.obstacle.is_some() && !is_ignored && is_inside(path) && !path.ends_with("/.git");
        if is_ignored {
            target.obstacle = Some("ignored by git");
        }
        !is_covered && !ignored.contains(paths::parent(path))
    });
}

struct Finder<'a> {
    facts: &'a dyn Facts,
    git_root: Option<&'a str>,
    found: BTreeMap<String, Target>,
    /// The source and target of each folder that the call has copied or moved so far.
    copies: Vec<(String, String)>,
}

impl Finder<'_> {
    fn change(&mut self, change: &Change) {
        for path in change.paths().filter(|path| path.known().is_none()) {
            // `mktemp` names are nobody's work.
            let is_covered = self
                .git_root
                .is_some_and(|root| path.below(root).is_some() || path.start().is_empty());
            if !path.is_made_up() && !is_covered && !matches!(change, Change::MakeFolder { .. }) {
                self.give_up(&path.to_string(), "the command does not name the files");
            }
        }
        match &change.clone().map(|path| path.known().map(str::to_owned)) {
            // `git restore src` names a whole folder.
            Change::Write { path: Some(path), means: Means::Unauthored }
            | Change::Alter { path: Some(path), recursive: true }
                if is_real_folder(path) =>
            {
                self.working_tree(path);
            }
            Change::Write { path: Some(path), .. } | Change::Alter { path: Some(path), .. } => {
                self.file(path, true);
            }
            Change::Remove { path: Some(path), recursive: true } => self.tree(path, path, false),
            Change::Create { path: Some(path) } | Change::Remove { path: Some(path), .. } => {
                self.file(path, false);
            }
            Change::MakeFolder { path: Some(path) } => {
                self.missing_folders(&self.facts.real_path(path));
            }
            Change::Copy { from, to, moved, .. } => {
                let source = change.paths().nth(1).map(ToString::to_string);
                from.iter().filter(|_| *moved).for_each(|from| self.tree(from, from, false));
                let Some(to) = to else { return };
                self.copy(from.as_deref().unwrap_or_default(), to, !moved);
                let Some(source) = source else { return };
                let (from, to) =
                    (from.as_ref().map_or(source, |from| self.itself(from)), self.itself(to));
                for (path, target) in
                    self.found.range_mut(to.clone()..).take_while(|(path, _)| path.starts_with(&to))
                {
                    target.moved_from = rebased(path, &to, &from);
                }
            }
            _ => {}
        }
    }

    fn give_up(&mut self, path: &str, why: &'static str) {
        self.found.entry(path.to_owned()).or_default().obstacle = Some(why);
    }

    /// The path with its folders resolved, but not its last part.
    fn itself(&self, path: &str) -> String {
        paths::join(&self.facts.real_path(paths::parent(path)), paths::file_name(path))
    }

    /// With `through_link`, a symlink's target is saved as well as the link, which `sed -i` replaces.
    fn file(&mut self, path: &str, through_link: bool) {
        let itself = self.itself(path);
        self.missing_folders(paths::parent(&itself));
        self.found.entry(itself.clone()).or_default();
        if through_link && self.facts.real_path(path) != itself {
            self.found.entry(self.facts.real_path(path)).or_default().alias = Some(itself);
        }
    }

    fn missing_folders(&mut self, innermost: &str) {
        for folder in Path::new(innermost)
            .ancestors()
            .take_while(|folder| !folder.exists())
            .filter_map(Path::to_str)
        {
            self.found.entry(folder.to_owned()).or_default().folder = true;
        }
    }

    fn copy(&mut self, from: &str, to: &str, through_link: bool) {
        // In `mv a b && mv b c`, the files of `b` are still in `a`.
        let earlier =
            |path: String, (from, to): &(String, String)| rebased(&path, to, from).unwrap_or(path);
        let source = if is_real_folder(from) {
            from.to_owned()
        } else {
            self.copies.iter().rev().fold(from.to_owned(), earlier)
        };
        self.tree(&source, to, through_link);
        if is_real_folder(&source) {
            self.copies.push((source, to.to_owned()));
        }
    }

    /// Adds, under `place`, the name of each file and folder that is under `source`.
    fn tree(&mut self, source: &str, place: &str, through_link: bool) {
        if !is_real_folder(source) {
            self.file(place, through_link);
        } else if !self.add_all(walk(source), source, place) {
            self.give_up(place, "a folder with too many files");
        }
    }

    /// A folder whose files change where they are. Restoring `.git` would take back commits.
    fn working_tree(&mut self, folder: &str) {
        let entries = walk(folder).filter(|entry| entry.file_name() != ".git");
        if !self.add_all(entries, folder, folder) {
            self.give_up(folder, "too many files, so only uncommitted ones were saved");
            git::uncommitted(folder)
                .iter()
                .take(MOST_FILES)
                .for_each(|path| self.file(path, false));
        }
    }

    /// Returns false, and adds nothing, if there are too many.
    fn add_all(
        &mut self,
        entries: impl Iterator<Item = DirEntry>,
        source: &str,
        place: &str,
    ) -> bool {
        let entries: Vec<_> = entries.take(MOST_FILES + 1).collect();
        if entries.len() > MOST_FILES {
            return false;
        }
        for entry in &entries {
            let path = rebased(&crate::sys::paths::text(entry.path()), source, place)
                .unwrap_or_else(|| paths::normalize(place));
            if entry.path().to_str().is_none() {
                self.give_up(&path, "its name is not UTF-8");
                continue;
            }
            self.file(&path, false);
            self.found.entry(self.itself(&path)).or_default().folder = entry.file_type().is_dir();
        }
        true
    }
}

/// Where `path` would be if the folder `old` that holds it were `new`.
fn rebased(path: &str, old: &str, new: &str) -> Option<String> {
    paths::below(old, path).map(|rest| paths::normalize(&paths::join(new, rest)))
}

/// Everything in a folder, except what is inside a `.git`.
fn walk(folder: &str) -> impl Iterator<Item = DirEntry> {
    let is_outside_git =
        |entry: &DirEntry| entry.path().parent().is_none_or(|above| !above.ends_with(".git"));
    WalkDir::new(folder).into_iter().filter_entry(is_outside_git).flatten()
}

fn is_real_folder(path: &str) -> bool {
    Path::new(path).symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
}
