//! Replacing a whole file, or an exact text in one.

use anyhow::{Result, bail, ensure};
use serde::Deserialize;

use super::draft::{Content, Drafts};
use super::nearest::Source;
use super::{Job, Plan, endings};
use crate::sys::content::BOM;
use crate::ui::text::line_of;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Writing {
    #[serde(alias = "file_path")]
    path: String,
    content: String,
}

pub fn write(job: Job<'_>) -> Result<Plan<'_>> {
    let writing = job.arguments()?;
    Ok(Drafts::plan(job, |drafts| draft_whole(job, drafts, writing)))
}

fn draft_whole(
    job: Job,
    drafts: &mut Drafts,
    Writing { path, mut content }: Writing,
) -> Result<()> {
    let draft = drafts.file(job, &path)?;
    if draft.old != Content::Missing {
        let old = draft.text(&path)?;
        if old.starts_with(BOM) && !content.starts_with(BOM) {
            content.insert(0, BOM);
        }
        if old.contains("\r\n") {
            content = endings::as_in(&old, &content, endings::usual(&old));
        }
    }
    draft.set_text(content);
    draft.ensure_seen(job, &path)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Replacement {
    #[serde(alias = "file_path")]
    path: String,
    #[serde(alias = "old_string", alias = "old_text", alias = "oldText")]
    old: String,
    #[serde(alias = "new_string", alias = "new_text", alias = "newText")]
    new: String,
    #[serde(default, alias = "replace_all")]
    all: bool,
}

pub fn edit(job: Job<'_>) -> Result<Plan<'_>> {
    let replacement = job.arguments()?;
    Ok(Drafts::plan(job, |drafts| draft_replacement(job, drafts, replacement)))
}

fn draft_replacement(job: Job, drafts: &mut Drafts, replacement: Replacement) -> Result<()> {
    let Replacement { path, old, new, all } = replacement;
    ensure!(!old.is_empty(), "`old` is empty; use write for a whole file");
    let draft = drafts.file(job, &path)?;
    let text = draft.text(&path)?;
    let plain = endings::with(&text, "\n");
    let old = endings::with(&old, "\n");
    let lines: Vec<&str> = plain.trim_start_matches(BOM).lines().collect();
    let source = Source(&lines);

    let mut starts: Vec<usize> = plain.match_indices(&old).map(|(start, _)| start).collect();
    if !all && let [only] = starts[..] {
        // It may overlap itself, as two of three equal lines do.
        let next = plain.ceil_char_boundary(only + 1);
        starts.extend(plain[next..].find(&old).map(|offset| next + offset));
    }
    if starts.is_empty() {
        bail!("`old` is not in {path}; {}", source.nearest(&old.lines().collect::<Vec<_>>()));
    } else if starts.len() > 1 && !all {
        let firsts: Vec<usize> = starts.iter().take(8).map(|at| line_of(&plain, *at) - 1).collect();
        bail!(
            "`old` occurs {} times in {path}; give more of its surroundings, or set `all`. It is{}",
            starts.len(),
            source.places(&firsts)
        );
    }
    if new.trim_end().contains('\n')
        && let Some(start) = starts.iter().find(|start| is_under_indented(&plain, **start, &old))
    {
        bail!(
            "`old` is indented less than in {path}, so the new lines would leave their block. It is{}",
            source.places(&[line_of(&plain, *start) - 1])
        );
    }
    draft.set_text(replaced(&text, &starts, old.len(), &new));
    Ok(())
}

/// Whether `old` is one line, which has some of its indentation in the file but not all.
fn is_under_indented(text: &str, start: usize, old: &str) -> bool {
    let before = text[..start].trim_end_matches([' ', '\t']);
    old.starts_with([' ', '\t'])
        && !old.trim_end().contains('\n')
        && before.len() < start
        && (before.is_empty() || before.ends_with('\n'))
}

/// `starts` and `length` are as if `text` had no carriage returns.
fn replaced(text: &str, starts: &[usize], length: usize, new: &str) -> String {
    let returns: Vec<usize> =
        text.match_indices("\r\n").enumerate().map(|(before, (at, _))| at - before).collect();
    let in_text = |offset: usize| offset + returns.partition_point(|at| *at < offset);
    let usual = endings::usual(text);
    let mut changed = String::new();
    let mut copied = 0;
    for start in starts {
        let old = &text[in_text(*start)..in_text(start + length)];
        let ending = if old.contains('\n') { endings::usual(old) } else { usual };
        changed += &text[copied..in_text(*start)];
        changed += &endings::as_in(old, new, ending);
        copied = in_text(start + length);
    }
    changed + &text[copied..]
}
