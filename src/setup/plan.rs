//! The changes that a run will make, held in memory until all are known to be possible.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::record::{Edited, Record};
use crate::host::Folders;
use crate::sys::content::{exact_text, fingerprint};
use crate::sys::files;

#[derive(Clone, PartialEq)]
pub enum Node {
    Absent,
    File(Vec<u8>),
    Link(PathBuf),
}

impl Node {
    pub fn at(path: &Path) -> Result<Self> {
        match fs::read_link(path) {
            Ok(target) => Ok(Self::Link(target)),
            Err(_) => Ok(files::read(path)?.map_or(Self::Absent, Self::File)),
        }
    }
}

pub struct Change {
    pub path: PathBuf,
    pub before: Node,
    pub after: Node,
    /// Backups and the record: private, and not worth showing.
    pub bookkeeping: bool,
    /// A file or link of fable's own, as opposed to one of the user's.
    pub is_shipped: bool,
}

pub struct Plan {
    pub folders: Folders,
    pub(super) record: Record,
    pub changes: Vec<Change>,
    /// What the user should know, such as which files were kept.
    pub notes: Vec<String>,
}

impl Plan {
    pub(super) fn new(folders: &Folders, record: Record) -> Self {
        Self { folders: folders.clone(), record, changes: Vec::new(), notes: Vec::new() }
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.folders.root.join(name)
    }

    pub(super) fn set(&mut self, path: &Path, after: Node) -> Result<()> {
        let planned = self
            .changes
            .iter()
            .position(|change| change.path == path)
            .map(|at| self.changes.remove(at).before);
        let before = planned.map_or_else(|| Node::at(path), Ok)?;
        if before != after {
            let bookkeeping = path.starts_with(self.folders.own("backups"))
                || path == Record::path(&self.folders);
            let is_shipped = ["fable", "agents", "skills", ".fable-state"]
                .iter()
                .any(|own| path.starts_with(self.path(own)));
            self.changes.push(Change {
                path: path.to_owned(),
                before,
                after,
                bookkeeping,
                is_shipped,
            });
        }
        Ok(())
    }

    pub(super) fn remove(&mut self, path: &Path) -> Result<()> {
        self.set(path, Node::Absent)
    }

    /// A user's file as the plan so far leaves it, with its real path.
    pub(super) fn current(&self, name: &str) -> Result<(PathBuf, Option<String>)> {
        let path = files::real_path(&self.path(name));
        let planned = self
            .changes
            .iter()
            .find(|change| change.path == path)
            .map(|change| change.after.clone());
        let text = match planned.map_or_else(|| Node::at(&path), Ok)? {
            Node::File(bytes) => Some(exact_text(&path, bytes)?),
            Node::Absent => None,
            Node::Link(_) => bail!("{} is a loop of symlinks", path.display()),
        };
        Ok((path, text))
    }

    fn backup_path(&self, name: &str, ending: &str) -> PathBuf {
        self.folders.own(&format!("backups/{name}.{ending}"))
    }

    /// Edits one of the user's files for an install. A missing file is an empty one.
    pub(super) fn edit(
        &mut self,
        name: &str,
        edit: impl FnOnce(&str, &mut Self) -> Result<String>,
    ) -> Result<()> {
        let (path, old) = self.current(name)?;
        let new = edit(old.as_deref().unwrap_or_default(), self)
            .with_context(|| path.display().to_string())?;
        if old.as_ref() == Some(&new) {
            return Ok(());
        }
        let ending = if self.record.edited.contains_key(name) { "previous" } else { "original" };
        if let Some(old) = &old
            && self.changes.iter().all(|change| change.path != path)
        {
            self.set(&self.backup_path(name, ending), Node::File(old.clone().into_bytes()))?;
        }
        let version = fingerprint(old.as_deref().unwrap_or_default().as_bytes());
        let first = || Edited { existed: old.is_some(), untouched: [version.clone()].into() };
        let edited = self.record.edited.entry(name.to_owned()).or_insert_with(first);
        if edited.untouched.contains(&version) {
            edited.untouched.insert(fingerprint(new.as_bytes()));
        }
        self.set(&path, Node::File(new.into_bytes()))
    }

