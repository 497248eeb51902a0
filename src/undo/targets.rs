//! The paths that a call may change, spelt out one by one so that each can be saved.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use walkdir::{DirEntry, WalkDir};

use super::blobs::IGNORED;
use super::discards;
use crate::gate::Facts;
use crate::shell::{Analysis, Change, Effect, Means, Text};
use crate::sys::files::Stamp;
use crate::sys::{git, paths};

/// Copying more would hold up the tool for seconds.
pub const MOST_FILES: usize = 1000;
const LARGEST_IGNORED: u64 = 1 << 20;
const UNNAMED: &str = "the command does not name the files";

/// What the call itself says will become of a path's contents.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Fate {
    #[default]
    Written,
    Removed,
    Moved,
    /// Only its mode changes, or it merely lies in a folder that the call names.
    Kept,
    /// It changes, but the call runs other programs too, or does not say how.
    Unknown,
}

#[derive(Default)]
pub struct Target {
    /// Why it cannot be saved.
    pub obstacle: Option<&'static str>,
    pub fate: Fate,
    pub folder: bool,
    /// Empty unless it is a file or a link.
    pub stamp: Stamp,
    pub moved_from: Option<String>,
    /// The other paths, through symlinks, by which the call reaches it.
    pub aliases: Vec<String>,
    /// Git ignores it, and the call does not name it.
    pub is_ignored: bool,
}

pub fn names_files(analysis: &Analysis) -> bool {
    let mut changes = analysis.effects.iter().map(|effect| &effect.change);
    changes.any(|change| change.paths().next().is_some()) || !analysis.discards.is_empty()
}

/// The places that a call is seen to change, and that undo does not follow.
pub fn unfollowed(analysis: &Analysis, facts: &dyn Facts, root: &str) -> BTreeSet<String> {
    let mut places = BTreeSet::new();
    // A lock or a commit's message. Git's lasting files have neither mark in their names.
    let is_passing = |name: &str| !name.contains('/') && name.contains(['.', '_']);
    for Effect { change, .. } in analysis.effects.iter().filter(|effect| effect.reached) {
        if let Change::Fill { folder } = change
            && let Some(folder) = folder.known().map(|folder| facts.real_path(folder))
            && !paths::is_within(root, &folder)
            && is_real_folder(&folder)
            && !facts.places().is_temporary(&folder)
        {
            places.insert(folder);
        }
        let named = change.paths().map(ToString::to_string);
        places.extend(
            named.filter(|path| {
                path.split_once("/.git/").is_some_and(|(_, name)| !is_passing(name))
            }),
        );
    }
    places
}

/// `noted` is the work tree whose note covers what the call does not name.
pub fn of(analysis: &Analysis, facts: &dyn Facts, noted: Option<&str>) -> BTreeMap<String, Target> {
    let mut finder =
        Finder { facts, noted, found: BTreeMap::new(), copies: Vec::new(), fate: Fate::Written };
    let effects = || analysis.effects.iter().filter(|effect| effect.reached);
    let names_one = |effect: &&Effect| effect.change.paths().next().is_some();
    let naming: BTreeSet<&str> = effects().filter(names_one).map(|effect| &*effect.part).collect();
    let runs_others = analysis.incomplete.is_some()
        || effects()
            .any(|one| matches!(one.change, Change::Run { .. }) && !naming.contains(&*one.part));
    let written = if runs_others { Fate::Unknown } else { Fate::Written };
    for effect in effects() {
        if finder.found.len() > 4 * MOST_FILES {
            finder.give_up("other files", "too much changed in one call");
            break;
        }
        let is_only_dated = effect.part.starts_with("touch ")
            && matches!(&effect.change, Change::Create { path } if Path::new(path.start()).exists());
        finder.change(&effect.change, if is_only_dated { Fate::Kept } else { written });
    }
    let changes = effects().map(|effect| &effect.change);
    finder.give_up_unnamed(changes.filter(|one| !matches!(one, Change::MakeFolder { .. })));
    let mut found = finder.found;
    found.retain(|path, _| !path.contains("/.git/"));
    if let Some(root) = noted {
        leave_to_note(root, &mut found);
        for (path, target) in discards::of(analysis, facts, root) {
            found.entry(path).or_insert(target);
        }
    }
    for (path, target) in &mut found {
        match Path::new(path).symlink_metadata() {
            _ if path.ends_with("/.git") => target.obstacle = Some("a repository is never saved"),
            Ok(metadata) if metadata.is_dir() => target.folder = true,
            Ok(metadata) if target.is_ignored && metadata.len() > LARGEST_IGNORED => {
                target.obstacle = Some(IGNORED);
            }
            Ok(metadata) => target.stamp = Stamp::of(&metadata),
            Err(_) => {}
        }
    }
    found
}

