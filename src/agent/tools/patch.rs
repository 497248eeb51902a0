//! Applying a patch in Codex's format, file by file.

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::draft::{Content, Drafts};
use super::{Job, Plan, hunks};
use crate::shell::patch::{Section, sections};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    #[serde(alias = "input", alias = "patchText")]
    pub patch: String,
}

pub fn apply(job: Job<'_>) -> Result<Plan<'_>> {
    let Arguments { patch } = job.arguments()?;
    Ok(Drafts::plan(job, |drafts| draft_all(job, drafts, &patch).context("nothing was changed")))
}

fn draft_all(job: Job, drafts: &mut Drafts, patch: &str) -> Result<()> {
    let body = patch.trim().strip_prefix("*** Begin Patch");
    let body = body
        .and_then(|rest| rest.strip_suffix("*** End Patch"))
        .context("a patch starts with `*** Begin Patch` and ends with `*** End Patch`")?;
    let sections = sections(body);
    if let Some(line) = sections[0].lines.iter().find(|line| !line.trim().is_empty()) {
        bail!("`{line}` is not a file's header");
    }
    ensure!(sections.len() > 1, "the patch names no file");
    for group in sections[1..].chunk_by(|_, next| next.verb == "Move to") {
        let Section { verb, path, lines } = &group[0];
        match (*verb, &group[1..]) {
            ("Add File", []) => add(job, drafts, path, lines)?,
            ("Delete File", []) => {
                ensure!(
                    lines.iter().all(|line| line.trim().is_empty()),
                    "{path}: `Delete File` takes no lines"
                );
                let draft = drafts.entry(job, path)?;
                ensure!(draft.new != Content::Missing, "{path} does not exist");
                draft.new = Content::Missing;
            }
            ("Update File", []) => {
                let changes = lines.iter().any(|line| line.starts_with(['+', '-']));
                ensure!(changes, "{path}: the update has no line that starts with `+` or `-`");
                update(job, drafts, path, lines)?;
            }
            ("Update File", [moved]) => {
                update(job, drafts, path, &[&lines[..], &moved.lines].concat())?;
                rename(job, drafts, path, moved.path)?;
            }
            ("Move to", _) | (_, [_, ..]) => bail!("one `Move to` may follow `Update File`"),
            _ => bail!("`*** {verb}: {path}` is not a file's header"),
        }
    }
    Ok(())
}

fn add(job: Job, drafts: &mut Drafts, path: &str, lines: &[&str]) -> Result<()> {
    let draft = drafts.file(job, path)?;
    ensure!(draft.new == Content::Missing, "{path} already exists");
    let mut text = String::new();
    // Blank lines before the next header only set it apart.
    let length = lines.iter().rposition(|line| !line.is_empty()).map_or(0, |last| last + 1);
    for line in &lines[..length] {
        ensure!(
            line.is_empty() || line.starts_with('+'),
            "{path}: each line of a new file starts with `+`"
        );
        text.extend([line.get(1..).unwrap_or_default(), "\n"]);
    }
    draft.set_text(text);
    draft.ensure_seen(job, path)
}

fn update(job: Job, drafts: &mut Drafts, path: &str, lines: &[&str]) -> Result<()> {
    let draft = drafts.file(job, path)?;
    if !lines.is_empty() {
        let text = hunks::apply(&draft.text(path)?, lines).with_context(|| path.to_owned())?;
        draft.set_text(text);
    }
    Ok(())
}

fn rename(job: Job, drafts: &mut Drafts, from: &str, to: &str) -> Result<()> {
    let source = drafts.entry(job, from)?;
    let content = std::mem::replace(&mut source.new, Content::Missing);
    let mode = source.mode;
    let is_known = source.is_known;
    ensure!(content != Content::Missing, "{from} does not exist");
    ensure!(matches!(content, Content::File(_)), "{from} is a link; move it with a command");
    let target = drafts.entry(job, to)?;
    ensure!(target.new == Content::Missing, "{to} already exists");
    target.new = content;
    target.mode = mode;
    target.is_known = is_known;
    Ok(())
}
