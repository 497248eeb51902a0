//! The paths that a call may change, spelt out one by one so that each can be saved.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use walkdir::{DirEntry, WalkDir};

use crate::gate::Facts;
use crate::shell::{Analysis, Change, Means};
use crate::sys::{paths, process};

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

pub fn any(analysis: &Analysis) -> bool {
    analysis.effects.iter().any(|effect| effect.reached && effect.change.paths().next().is_some())
}

pub fn of(analysis: &Analysis, facts: &dyn Facts) -> BTreeMap<String, Target> {
    let mut finder = Finder { facts, found: BTreeMap::new(), copies: Vec::new() };
    for effect in analysis.effects.iter().filter(|effect| effect.reached) {
        if finder.found.len() > 4 * MOST_FILES {
            finder.give_up("other files", "too much changed in one call");
            break;
        }
        finder.change(&effect.change);
    }
    finder.found
}

struct Finder<'a> {
    facts: &'a dyn Facts,
    found: BTreeMap<String, Target>,
    /// The source and target of each folder that the call has copied or moved so far.
    copies: Vec<(String, String)>,
}

impl Finder<'_> {
    fn change(&mut self, change: &Change) {
        for path in change.paths().filter(|path| path.known().is_none()) {
            // `mktemp` names are nobody's work.
            if !path.is_made_up() && !matches!(change, Change::MakeFolder { .. }) {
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
        } else if !self.add_all(WalkDir::new(source).into_iter().flatten(), source, place) {
            self.give_up(place, "a folder with too many files");
        }
    }

    /// A folder whose files change where they are. Restoring `.git` would take back commits.
    fn working_tree(&mut self, folder: &str) {
        let entries =
            WalkDir::new(folder).into_iter().filter_entry(|entry| entry.file_name() != ".git");
        if !self.add_all(entries.flatten(), folder, folder) {
            self.give_up(folder, "too many files, so only uncommitted ones were saved");
            uncommitted(folder).iter().take(MOST_FILES).for_each(|path| self.file(path, false));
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
            let path = rebased(&entry.path().to_string_lossy(), source, place)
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

fn is_real_folder(path: &str) -> bool {
    Path::new(path).symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
}

/// The files under `folder` whose contents git could not bring back.
fn uncommitted(folder: &str) -> Vec<String> {
    let mut git = Command::new("git");
    git.current_dir(folder).args([
        "-c",
        "core.fsmonitor=false",
        "-c",
        "diff.autoRefreshIndex=false",
        "diff",
        "--name-only",
        "-z",
        "--relative",
        "--no-renames",
        "--ignore-submodules",
        "HEAD",
    ]);
    let names = process::output(&mut git, b"").map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&names)
        .split_terminator('\0')
        .map(|name| paths::join(folder, name))
        .collect()
}
