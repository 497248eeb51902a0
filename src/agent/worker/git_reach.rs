//! Which secret files a git command would print from. Git is asked beforehand, since a pipe or an
//! option can put its output into any shape.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::Path;
use std::process::Stdio;
use std::sync::mpsc;
use std::time::Duration;

use crate::shell::GitPrint;
use crate::sys::git::{self, Listing};
use crate::sys::paths;
use crate::sys::secrets::is_secret_file;

/// A history that takes longer to go through is taken to hold a secret.
const PATIENCE: Duration = Duration::from_secs(5);
const UNCHECKED: &str = "git's history, which could not be checked";
const EVERY_CHANGE: &str = "log --all --reflog --root -m --no-renames --no-relative --no-show-signature --name-only -z --format=";
const UNCOMMITTED: &str = "ls-files -z --full-name --modified --others --exclude-standard :/";

pub fn secrets_printed(folder: &str, print: &GitPrint) -> BTreeSet<String> {
    let top = Path::new(folder).ancestors().find(|one| one.join(".git").exists());
    let top = top.map_or_else(|| folder.to_owned(), paths::text);
    let found = match print {
        GitPrint::Named(words) => Some(secrets_among(words.iter().map(String::as_str))),
        GitPrint::Listed { words, revisions, paths, adds_first, changed_first } => {
            listed(folder, words, revisions, paths).and_then(|mut found| {
                let changed = changed_first.iter().filter_map(|path| paths::below(&top, path));
                found.extend(secrets_among(changed));
                if *adds_first {
                    found.extend(ask(folder, UNCOMMITTED.split(' '))?);
                }
                Some(found)
            })
        }
        GitPrint::Any => None,
    };
    let found = found.unwrap_or_else(|| ever_held(&top));
    found.iter().map(|name| paths::join(&top, name)).collect()
}

/// A name may follow a revision, as in `HEAD:.env`.
fn secrets_among<'n>(names: impl Iterator<Item = &'n str>) -> BTreeSet<String> {
    let paths = names.map(|name| name.rsplit(':').next().unwrap_or(name));
    paths.filter(|path| is_secret_file(path)).map(str::to_owned).collect()
}

/// `None` if git cannot tell.
fn listed(
    folder: &str,
    words: &[String],
    revisions: &[String],
    paths: &[String],
) -> Option<BTreeSet<String>> {
    let mut found = BTreeSet::new();
    let mut others = Vec::new();
    for revision in revisions {
        let may_be_file = matches!(words[0].as_str(), "show" | "cat-file" | "diff");
        let kind = || git::ask(folder, "cat-file -t", &[revision], b"").unwrap_or_default();
        if !may_be_file || kind() != b"blob\n" {
            others.push(revision);
        } else if revision.contains(':') {
            found.extend(secrets_among([revision.as_str()].into_iter()));
        } else {
            // A file's hash does not tell its name.
            return None;
        }
    }
    let shows_only_files = others.is_empty() && !revisions.is_empty();
    if words[0] != "cat-file" && !shows_only_files {
        found.extend(ask(folder, words.iter().chain(others).chain(paths).map(String::as_str))?);
    }
    Some(found)
}

fn ever_held(top: &str) -> BTreeSet<String> {
    if !Path::new(top).join(".git").exists() {
        return BTreeSet::new();
    }
    let present = Listing::of(top).unwrap_or_default();
    let found = secrets_among(present.files.keys().map(String::as_str));
    if !found.is_empty() {
        return found;
    }
    ask(top, EVERY_CHANGE.split(' ')).unwrap_or_else(|| [UNCHECKED.to_owned()].into())
}

/// The secrets among the names that git prints, if it does so in time.
fn ask<'w>(folder: &str, words: impl Iterator<Item = &'w str>) -> Option<BTreeSet<String>> {
    let mut command = git::command(Path::new(folder));
    command.args(words).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().ok()?;
    let mut output = child.stdout.take()?;
    let (sender, printed) = mpsc::channel();
    std::thread::spawn(move || {
        let mut names = Vec::new();
        _ = sender.send(output.read_to_end(&mut names).map(|_| names));
    });
    let names = printed.recv_timeout(PATIENCE);
    if names.is_err() {
        _ = child.kill();
    }
    let status = child.wait().ok()?;
    let names = names.ok()?.ok()?;
    // A search that finds nothing exits with 1.
    matches!(status.code(), Some(0 | 1))
        .then(|| secrets_among(String::from_utf8_lossy(&names).split(['\0', '\n'])))
}
