//! The paths that a call may change, spelt out one by one so that each can be saved.

use std::collections::BTreeMap;
use std::path::Path;

use walkdir::WalkDir;

use crate::gate::Facts;
use crate::shell::{Analysis, Change, Means};
use crate::{partial, paths};

/// Copying more would hold up the tool for seconds.
pub const MOST_FILES: usize = 1000;

#[derive(Default)]
pub struct Target {
    /// Why it cannot be saved.
    pub obstacle: Option<&'static str>,
    pub folder: bool,
    pub moved_from: Option<String>,
}

pub fn any(analysis: &Analysis) -> bool {
    analysis.effects.iter().any(|effect| effect.reached && effect.change.paths().next().is_some())
}

pub fn of(analysis: &Analysis, facts: &dyn Facts) -> BTreeMap<String, Target> {
    let mut finder = Finder { facts, found: BTreeMap::new() };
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
}

impl Finder<'_> {
    fn change(&mut self, change: &Change) {
        match change {
            // `git restore src` names a whole folder.
            Change::Write { path, means: Means::Unauthored }
            | Change::Alter { path, recursive: true } => self.tree(path, path, true),
            Change::Write { path, .. } | Change::Alter { path, .. } => self.file(path, true),
            Change::Remove { path, recursive: true } => self.tree(path, path, false),
            Change::Create { path } | Change::Remove { path, .. } => self.file(path, false),
            Change::MakeFolder { path } if partial::is_known(path) => {
                self.missing_folders(&self.facts.real_path(path));
            }
            Change::Copy { from, to, moved: false, .. } => self.tree(from, to, true),
            Change::Copy { from, to, .. } => {
                self.tree(from, from, false);
                self.tree(from, to, false);
                let (from, to) = (self.itself(from), self.itself(to));
                for (path, target) in
                    self.found.range_mut(to.clone()..).take_while(|(path, _)| path.starts_with(&to))
                {
                    target.moved_from = paths::below(&to, path)
                        .map(|rest| partial::normalize(&partial::join(&from, rest)));
                }
            }
            Change::MakeFolder { .. } | Change::Fill { .. } | Change::Run { .. } => {}
        }
    }

    fn give_up(&mut self, path: &str, why: &'static str) {
        self.found.entry(partial::display(path)).or_default().obstacle = Some(why);
    }

    /// The path with its folders resolved, but not its last part.
    fn itself(&self, path: &str) -> String {
        partial::join(&self.facts.real_path(partial::parent(path)), partial::file_name(path))
    }

    /// With `through_link`, a symlink's target is saved as well as the link, which `sed -i` replaces.
    fn file(&mut self, path: &str, through_link: bool) {
        if !partial::is_known(path) {
            // `mktemp` names are nobody's work.
            if !path.starts_with(&format!("/tmp/tmp{}", partial::UNKNOWN)) {
                self.give_up(path, "the command does not name the files");
            }
            return;
        }
        let itself = self.itself(path);
        self.missing_folders(partial::parent(&itself));
        self.found.entry(itself).or_default();
        if through_link {
            self.found.entry(self.facts.real_path(path)).or_default();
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

    /// Adds, under `place`, the name of each file and folder that is under `source`.
    fn tree(&mut self, source: &str, place: &str, through_link: bool) {
        if !Path::new(source).symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
            || !partial::is_known(place)
        {
            return self.file(place, through_link);
        }
        let entries: Vec<_> =
            WalkDir::new(source).into_iter().flatten().take(MOST_FILES + 1).collect();
        if entries.len() > MOST_FILES {
            return self.give_up(place, "a folder with too many files");
        }
        for entry in &entries {
            let Some(rest) = entry.path().to_str().and_then(|path| paths::below(source, path))
            else {
                continue;
            };
            let path = partial::normalize(&partial::join(place, rest));
            self.file(&path, false);
            self.found.entry(self.itself(&path)).or_default().folder = entry.file_type().is_dir();
        }
    }
}
