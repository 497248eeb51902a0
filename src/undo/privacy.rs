//! The files that are never copied: those that the user excludes, or forbids the client to read.

use crate::config::{self, Undo};
use crate::host::{Folders, permissions};
use crate::sys::content::fingerprint;
use crate::sys::globs::Globs;
use crate::sys::paths;

pub struct Privacy<'a> {
    root: &'a str,
    exclude: &'a Globs,
    /// Each with the folder that it is for.
    unreadable: Vec<(String, Globs)>,
}

impl<'a> Privacy<'a> {
    pub fn of(folders: &Folders, limits: &'a Undo, root: &'a str) -> Self {
        let rules = permissions::unreadable(folders, root).into_iter();
        let rules = rules.filter_map(|rule| Some((rule.folder, Globs::new(vec![rule.glob]).ok()?)));
        Self { root, exclude: &limits.exclude, unreadable: rules.collect() }
    }

    /// Why a path may not be copied.
    pub fn forbids(&self, path: &str) -> Option<&'static str> {
        if config::covers(self.exclude, self.root, path) {
            return Some("excluded by your config");
        }
        let path = paths::drive_as_folder(path);
        let covers = |(folder, glob): &(String, Globs)| {
            let below = paths::below(&paths::drive_as_folder(folder), &path);
            below.is_some_and(|name| glob.cover(name, name))
        };
        self.unreadable.iter().any(covers).then_some("the client's settings forbid reading it")
    }

    /// Differs whenever the rules do.
    pub fn version(&self) -> String {
        fingerprint(&serde_json::to_vec(&(self.exclude, &self.unreadable)).unwrap_or_default())
    }
}