/// An ignored folder that is large, or is named as build output is, is not saved.
fn leave_to_note(root: &str, found: &mut BTreeMap<String, Target>) {
    let is_inside = |path: &str| paths::is_within(root, path) && !path.ends_with("/.git");
    let folders = found.keys().map(String::as_str);
    let ignored = git::ignored(folders.filter(|path| is_inside(path) && is_real_folder(path)));
    let is_output = |folder: &&String| {
        discards::is_built(root, folder) || discards::small_tree(folder).is_none()
    };
    let output: Vec<&String> = ignored.iter().filter(is_output).collect();
    found.retain(|path, target| {
        target.is_ignored = ignored.contains(paths::parent(path));
        let Some(top) = output.iter().find(|folder| paths::is_within(folder, path)) else {
            return target.obstacle.is_none_or(|why| why == UNNAMED) || !is_inside(path);
        };
        target.obstacle = Some(IGNORED);
        *top == path
    });
}

struct Finder<'a> {
    facts: &'a dyn Facts,
    noted: Option<&'a str>,
    found: BTreeMap<String, Target>,
    /// The source and target of each folder that the call has copied or moved so far.
    copies: Vec<(String, String)>,
    /// Of the paths that are being added.
    fate: Fate,
}

impl Finder<'_> {
    /// The note covers such paths, unless they are outside its tree or in an ignored folder.
    fn give_up_unnamed<'c>(&mut self, changes: impl Iterator<Item = &'c Change>) {
        // `mktemp` names are nobody's work.
        let paths = changes.flat_map(Change::paths);
        let mut by_folder: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for path in paths.filter(|path| path.known().is_none() && !path.is_made_up()) {
            match self.noted {
                Some(_) if path.start().is_empty() => {}
                Some(root) if path.below(root).is_some() => {
                    let folder = self.facts.real_path(path.known_folder());
                    by_folder.entry(folder).or_default().push(path.to_string());
                }
                _ => self.give_up(&path.to_string(), UNNAMED),
            }
        }
        for folder in git::ignored(by_folder.keys().map(String::as_str)) {
            for path in by_folder.get(&folder).into_iter().flatten() {
                self.give_up(path, UNNAMED);
            }
        }
    }

    fn change(&mut self, change: &Change, written: Fate) {
        self.fate = match change {
            Change::Alter { .. } => Fate::Kept,
            Change::Remove { .. } | Change::Copy { .. } => Fate::Removed,
            _ => written,
        };
        match &change.clone().map(|path| path.known().map(str::to_owned)) {
            // `git restore src` names a whole folder.
            Change::Write { path: Some(path), means: Means::Unauthored }
                if is_real_folder(path) =>
            {
                self.fate = Fate::Kept;
                if !self
                    .noted
                    .is_some_and(|root| paths::is_within(root, &self.facts.real_path(path)))
                {
                    self.tree(path, path, false);
                }
            }
            Change::Alter { path: Some(path), recursive: true } => self.tree(path, path, true),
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
            Change::Copy { from, to, moved, text } => {
                if let (Some(from), true) = (from, moved) {
                    self.tree(from, from, false);
                }
                let Some(to) = to else { return };
                self.fate = if *moved && *text == Text::Old { Fate::Moved } else { written };
                self.copy(from.as_deref().unwrap_or_default(), to, !moved);
                let Some(source) = change.paths().nth(1) else { return };
                let from = from.as_ref().map_or(source.to_string(), |from| self.itself(from));
                let to = self.itself(to);
                let below = self.found.range_mut(to.clone()..);
                for (path, target) in below.take_while(|(path, _)| path.starts_with(&to)) {
                    target.moved_from = rebased(path, &to, &from).or(target.moved_from.take());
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

    fn add(&mut self, path: String) -> &mut Target {
        let target =
            self.found.entry(path).or_insert(Target { fate: self.fate, ..Target::default() });
        if self.fate != Fate::Kept {
            target.fate = self.fate;
        }
        target
    }

    /// With `through_link`, a symlink's target is saved as well as the link, which `sed -i` replaces.
    fn file(&mut self, path: &str, through_link: bool) {
        let itself = self.itself(path);
        self.missing_folders(paths::parent(&itself));
        let written = paths::normalize(path);
        self.add_reached_by(&itself, &[&written]);
        if through_link && self.facts.real_path(path) != itself {
            self.add_reached_by(&self.facts.real_path(path), &[&written, &itself]);
        }
    }

    /// Each alias is matched against every rule on privacy, so none is kept twice.
    fn add_reached_by(&mut self, path: &str, names: &[&String]) {
        let aliases = &mut self.add(path.to_owned()).aliases;
        for &name in names {
            if name != path && !aliases.contains(name) {
                aliases.push(name.clone());
            }
        }
    }

    fn missing_folders(&mut self, innermost: &str) {
        let missing = Path::new(innermost).ancestors().take_while(|folder| !folder.exists());
        for folder in missing.filter_map(Path::to_str) {
            self.found.entry(folder.to_owned()).or_default().folder = true;
        }
    }

    fn copy(&mut self, from: &str, to: &str, through_link: bool) {
        // In `mv a b && mv b c`, the files of `b` are still in `a`.
        let earlier =
            |path: String, (from, to): &(String, String)| rebased(&path, to, from).unwrap_or(path);
        let mut source = from.to_owned();
        if !is_real_folder(from) {
            source = self.copies.iter().rev().fold(source, earlier);
        }
        self.tree(&source, to, through_link);
        if is_real_folder(&source) {
            self.copies.push((source, to.to_owned()));
        }
    }

    /// Adds, under `place`, the name of each file and folder that is under `source`.
    fn tree(&mut self, source: &str, place: &str, through_link: bool) {
        if !is_real_folder(source) {
            return self.file(place, through_link);
        }
        // A repository is named only if it comes or goes.
        let is_wanted = |entry: &DirEntry| {
            entry.path().parent().is_none_or(|above| !above.ends_with(".git"))
                && (self.fate != Fate::Kept || entry.file_name() != ".git")
        };
        let entries = WalkDir::new(source).into_iter().filter_entry(is_wanted).flatten();
        let entries: Vec<_> = entries.take(MOST_FILES + 1).collect();
        if entries.len() > MOST_FILES {
            return self.give_up(place, "a folder with too many files");
        }
        for entry in &entries {
            let path = rebased(&paths::text(entry.path()), source, place)
                .unwrap_or_else(|| paths::normalize(place));
            if entry.path().to_str().is_none() {
                self.give_up(&path, "its name is not UTF-8");
                continue;
            }
            self.file(&path, false);
            self.add(self.itself(&path)).folder = entry.file_type().is_dir();
        }
    }
}

/// Where `path` would be if the folder `old` that holds it were `new`.
fn rebased(path: &str, old: &str, new: &str) -> Option<String> {
    paths::below(old, path).map(|rest| paths::normalize(&paths::join(new, rest)))
}

fn is_real_folder(path: &str) -> bool {
    Path::new(path).symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
}
