//! Replacing a whole file, or an exact text in one.

use anyhow::{Result, bail, ensure};
use serde::Deserialize;

use super::draft::{Content, Drafts};
use super::nearest::Source;
use super::{Job, Plan, endings};
use crate::shell::is_among;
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
    let place = |start: &usize| source.places(&[line_of(&plain, *start) - 1]);
    if let Some(start) = starts.iter().find(|start| leaves_block(&plain, **start, &old, &new)) {
        bail!(
            "`old` is indented less than in {path}, so lines would leave their block. It is{}",
            place(start)
        );
    } else if let Some(start) = starts.iter().find(|start| cuts_a_word(&plain, **start, &old)) {
        bail!(
            "`old` begins or ends inside a word of {path}; give whole words. It is{}",
            place(start)
        );
    }
    draft.set_text(replaced(&text, &starts, old.len(), &new));
    Ok(())
}

const BLOCK_ENDS: &str = "else elif elsif except finally rescue case default end fi done";

/// Whether `old` is one line that lacks some of its indentation, and that would move another line.
fn leaves_block(text: &str, start: usize, old: &str, new: &str) -> bool {
    let lacking = &text[text[..start].rfind('\n').map_or(0, |end| end + 1)..start];
    if lacking.is_empty() || !lacking.trim().is_empty() {
        return false;
    } else if new.is_empty() {
        return old.ends_with('\n');
    }
    let Some(second) = new.trim_end().lines().nth(1) else { return false };
    let first_word = second.trim_start().split([' ', ':', ';']).next().unwrap_or_default();
    let ends_block = first_word.starts_with(['}', ')', ']']) || is_among(BLOCK_ENDS, first_word);
    let is_shallower = !second.is_empty() && !second.starts_with(lacking) && !ends_block;
    !old.trim_end().contains('\n') && (old.starts_with([' ', '\t']) || is_shallower)
}

/// As `tries = 3` does in `retries = 30`. A part of one word may well be meant.
fn cuts_a_word(text: &str, start: usize, old: &str) -> bool {
    let cuts = |at: usize| match text.as_bytes().split_at(at) {
        ([.., b'\\', _], _) => false,
        ([.., before], [after, ..]) => {
            [u8::is_ascii_alphabetic, u8::is_ascii_digit].iter().any(|is| is(before) && is(after))
        }
        _ => false,
    };
    old.trim().contains(' ') && (cuts(start) || cuts(start + old.len()))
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
