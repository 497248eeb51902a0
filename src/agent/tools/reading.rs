//! The tools that only look.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use ignore::{DirEntry, WalkBuilder};
use regex::Regex;
use serde::Deserialize;

use super::Job;
use crate::sys::globs::Globs;
use crate::sys::{content, files};
use crate::ui::text::shorten;

const MOST_LINES: usize = 2000;
const MOST_BYTES: usize = 50_000;
const MOST_RESULTS: usize = 200;

#[derive(Deserialize)]
struct Reading {
    #[serde(alias = "file_path")]
    path: String,
    offset: Option<usize>,
    limit: Option<usize>,
}

#[derive(Deserialize)]
struct Search {
    pattern: String,
    #[serde(default)]
    path: String,
    #[serde(default, alias = "include")]
    glob: String,
}

#[derive(Deserialize)]
struct Listing {
    #[serde(default)]
    path: String,
    depth: Option<usize>,
}

fn text_of(bytes: &[u8]) -> Option<std::borrow::Cow<'_, str>> {
    Some(content::decode(bytes)).filter(|text| !text.contains('\0'))
}

pub fn read(job: &Job) -> Result<String> {
    let Reading { path: given, offset, limit } = job.arguments()?;
    let path = job.look_at(&given)?;
    let bytes =
        files::read(Path::new(&path))?.with_context(|| format!("{given} does not exist"))?;
    let text = text_of(&bytes).with_context(|| format!("{given} is not a text file"))?;
    job.worker.saw(&path, content::fingerprint(&bytes))?;
    let (skipped, total) = (offset.unwrap_or(1).saturating_sub(1), text.lines().count());
    if total == 0 {
        return Ok("(an empty file)".to_owned());
    }
    ensure!(skipped < total, "{given} has only {total} lines");
    let (mut shown, mut last) = (String::new(), skipped);
    for line in
        text.lines().skip(skipped).take(limit.filter(|lines| *lines > 0).unwrap_or(MOST_LINES))
    {
        if !shown.is_empty() && shown.len() + line.len() > MOST_BYTES {
            break;
        }
        shown += &(super::ends_of(line, MOST_BYTES) + "\n");
        last += 1;
    }
    if last < total {
        shown += &format!(
            "[lines {} to {last} of {total}; go on with offset {}]",
            skipped + 1,
            last + 1
        );
    }
    Ok(shown)
}

/// What git would not ignore below a folder, in a fixed order. Links are not followed.
pub fn walk(top: &str, depth: Option<usize>) -> impl Iterator<Item = DirEntry> + use<> {
    let mut walk = WalkBuilder::new(top);
    walk.hidden(false).require_git(false).max_depth(depth).sort_by_file_name(Ord::cmp);
    // The global list is found through the account's own home folder, whatever `HOME` says.
    walk.git_global(crate::sys::env::home().is_some());
    walk.filter_entry(|entry| entry.file_name() != ".git").build().flatten()
}

fn files_below<'j>(
    job: &'j Job,
    path: &str,
    glob: &str,
) -> Result<impl Iterator<Item = String> + use<'j>> {
    let top = job.look_at(path)?;
    ensure!(Path::new(&top).exists(), "{path} does not exist");
    let globs =
        Globs::new(Some(glob.to_owned()).filter(|glob| !glob.is_empty()).into_iter().collect())?;
    let entries = walk(&top, None).take_while(|_| !job.worker.cancel.is_cancelled());
    let files = entries.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
    Ok(files.map(|entry| crate::sys::paths::text(entry.path())).filter(move |file| {
        let relative = crate::sys::paths::below(&top, file).unwrap_or(file);
        globs.is_empty() || globs.cover(relative, file) || globs.cover(&job.shown(file), file)
    }))
}

fn first_of(mut lines: impl Iterator<Item = String>, if_none: &str) -> String {
    let mut shown: Vec<String> = lines.by_ref().take(MOST_RESULTS).collect();
    if lines.next().is_some() {
        shown.push(format!("[only the first {MOST_RESULTS}; narrow it down]"));
    }
    if shown.is_empty() { if_none.to_owned() } else { shown.join("\n") }
}

pub fn grep(job: &Job) -> Result<String> {
    let Search { pattern, path, glob } = job.arguments()?;
    let (pattern, mut unread) = (Regex::new(&pattern)?, 0);
    let matches = files_below(job, &path, &glob)?.flat_map(|file| {
        let bytes = files::read(Path::new(&file))
            .inspect_err(|_| unread += 1)
            .ok()
            .flatten()
            .unwrap_or_default();
        let text = text_of(&bytes).unwrap_or_default();
        let found =
            text.lines().zip(1..).filter(|(line, _)| pattern.is_match(line)).take(MOST_RESULTS + 1);
        found
            .map(|(line, number)| format!("{}:{number}:{}", job.shown(&file), shorten(line, 300)))
            .collect::<Vec<_>>()
    });
    let found = first_of(matches, "No match.");
    Ok(if unread == 0 {
        found
    } else {
        format!("{found}\n[{unread} files were too large, or could not be read]")
    })
}

pub fn glob(job: &Job) -> Result<String> {
    let Search { pattern, path, .. } = job.arguments()?;
    Ok(first_of(
        files_below(job, &path, &pattern)?.map(|file| job.shown(&file)),
        "No file matches.",
    ))
}

pub fn list(job: &Job) -> Result<String> {
    let Listing { path, depth } = job.arguments()?;
    let top = job.look_at(&path)?;
    ensure!(Path::new(&top).is_dir(), "{path} is not a folder");
    let names = walk(&top, Some(depth.unwrap_or(1).max(1))).skip(1).map(|entry| {
        job.shown(&crate::sys::paths::text(entry.path()))
            + if entry.path().is_dir() { "/" } else { "" }
    });
    Ok(first_of(names, "(an empty folder)"))
}
