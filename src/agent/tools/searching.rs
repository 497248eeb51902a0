//! Searching and listing folders.

use std::path::Path;

use anyhow::{Result, ensure};
use ignore::{DirEntry, WalkBuilder};
use regex::{Regex, RegexBuilder};
use serde::Deserialize;

use super::reading::text_of;
use super::{Intent, Job, Plan};
use crate::sys::globs::Globs;
use crate::sys::{env, files, paths};
use crate::ui::text::{count, shorten};

const MOST_RESULTS: usize = 200;
const LONGEST_LINE: usize = 300;
/// Bytes that are kept before the match in a long line.
const LEAD: usize = 100;

/// Walks what git would not ignore below a folder, in a fixed order. Links are not followed.
pub fn walk(top: &str, depth: Option<usize>) -> impl Iterator<Item = DirEntry> + use<> {
    let mut walker = WalkBuilder::new(top);
    walker.hidden(false).require_git(false).sort_by_file_name(Ord::cmp);
    // The global list is found through the account's own home folder, whatever `HOME` says.
    walker.git_global(env::home().is_some());
    walker.filter_entry(|entry| entry.file_name() != ".git");
    walker.max_depth(depth).build().flatten()
}

fn real_top(job: Job, path: &str) -> Result<String> {
    let top = files::real_text(Path::new(&job.locate(path)));
    ensure!(Path::new(&top).exists(), "{path} does not exist");
    Ok(top)
}

fn globs_of(glob: &str) -> Result<Globs> {
    Globs::new(if glob.is_empty() { Vec::new() } else { vec![glob.to_owned()] })
}

fn files_below<'j>(
    job: Job<'j>,
    top: &'j str,
    glob: &str,
) -> Result<impl Iterator<Item = String> + use<'j>> {
    let globs = globs_of(glob)?;
    let entries = walk(top, None).take_while(move |_| !job.cancel.is_cancelled());
    let files = entries.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
    Ok(files.map(|entry| paths::text(entry.path())).filter(move |file| {
        let relative = paths::below(top, file).unwrap_or(file);
        globs.is_empty()
            || globs.cover(relative, file)
            || globs.cover(&job.worker.shown(file), file)
    }))
}

fn first_of(mut lines: impl Iterator<Item = String>, if_none: &str) -> String {
    let mut shown: Vec<String> = lines.by_ref().take(MOST_RESULTS).collect();
    if lines.next().is_some() {
        shown.push(format!("[only the first {MOST_RESULTS}; narrow it down]"));
    }
    if shown.is_empty() { if_none.to_owned() } else { shown.join("\n") }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Grep {
    pattern: String,
    #[serde(default)]
    path: String,
    #[serde(default, alias = "include")]
    glob: String,
    #[serde(default, alias = "-i", alias = "ignoreCase", alias = "case_insensitive")]
    ignore_case: bool,
    #[serde(default, alias = "-C")]
    context: usize,
}

pub fn grep(job: Job<'_>) -> Result<Plan<'_>> {
    let Grep { pattern, path, glob, ignore_case, context } = job.arguments()?;
    let pattern = RegexBuilder::new(&pattern).case_insensitive(ignore_case).build()?;
    Ok(Plan::new(Intent::Look(vec![job.locate(&path)]), move || {
        let top = real_top(job, &path)?;
        let mut secret = Vec::new();
        let mut unread = 0;
        let matches = files_below(job, &top, &glob)?.flat_map(|file| {
            // A file that the call names has been approved.
            if file != top && job.worker.is_secret(&file) {
                secret.push(job.worker.shown(&file));
                return Vec::new();
            }
            let Ok(bytes) = files::read(Path::new(&file)) else {
                unread += 1;
                return Vec::new();
            };
            let text = text_of(bytes.as_deref().unwrap_or_default()).unwrap_or_default();
            matching_lines(job, &file, &text, &pattern, context)
        });
        let mut found = first_of(matches, "No match.");
        // Git ignores most of them, so the walk has not come by.
        let globs = globs_of(&glob)?;
        for entry in files::entries(Path::new(&top)) {
            let file = paths::text(&entry.path());
            let is_wanted = globs.is_empty() || globs.cover(paths::file_name(&file), &file);
            if is_wanted && job.worker.is_secret(&file) && entry.path().is_file() {
                secret.push(job.worker.shown(&file));
            }
        }
        secret.sort();
        secret.dedup();
        if !secret.is_empty() {
            let names = shorten(&secret.join(", "), LONGEST_LINE);
            found += &format!(
                "\n[skipped {} that may hold secrets: {names}]",
                count(secret.len(), "file")
            );
        }
        if unread > 0 {
            found += &format!("\n[skipped {} too large or unreadable]", count(unread, "file"));
        }
        Ok(found)
    }))
}

/// As grep prints them: `file:1:match`, and `file-2-context`.
fn matching_lines(
    job: Job,
    file: &str,
    text: &str,
    pattern: &Regex,
    context: usize,
) -> Vec<String> {
    if !text.lines().any(|line| pattern.is_match(line)) {
        return Vec::new();
    }
    let name = job.worker.shown(file);
    let lines: Vec<&str> = text.lines().collect();
    let mut shown = Vec::new();
    let mut next = 0;
    for found in (0..lines.len()).filter(|at| pattern.is_match(lines[*at])) {
        let end = lines.len().min(found.saturating_add(context.min(MOST_RESULTS)) + 1);
        for (at, line) in
            lines.iter().enumerate().take(end).skip(next.max(found.saturating_sub(context)))
        {
            let mark = if pattern.is_match(line) { ':' } else { '-' };
            // Before it is cut, since half a secret would not be known for one.
            let line = job.worker.crew.hide((*line).to_owned());
            shown.push(format!("{name}{mark}{}{mark}{}", at + 1, around_match(&line, pattern)));
        }
        next = end;
        if shown.len() > MOST_RESULTS {
            break;
        }
    }
    shown
}

fn around_match(line: &str, pattern: &Regex) -> String {
    match pattern.find(line) {
        Some(found) if found.start() > LEAD && found.end() >= LONGEST_LINE => {
            format!(
                "…{}",
                shorten(&line[line.floor_char_boundary(found.start() - LEAD)..], LONGEST_LINE)
            )
        }
        _ => shorten(line, LONGEST_LINE),
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Glob {
    pattern: String,
    #[serde(default)]
    path: String,
}

pub fn glob(job: Job<'_>) -> Result<Plan<'_>> {
    let Glob { pattern, path } = job.arguments()?;
    Ok(Plan::new(Intent::Look(vec![job.locate(&path)]), move || {
        let top = real_top(job, &path)?;
        let names = files_below(job, &top, &pattern)?.map(|file| job.worker.shown(&file));
        Ok(first_of(names, "No file matches."))
    }))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Listing {
    #[serde(default)]
    path: String,
    #[serde(default)]
    depth: usize,
}

pub fn list(job: Job<'_>) -> Result<Plan<'_>> {
    let Listing { path, depth } = job.arguments()?;
    Ok(Plan::new(Intent::Look(vec![job.locate(&path)]), move || {
        let top = real_top(job, &path)?;
        ensure!(Path::new(&top).is_dir(), "{path} is not a folder");
        let names = walk(&top, Some(depth.max(1))).skip(1).map(|entry| {
            job.worker.shown(&paths::text(entry.path()))
                + if entry.path().is_dir() { "/" } else { "" }
        });
        Ok(first_of(names, "(an empty folder)"))
    }))
}
