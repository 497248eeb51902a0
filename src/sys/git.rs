//! Questions for git. None takes a lock, fetches, or runs a program of the repository's.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use sha1::{Digest, Sha1};
use sha2::Sha256;

use super::{env, files, paths, process};

pub fn command(folder: &Path) -> Command {
    let mut git = Command::new("git");
    for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"] {
        git.env_remove(name);
    }
    git.envs([("GIT_OPTIONAL_LOCKS", "0"), ("GIT_NO_LAZY_FETCH", "1")]);
    git.current_dir(folder).args(["-c", "core.fsmonitor=false"]);
    git
}

/// What it prints, if it succeeds.
pub fn answer(git: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    let output = process::output(git, input).context("cannot run git")?;
    ensure!(
        output.status.success(),
        "git failed: {}",
        String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or_default()
    );
    Ok(output.stdout)
}

/// The items of an answer that was asked for with `-z`, less those that are not UTF-8.
pub fn records(answer: &[u8]) -> impl Iterator<Item = &str> {
    answer
        .split(|byte| *byte == 0)
        .filter_map(|record| str::from_utf8(record).ok())
        .filter(|record| !record.is_empty())
}

/// A dotfiles repository does not make the home folder a project.
pub fn is_work_tree(root: &str) -> bool {
    let git = Path::new(root).join(".git");
    (git.is_file() || git.join("objects").is_dir())
        && !paths::is_within(root, &env::home().unwrap_or_default())
}

fn top_of(folder: &str) -> Option<&str> {
    Path::new(folder).ancestors().find(|one| one.join(".git").exists())?.to_str()
}

/// The top of the linked worktree that holds a folder, if one does.
pub fn linked_worktree(folder: &str) -> Option<&str> {
    let top = top_of(folder)?;
    // A submodule's `.git` is a file too.
    let target = files::read_text(&Path::new(top).join(".git")).ok()??;
    (paths::file_name(paths::parent(target.trim())) == "worktrees").then_some(top)
}

/// `line` is split at its spaces, and `more` are not.
pub fn ask(folder: &str, line: &str, more: &[&str], input: &[u8]) -> Result<Vec<u8>> {
    let mut git = command(Path::new(folder));
    // Or for a broken repository, the one around it would answer.
    git.env("GIT_CEILING_DIRECTORIES", paths::parent(top_of(folder).unwrap_or(folder)));
    answer(git.args(line.split(' ')).args(more), input)
}

/// Empty before the first commit.
pub fn head(root: &str) -> String {
    let printed = ask(root, "rev-parse --verify HEAD", &[], b"").unwrap_or_default();
    String::from_utf8_lossy(&printed).trim().to_owned()
}

#[derive(Default)]
pub struct Listing {
    /// Each tracked or unignored path. A tracked one has the object that the index has for it, which
    /// is empty inside a nested repository.
    pub files: BTreeMap<String, Option<String>>,
    /// The nested repositories that git would not read.
    pub refused: Vec<String>,
}

impl Listing {
    pub fn of(root: &str) -> Result<Self> {
        // The settings have it list each file in the disk's own spelling.
        const LIST: &str = "-c core.ignoreCase=false -c core.precomposeUnicode=false \
                            ls-files -z -t --stage --others --exclude-standard";
        // Git knows `--sparse` from 2.35.
        let printed = ask(root, LIST, &["--sparse"], b"").or_else(|_| ask(root, LIST, &[], b""))?;
        let mut files = Vec::new();
        let mut refused = Vec::new();
        for record in records(&printed) {
            let untracked = record.strip_prefix("? ").map(|path| ("", path));
            let (facts, path) = untracked.or_else(|| record.split_once('\t')).unwrap_or_default();
            if !path.ends_with('/') && !facts.contains(" 160000 ") {
                files.push((path.to_owned(), facts.split(' ').nth(2).map(str::to_owned)));
                continue;
            }
            let inner = paths::join(root, path.trim_end_matches('/'));
            // Another worktree has checkpoints of its own.
            if !is_work_tree(&inner) || linked_worktree(&inner).is_some() {
                continue;
            }
            let nested =
                Self::of(&inner).unwrap_or(Self { refused: vec![inner], ..Self::default() });
            refused.extend(nested.refused);
            for (file, object) in nested.files {
                files.push((paths::join(path, &file), object.and(Some(String::new()))));
            }
        }
        Ok(Self { files: files.into_iter().collect(), refused })
    }

    pub fn object(&self, path: &str) -> Option<&str> {
        self.files.get(path)?.as_deref()
    }

    pub fn has_files_in(&self, folder: &str) -> bool {
        let start = format!("{folder}/");
        self.files.range(start.clone()..).next().is_some_and(|(next, _)| next.starts_with(&start))
    }
}

/// The paths that the index has otherwise than the last commit.
pub fn staged(root: &str) -> Result<BTreeSet<String>> {
    let line = "diff-index --cached --name-only --no-renames --ignore-submodules -z HEAD --";
    Ok(records(&ask(root, line, &[], b"")?).map(str::to_owned).collect())
}

/// Those of the absolute `folders` that their own repositories ignore.
pub fn ignored<'p>(folders: impl Iterator<Item = &'p str>) -> BTreeSet<String> {
    let mut questions: BTreeMap<&str, String> = BTreeMap::new();
    for folder in folders {
        if let Some(top) = top_of(paths::parent(folder)) {
            questions.entry(top).or_default().extend([folder, "\0"]);
        }
    }
    let mut ignored = BTreeSet::new();
    for (top, question) in questions {
        // It fails if there is none.
        let printed = ask(top, "check-ignore -z --stdin", &[], question.as_bytes());
        ignored.extend(records(&printed.unwrap_or_default()).map(str::to_owned));
    }
    ignored
}

/// Whether an object holds exactly these bytes. Filters and line-ending rules can make it differ.
pub fn holds(object: &str, bytes: &[u8]) -> bool {
    fn name<D: Digest>(bytes: &[u8]) -> String {
        let digest =
            D::new().chain_update(format!("blob {}\0", bytes.len())).chain_update(bytes).finalize();
        let digits = digest.iter().flat_map(|byte| [byte >> 4, byte & 15]);
        digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
    }
    object == if object.len() == 64 { name::<Sha256>(bytes) } else { name::<Sha1>(bytes) }
}

/// The contents of those of `objects` that the repository still has.
pub fn contents(root: &str, objects: &[&str]) -> Result<BTreeMap<String, Vec<u8>>> {
    let printed = ask(root, "cat-file --batch", &[], (objects.join("\n") + "\n").as_bytes())?;
    let mut rest = printed.as_slice();
    let mut found = BTreeMap::new();
    while let Some(end) = memchr::memchr(b'\n', rest) {
        let heading = String::from_utf8_lossy(&rest[..end]);
        rest = &rest[end + 1..];
        if let Some((object, size)) = heading.split_once(" blob ") {
            let bytes = rest.split_off(..size.parse()?).context("git's answer is cut short")?;
            found.insert(object.to_owned(), bytes.to_vec());
        }
    }
    Ok(found)
}
