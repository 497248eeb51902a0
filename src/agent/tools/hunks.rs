//! Finding the one place that each hunk of a patch is meant for. Codex takes the first that fits;
//! a cheap model's hunk often fits two, so here that is refused.

use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};

use super::endings;
use super::nearest::Source;
use crate::sys::content::BOM;

const END_OF_FILE: &str = "*** End of File";
/// Ways to compare lines, with less and less regard for spaces.
const FORMS: [fn(&str) -> &str; 3] = [|line| line, str::trim_end, str::trim];

#[derive(Default)]
struct Hunk<'p> {
    /// What follows each `@@`: lines above the change, outermost first.
    anchors: Vec<&'p str>,
    /// Whether it has line numbers, as a unified diff does. They cannot be trusted.
    is_numbered: bool,
    is_at_end: bool,
    lines: Vec<(Sign, &'p str)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Sign {
    Kept,
    Removed,
    Added,
}

impl<'p> Hunk<'p> {
    fn old_lines(&self) -> impl Iterator<Item = (Sign, &'p str)> {
        self.lines.iter().copied().filter(|(sign, _)| *sign != Sign::Added)
    }
}

fn parse<'p>(patch: &[&'p str]) -> Result<Vec<Hunk<'p>>> {
    let mut hunks = Vec::new();
    let mut hunk = Hunk::default();
    for line in patch {
        if let Some(mut anchor) = line.strip_prefix("@@").map(str::trim) {
            if !hunk.lines.is_empty() {
                hunks.push(std::mem::take(&mut hunk));
            }
            if anchor
                .strip_prefix('-')
                .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
            {
                hunk.is_numbered = true;
                anchor = anchor.split_once("@@").unwrap_or_default().1;
            }
            anchor = anchor.trim_end_matches("@@").trim();
            if !anchor.is_empty() {
                hunk.anchors.push(anchor);
            }
        } else if line.trim_end() == END_OF_FILE {
            hunk.is_at_end = true;
        } else {
            let sign = match line.chars().next() {
                None | Some(' ') => Sign::Kept,
                Some('-') => Sign::Removed,
                Some('+') => Sign::Added,
                Some(_) => bail!(
                    "each line of a change starts with a space, `+` or `-`, and `{line}` does not"
                ),
            };
            hunk.lines.push((sign, line.get(1..).unwrap_or_default()));
        }
    }
    hunks.push(hunk);
    hunks.retain(|hunk| hunk.lines.iter().any(|line| *line != (Sign::Kept, "")));
    Ok(hunks)
}

pub fn apply(text: &str, patch: &[&str]) -> Result<String> {
    let ending = endings::usual(text);
    let body = text.trim_start_matches(BOM);
    let lacks_last_ending = !body.is_empty() && !body.ends_with('\n');
    let whole = format!("{body}{}", if lacks_last_ending { ending } else { "" });
    let with_endings: Vec<&str> = whole.split_inclusive('\n').collect();
    let lines: Vec<&str> = with_endings.iter().map(|line| endings::without(line)).collect();
    let file = File { lines: &lines, source: Source(&lines) };
    let mut changed = text[..text.len() - body.len()].to_owned();
    let mut copied = 0;
    let mut follows_context = false;
    for mut hunk in parse(patch)? {
        let is_placed = hunk.old_lines().next().is_some() || !hunk.anchors.is_empty();
        ensure!(
            is_placed || hunk.is_at_end || !follows_context,
            "after `@@`, lines with no context go to the end of the file; leave out that `@@`"
        );
        follows_context = hunk.lines.iter().all(|(sign, _)| *sign == Sign::Kept);
        let start = file.place_of(&mut hunk, copied)?;
        let shift = file.shift_of(&hunk, start)?;
        changed.extend(with_endings[copied..start].iter().copied());
        copied = start;
        for (sign, line) in hunk.lines {
            match sign {
                Sign::Added => changed.extend([&shift.applied_to(line)?, ending]),
                Sign::Kept => changed += with_endings[copied],
                Sign::Removed => {}
            }
            copied += usize::from(sign != Sign::Added);
        }
    }
    changed.extend(with_endings[copied..].iter().copied());
    if lacks_last_ending {
        changed.truncate(endings::without(&changed).len());
    }
    Ok(changed)
}

fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

/// How the file's indentation differs from a hunk's.
#[derive(Clone, Copy, Default, PartialEq)]
struct Shift<'t> {
    lacking: &'t str,
    surplus: &'t str,
}

impl<'t> Shift<'t> {
    fn between(given: &'t str, real: &'t str) -> Option<Self> {
        match indent(real).strip_suffix(indent(given)) {
            Some(lacking) => Some(Self { lacking, surplus: "" }),
            None => Some(Self { lacking: "", surplus: indent(given).strip_suffix(indent(real))? }),
        }
    }

    fn applied_to(self, line: &str) -> Result<String> {
        if line.trim().is_empty() {
            return Ok(line.to_owned());
        }
        let rest = line
            .strip_prefix(self.surplus)
            .context("the change is indented otherwise than the file")?;
        Ok(format!("{}{rest}", self.lacking))
    }
}

struct File<'f> {
    lines: &'f [&'f str],
    source: Source<'f>,
}

impl File<'_> {
    /// The line where a hunk starts, which is not before `from`.
    fn place_of(&self, hunk: &mut Hunk, from: usize) -> Result<usize> {
        let anchors = self.anchor_lines(&hunk.anchors)?;
        let mut starts = self.starts_of(hunk, &anchors, from)?;
        // A blank line at the end often only sets the next hunk apart.
        while starts.is_empty() && hunk.lines.pop_if(|last| *last == (Sign::Kept, "")).is_some() {
            starts = self.starts_of(hunk, &anchors, from)?;
        }
        let old: Vec<&str> = hunk.old_lines().map(|(_, line)| line).collect();
        let first = old.iter().chain(&hunk.anchors).find(|line| !line.trim().is_empty());
        let first = first.map_or("", |line| line.trim());
        match starts[..] {
            [start] => Ok(start),
            [] => {
                let below = hunk.anchors.last().map(|anchor| format!(" below `{anchor}`"));
                let order = if from > 0 { " after the change before" } else { "" };
                bail!(
                    "the lines that start with `{first}` are not there{}{order}; {}",
                    below.unwrap_or_default(),
                    self.source.nearest(&old)
                )
            }
            _ => bail!(
                "the lines that start with `{first}` fit {} places; give more context, or `@@` and a line above the one that you mean. They are{}",
                starts.len(),
                self.source.places(&starts)
            ),
        }
    }

    /// Every line that the innermost anchor may stand for.
    fn anchor_lines(&self, anchors: &[&str]) -> Result<Vec<usize>> {
        let mut found = Vec::new();
        for anchor in anchors {
            let is_whole = |at: &usize| self.lines[*at].trim() == *anchor;
            // `class User` may stand for `class User(Base):`, but never for `class UserAdmin:`.
            let is_its_start = |at: &usize| {
                let rest = self.lines[*at].trim().strip_prefix(anchor);
                rest.is_some_and(|rest| {
                    anchor.ends_with('(') || rest.starts_with(['(', ':', '{', '<', ' '])
                })
            };
            let mut within: Vec<usize> =
                found.iter().flat_map(|outer| self.block_of(*outer).skip(1)).collect();
            if within.is_empty() {
                within.extend(found.first().map_or(0, |outer| outer + 1)..self.lines.len());
            }
            found = within.iter().copied().filter(is_whole).collect();
            if found.is_empty() {
                found = within.into_iter().filter(is_its_start).collect();
            }
            ensure!(
                !found.is_empty(),
                "there is no line `{anchor}`; {}",
                self.source.nearest(&[anchor])
            );
        }
        Ok(found)
    }

    /// A line and those that are indented below it, with any bracket that closes them.
    fn block_of(&self, at: usize) -> Range<usize> {
        let depth = indent(self.lines[at]).len();
        let belongs = |line: &&&str| {
            line.trim().is_empty()
                || indent(line).len() > depth
                || line.trim_start().starts_with([')', ']', '}', '{', '#'])
                || line.trim() == "where"
        };
        at..at + 1 + self.lines[at + 1..].iter().take_while(belongs).count()
    }

    fn starts_of(&self, hunk: &Hunk, anchors: &[usize], from: usize) -> Result<Vec<usize>> {
        let old: Vec<&str> = hunk.old_lines().map(|(_, line)| line).collect();
        let length = self.lines.len();
        if old.is_empty() {
            ensure!(
                !hunk.is_numbered || length == 0,
                "line numbers are not used; give a line of context around what you add"
            );
            if anchors.is_empty() || hunk.is_at_end {
                return Ok(vec![length]);
            }
            let added =
                hunk.lines.iter().map(|(_, line)| *line).find(|line| !line.trim().is_empty());
            let splits_block = |at: &usize| {
                let next = self.lines[at + 1..].iter().find(|line| !line.trim().is_empty());
                let depth = next.map_or(0, |next| indent(next).len());
                added.is_some_and(|added| indent(added).len() < depth)
            };
            ensure!(
                !anchors.iter().any(splits_block),
                "the new lines are indented less than those that follow; give a line of context"
            );
            return Ok(anchors.iter().map(|at| at + 1).filter(|start| *start >= from).collect());
        }
        let from = if hunk.is_at_end { from.max(length.saturating_sub(old.len())) } else { from };
        let Some(first_anchor) = anchors.first().copied() else {
            return Ok(self.matches(&old, &(from..length), &FORMS));
        };
        let mut in_blocks: Vec<usize> = anchors.iter().flat_map(|at| self.block_of(*at)).collect();
        in_blocks.retain(|start| *start >= from);
        in_blocks.sort_unstable();
        in_blocks.dedup();
        let mut starts = self.matches(&old, &in_blocks.into_iter(), &FORMS);
        if starts.is_empty() {
            // The anchor may be just an earlier line. But then the change is not in some other block.
            let block = self.block_of(first_anchor);
            let depth = indent(self.lines[first_anchor]).len();
            let is_deeper = |line: &&str| !line.trim().is_empty() && indent(line).len() > depth;
            let opens_block = self.lines[block.clone()].iter().any(is_deeper);
            // A trailing space must not hide a line that is nearer to it.
            starts = self.matches(&old, &(block.end.max(from)..length), &FORMS[1..]);
            starts.retain(|start| !opens_block || !is_deeper(&self.lines[*start]));
        }
        Ok(starts)
    }

    /// Those of `starts` where the wanted lines are, in the most exact form that finds any.
    fn matches(
        &self,
        wanted: &[&str],
        starts: &(impl Iterator<Item = usize> + Clone),
        forms: &[fn(&str) -> &str],
    ) -> Vec<usize> {
        for form in forms {
            let fits = |start: &usize| {
                self.lines.get(*start..start + wanted.len()).is_some_and(|window| {
                    window.iter().zip(wanted).all(|(line, wanted)| form(line) == form(wanted))
                })
            };
            let found: Vec<usize> = starts.clone().filter(fits).collect();
            if !found.is_empty() {
                return found;
            }
        }
        Vec::new()
    }

    /// New lines move as the hunk's old ones had to. Only a removed line shows that its author
    /// indents the marked lines as wrongly as the context.
    fn shift_of<'s>(&'s self, hunk: &Hunk<'s>, start: usize) -> Result<Shift<'s>> {
        let mut shifts = Vec::new();
        let mut removes = false;
        for ((sign, given), real) in hunk.old_lines().zip(&self.lines[start..]) {
            if !given.trim().is_empty() {
                shifts.push(Shift::between(given, real));
                removes |= sign == Sign::Removed;
            }
        }
        shifts.dedup();
        match shifts[..] {
            [Some(shift)] if removes || shift == Shift::default() => Ok(shift),
            [] => Ok(Shift::default()),
            _ if hunk.lines.iter().all(|(sign, _)| *sign != Sign::Added) => Ok(Shift::default()),
            _ => bail!(
                "the change is indented otherwise than the file, so its new lines could leave their block. It is{}",
                self.source.places(&[start])
            ),
        }
    }
}
