//! Applying a patch in Codex's format.

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::Job;
use super::editing::{self, Draft, ending_of};
use crate::sys::content::BOM;

#[derive(Deserialize)]
struct Arguments {
    #[serde(alias = "input", alias = "patchText")]
    patch: String,
}

const END_OF_FILE: &str = "*** End of File";

pub fn apply(job: &Job) -> Result<String> {
    let Arguments { patch } = job.arguments()?;
    let lines: Vec<&str> = patch.trim().lines().collect();
    let ["*** Begin Patch", body @ .., "*** End Patch"] = &lines[..] else {
        bail!(
            "a patch starts with `*** Begin Patch` and ends with `*** End Patch`; nothing was changed"
        );
    };
    let (mut drafts, mut latest) = (Vec::new(), None);
    for section in body.chunk_by(|_, next| !next.starts_with("*** ") || *next == END_OF_FILE) {
        latest =
            Some(apply_section(job, section, &mut drafts, latest).context("nothing was changed")?);
    }
    editing::commit(job, drafts)
}

/// Returns the position of the draft that the section has changed.
fn apply_section(
    job: &Job,
    section: &[&str],
    drafts: &mut Vec<Draft>,
    latest: Option<usize>,
) -> Result<usize> {
    let (header, lines) = (section[0], &section[1..]);
    let parts = header.strip_prefix("*** ").and_then(|rest| rest.split_once(": "));
    let (verb, path) = parts.with_context(|| format!("`{header}` is not a file's header"))?;
    let opened = Draft::open(job, path.trim())?;
    let at = drafts.iter().position(|draft| draft.path == opened.path).unwrap_or_else(|| {
        drafts.push(opened);
        drafts.len() - 1
    });
    let present = drafts[at].new.take();
    drafts[at].new = match (verb, present, latest) {
        ("Add File", None, _) => {
            let added = lines.iter().map(|line| {
                line.strip_prefix('+')
                    .or(line.is_empty().then_some(""))
                    .map(|line| format!("{line}\n"))
            });
            Some(
                added
                    .collect::<Option<String>>()
                    .with_context(|| format!("{path}: each line of a new file starts with `+`"))?,
            )
        }
        ("Delete File", Some(_), _) => None,
        ("Update File", Some(text), _) => {
            Some(updated(&text, lines).with_context(|| path.to_owned())?)
        }
        ("Move to", None, Some(from)) => {
            drafts[at].mode = drafts[from].mode;
            let text = drafts[from].new.take().context("`Move to` must follow `Update File`")?;
            Some(updated(&text, lines).with_context(|| path.to_owned())?)
        }
        ("Add File" | "Move to", Some(_), _) => bail!("{path} already exists"),
        ("Delete File" | "Update File", None, _) => bail!("{path} does not exist"),
        _ => bail!("`{header}` is not a file's header"),
    };
    Ok(at)
}

fn updated(text: &str, patch: &[&str]) -> Result<String> {
    let (ending, body) = (ending_of(text), text.trim_start_matches(BOM));
    let lacks_last_ending = !body.is_empty() && !body.ends_with('\n');
    let whole = format!("{body}{}", if lacks_last_ending { ending } else { "" });
    let lines: Vec<&str> = whole.split_inclusive('\n').collect();
    let (mut changed, mut copied, mut from) = (text[..text.len() - body.len()].to_owned(), 0, 0);
    for mut hunk in patch.chunk_by(|_, next| !next.starts_with("@@")) {
        let mut is_anchored = false;
        if let Some(anchor) = hunk[0].strip_prefix("@@").map(str::trim) {
            hunk = &hunk[1..];
            // Line numbers, as in a unified diff, say nothing that can be trusted.
            if !anchor.is_empty() && !anchor.starts_with('-') {
                let found = lines[from..].iter().position(|line| line.trim().starts_with(anchor));
                (from, is_anchored) =
                    (from + found.with_context(|| format!("there is no line `{anchor}`"))?, true);
            }
        }
        let is_at_end = hunk.last() == Some(&END_OF_FILE);
        let hunk: Vec<(&str, &str)> = hunk[..hunk.len() - usize::from(is_at_end)]
            .iter()
            .map(|line| {
                line.split_at_checked(1).unwrap_or((if line.is_empty() { " " } else { "?" }, line))
            })
            .collect();
        ensure!(
            hunk.iter().all(|(sign, _)| " +-".contains(sign)),
            "each line of a change starts with a space, `+` or `-`"
        );
        if hunk.is_empty() {
            continue;
        }
        let old: Vec<&str> =
            hunk.iter().filter(|(sign, _)| *sign != "+").map(|(_, line)| *line).collect();
        let start = match (old.first(), is_anchored) {
            (None, true) => from + 1,
            (None, false) => lines.len(),
            (Some(first), _) => {
                let from =
                    if is_at_end { from.max(lines.len().saturating_sub(old.len())) } else { from };
                from + find(&lines[from..], &old).with_context(|| {
                    format!(
                        "the lines that start with `{first}` are not there; read the file again"
                    )
                })?
            }
        };
        changed.extend(lines[copied..start].iter().copied());
        copied = start;
        for (sign, line) in hunk {
            match sign {
                "+" => changed.extend([line, ending]),
                " " => changed += lines[copied],
                _ => {}
            }
            copied += usize::from(sign != "+");
        }
        from = copied;
    }
    changed.extend(lines[copied..].iter().copied());
    Ok(changed.strip_suffix(ending).filter(|_| lacks_last_ending).unwrap_or(&changed).to_owned())
}

/// Exactly if it can, and else with less and less regard for spaces.
fn find(lines: &[&str], wanted: &[&str]) -> Option<usize> {
    let forms: [fn(&str) -> &str; 3] =
        [|line| line.trim_end_matches(['\r', '\n']), str::trim_end, str::trim];
    forms.into_iter().find_map(|form| {
        lines.windows(wanted.len()).position(|window| {
            window.iter().zip(wanted).all(|(one, other)| form(one) == form(other))
        })
    })
}