    /// Takes our part out of one of the user's files. `revert` also gets the file as it first was,
    /// and `same` says whether two texts mean the same.
    pub(super) fn revert(
        &mut self,
        name: &str,
        revert: impl FnOnce(&str, &str, &mut Self) -> Result<String>,
        same: fn(&str, &str) -> bool,
    ) -> Result<()> {
        let (path, Some(text)) = self.current(name)? else {
            return Ok(());
        };
        let original = files::read(&self.backup_path(name, "original"))?
            .and_then(|bytes| String::from_utf8(bytes).ok());
        let reverted = revert(&text, original.as_deref().unwrap_or_default(), self)
            .with_context(|| path.display().to_string())?;
        let edited = self.record.edited.get(name);
        let on_disk = fingerprint(&files::read(&path)?.unwrap_or_default());
        let untouched = edited.is_some_and(|edited| edited.untouched.contains(&on_disk));
        let after = match original {
            Some(original) if (untouched || same(&original, "")) && same(&original, &reverted) => {
                Node::File(original.into_bytes())
            }
            _ if edited.is_some_and(|edited| !edited.existed) && same(&reverted, "") => {
                Node::Absent
            }
            _ => Node::File(reverted.into_bytes()),
        };
        self.set(&path, after)
    }

    /// Backups and the record go first, so that a crash cannot leave a file without its proof.
    pub(super) fn put_record_first(&mut self) -> Result<()> {
        let parents = self.changes.iter().flat_map(|change| {
            change.path.ancestors().skip(1).take_while(|folder| !folder.exists())
        });
        let new_folders = parents.filter_map(|folder| {
            folder.strip_prefix(&self.folders.root).ok().map(crate::sys::paths::text)
        });
        self.record.folders.extend(new_folders.collect::<Vec<_>>());
        let json = serde_json::to_string_pretty(&self.record)? + "\n";
        self.set(&Record::path(&self.folders), Node::File(json.into_bytes()))?;
        self.changes.sort_by_key(|change| !change.bookkeeping);
        Ok(())
    }

    pub(super) fn remove_record_last(&mut self) -> Result<()> {
        let names: Vec<String> = self.record.edited.keys().cloned().collect();
        for name in names {
            self.remove(&self.backup_path(&name, "original"))?;
            self.remove(&self.backup_path(&name, "previous"))?;
        }
        self.remove(&Record::path(&self.folders))
    }

    pub(super) fn check_writable(&self) -> Result<()> {
        for change in &self.changes {
            let folder = change.path.ancestors().skip(1).find(|folder| folder.exists());
            // A rename would get past a read-only file, but its owner made it so for a reason.
            let file = matches!((&change.before, &change.after), (Node::File(_), Node::File(_)))
                .then_some(change.path.as_path());
            for path in file.into_iter().chain(folder) {
                ensure!(
                    !files::is_read_only(path),
                    "nothing was changed: cannot write {}, because {} is read-only",
                    change.path.display(),
                    if path == change.path { "it" } else { "its folder" }
                );
            }
        }
        Ok(())
    }

    /// Makes every change, or takes back those made.
    pub(super) fn apply(&self) -> Result<()> {
        self.check_writable()?;
        for (done, change) in self.changes.iter().enumerate() {
            if let Err(error) = change.make() {
                let restored = self.changes[..done]
                    .iter()
                    .rev()
                    .try_for_each(|change| change.put(&change.before));
                return Err(error.context(if restored.is_ok() {
                    "nothing was changed"
                } else {
                    "stopped half-way; rerun to finish"
                }));
            }
        }
        Ok(())
    }
}

impl Change {
    fn make(&self) -> Result<()> {
        // The client writes its own settings, and takes no lock of ours.
        ensure!(
            Node::at(&self.path)? == self.before,
            "{} changed just now; rerun",
            self.path.display()
        );
        self.put(&self.after)
    }

    fn put(&self, node: &Node) -> Result<()> {
        match node {
            Node::Absent => files::remove(&self.path),
            Node::Link(target) => files::put_link(&self.path, target),
            // Settings can hold keys and tokens, and so can their backups.
            Node::File(bytes) if self.bookkeeping => {
                files::put_file(&self.path, bytes, Some(files::PRIVATE))
            }
            Node::File(bytes) => files::replace(&self.path, bytes),
        }
    }
}
