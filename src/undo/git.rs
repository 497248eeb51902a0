//! The questions that undo asks of git. None of them writes to the repository or runs its filters.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use sha1::{Digest, Sha1};
use sha2::Sha256;

use crate::sys::{env, paths, process};

/// A dotfiles repository does not make the home folder a project.
pub fn is_work_tree(root: &str) -> bool {
    let git = Path::new(root).join(".git");
    (git.is_file() || git.join("objects").is_dir())
        && !paths::is_within(root, &env::home().unwrap_or_default())
}

/// The top of the linked worktree that holds a folder, if one does.
pub fn linked_worktree(folder: &str) -> Option<&str> {
    let top = Path::new(folder).ancestors().find(|one| one.join(".git").exists())?;
    // A submodule's `.git` is a file too.
    let target = crate::sys::files::read_text(&top.join(".git")).ok()??;
    (paths::file_name(paths::parent(target.trim())) == "worktrees").then(|| top.to_str())?
}

fn ask(root: &str, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
    let mut git = Command::new("git");
    for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"] {
        git.env_remove(name);
    }
    git.envs([
        ("GIT_OPTIONAL_LOCKS", "0"),
        ("GIT_NO_LAZY_FETCH", "1"),
        ("GIT_CEILING_DIRECTORIES", paths::parent(root)),
    ]);
    git.current_dir(root).args(["-c", "core.fsmonitor=false"]).args(arguments);
    let output = process::output(&mut git, input).context("cannot run git")?;
    // 1 is how `check-ignore` says "none".
    ensure!(
        matches!(output.status.code(), Some(0 | 1)),
        "git failed: {}",
        String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or_default()
    );
    Ok(output.stdout)
}

fn records(output: &[u8]) -> impl Iterator<Item = &str> {
    output
        .split(|byte| *byte == 0)
        .filter_map(|record| str::from_utf8(record).ok())
        .filter(|one| !one.is_empty())
}

/// Each tracked or unignored path, in order, with the object that the index has for it. The files of
/// submodules and nested repositories have none.
pub fn files(root: &str) -> Result<Vec<(String, String)>> {
    let output =
        ask(root, &["ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard"], b"")?;
    let mut files = Vec::new();
    for record in records(&output) {
        let (facts, path) = record
            .strip_prefix("? ")
            .map(|path| ("", path))
            .or_else(|| record.split_once('\t'))
            .unwrap_or_default();
        if !path.ends_with('/') && !facts.contains(" 160000 ") {
            files.push((path.to_owned(), facts.split(' ').nth(2).unwrap_or_default().to_owned()));
            continue;
        }
        let inner = paths::join(root, path.trim_end_matches('/'));
        // Another worktree has checkpoints of its own.
        if is_work_tree(&inner) && linked_worktree(&inner).is_none() {
            files.extend(
                self::files(&inner)?
                    .into_iter()
                    .map(|(file, _)| (paths::join(path, &file), String::new())),
            );
        }
    }
    files.sort();
    files.dedup_by(|(one, _), (other, _)| one == other);
    Ok(files)
}

/// Those of the absolute `paths` that git ignores.
pub fn ignored<'p>(root: &str, paths: impl Iterator<Item = &'p str>) -> Result<BTreeSet<String>> {
    let input: String = paths.flat_map(|path| [path, "\0"]).collect();
    Ok(records(&ask(root, &["check-ignore", "-z", "--stdin"], input.as_bytes())?)
        .map(str::to_owned)
        .collect())
}

/// The files under `folder` whose contents git could not bring back.
pub fn uncommitted(folder: &str) -> Vec<String> {
    let mut git = Command::new("git");
    git.current_dir(folder).args("-c core.fsmonitor=false -c diff.autoRefreshIndex=false diff --name-only -z --relative --no-renames --ignore-submodules HEAD".split(' '));
    let names = process::output(&mut git, b"").map(|output| output.stdout).unwrap_or_default();
    records(&names).map(|name| paths::join(folder, name)).collect()
}

/// Whether an object holds exactly these bytes. Filters and line-ending rules can make it differ.
pub fn holds(object: &str, bytes: &[u8]) -> bool {
    fn name<D: Digest>(bytes: &[u8]) -> String {
        let digest =
            D::new().chain_update(format!("blob {}\0", bytes.len())).chain_update(bytes).finalize();
        digest
            .iter()
            .flat_map(|byte| [byte >> 4, byte & 15])
            .filter_map(|digit| char::from_digit(digit.into(), 16))
            .collect()
    }
    match object.len() {
        40 => name::<Sha1>(bytes) == object,
        64 => name::<Sha256>(bytes) == object,
        _ => false,
    }
}

/// The contents of those of `objects` that the repository still has.
pub fn contents(root: &str, objects: &[&str]) -> Result<BTreeMap<String, Vec<u8>>> {
    let output = ask(root, &["cat-file", "--batch"], (objects.join("\n") + "\n").as_bytes())?;
    let (mut rest, mut found) = (output.as_slice(), BTreeMap::new());
    while let Some(end) = memchr::memchr(b'\n', rest) {
        let heading = String::from_utf8_lossy(&rest[..end]);
        rest = &rest[end + 1..];
        if let Some((object, size)) = heading.split_once(" blob ") {
            let (bytes, after) =
                rest.split_at_checked(size.parse()?).context("git's answer is cut short")?;
            found.insert(object.to_owned(), bytes.to_vec());
            rest = after;
        }
    }
    Ok(found)
}
