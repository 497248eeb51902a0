//! Changing files: worked out first, then approved, then written all or not at all.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::Job;
use crate::agent::events::{Event, Subject};
use crate::agent::provider::keys;
use crate::agent::session::Record;
use crate::gate::event::{Action, Edit, Resource};
use crate::shell::{Change, Means};
use crate::sys::content::{self, BOM};
use crate::sys::files;
use crate::sys::lock::Hold;
use crate::ui::screen;

/// In bytes, for each edit in a saved session.
const LONGEST_KEPT_DIFF: usize = 8000;

/// One file as it is and as it is to be. `None` is a file that does not exist.
pub struct Draft {
    pub path: String,
    old: Option<String>,
    pub new: Option<String>,
    pub mode: Option<u32>,
    /// Where the path is a link: removing it must leave its target alone.
    link: Option<(String, std::path::PathBuf)>,
}

impl Draft {
    pub fn open(job: &Job, given: &str) -> Result<Self> {
        ensure!(!given.is_empty(), "the path is empty");
        let named = job.locate(given);
        let path = files::real_text(Path::new(&named));
        let bytes = files::read(Path::new(&path))?;
        if let Some(bytes) = &bytes {
            let seen = job.worker.last_saw(&path);
            ensure!(
                seen.is_none_or(|seen| seen == content::fingerprint(bytes)),
                "{given} has changed since you read it; read it again first"
            );
            ensure!(!files::is_read_only(Path::new(&path)), "{given} is read-only");
        }
        let old = bytes.map(|bytes| content::exact_text(Path::new(given), bytes)).transpose()?;
        let mode = std::fs::metadata(&path).ok().map(|metadata| files::mode_of(&metadata));
        let link = std::fs::read_link(&named).ok().map(|target| (named, target));
        Ok(Self { path, new: old.clone(), old, mode, link })
    }

    /// The name that is written or removed.
    fn place(&self) -> &str {
        self.link.as_ref().filter(|_| self.new.is_none()).map_or(&self.path, |(name, _)| name)
    }

    fn put(&self, text: Option<&String>) -> Result<()> {
        let place = Path::new(self.place());
        match (text, &self.link, self.mode) {
            (None, ..) => files::remove(place),
            (Some(_), Some((_, target)), _) if self.new.is_none() => files::put_link(place, target),
            (Some(text), _, Some(mode))
                if std::fs::metadata(place)
                    .is_ok_and(|file| files::shared_inode(&file).is_some()) =>
            {
                files::rewrite(place, text.as_bytes(), mode)
            }
            (Some(text), _, mode) => files::put_file(place, text.as_bytes(), mode),
        }
    }
}

/// The line ending that most of a text has.
pub fn ending_of(text: &str) -> &'static str {
    if text.matches("\r\n").count() * 2 > text.matches('\n').count() { "\r\n" } else { "\n" }
}

fn with_ending(text: &str, ending: &str) -> String {
    text.replace("\r\n", "\n").replace('\n', ending)
}

pub fn commit(job: &Job, mut drafts: Vec<Draft>) -> Result<String> {
    drafts.retain(|draft| draft.old != draft.new);
    if drafts.is_empty() {
        return Ok("Nothing changed: the text was already so.".to_owned());
    }
    let (worker, mut changes, mut diff) = (job.worker, Vec::new(), String::new());
    for draft in &drafts {
        let (path, [old, new]) = (
            draft.place().to_owned(),
            [&draft.old, &draft.new].map(|text| text.as_ref().map(String::as_bytes)),
        );
        let masks = |text: &Option<String>| {
            text.as_ref().map_or(0, |text| text.matches(keys::MASK).count())
        };
        let holds_a_key =
            draft.old.as_ref().is_some_and(|old| worker.crew.hide(old.clone()) != *old);
        ensure!(
            !holds_a_key || masks(&draft.new) <= masks(&draft.old),
            "{} holds a key that you see as {}, which would replace it; use edit on the other lines",
            job.shown(&path),
            keys::MASK
        );
        diff += &screen::diff(&job.shown(&path), old, new);
        changes.push(if new.is_some() {
            Change::Write { path, means: Means::EditTool }
        } else {
            Change::Remove { path, recursive: false }
        });
    }
    let edit = Edit { changes, typed: Vec::new(), patch: None, is_foreign: false };
    let (mut actions, mut kind) = (vec![Action::Edit(edit)], "edits in the project");
    if drafts
        .iter()
        .any(|draft| draft.path.split('/').any(|part| part.eq_ignore_ascii_case(".git")))
    {
        actions.push(Action::Uses(Resource::Git));
        kind = "edits inside .git";
    }
    job.authorize(actions, &Subject { text: diff.clone(), is_diff: true, kind: kind.to_owned() })?;
    let written = write_all(job, &drafts);
    worker.after_change(job.call);
    written?;
    let (call, diff) = (job.call.id.clone(), worker.crew.hide(diff));
    let kept = super::ends_of(&diff, LONGEST_KEPT_DIFF);
    worker.tell(Event::Diff { id: call.clone(), diff });
    worker.crew.record(Record::Edited { agent: worker.id, call, diff: kept })?;
    let mut lines = Vec::new();
    for draft in &drafts {
        worker.saw(
            &draft.path,
            content::fingerprint(
                draft.new.as_ref().or(draft.old.as_ref()).map_or(&[], |text| text.as_bytes()),
            ),
        )?;
        let verb = match (&draft.old, &draft.new) {
            (None, _) => "Created",
            (_, None) => "Deleted",
            _ => "Changed",
        };
        lines.push(format!("{verb} {}", job.shown(draft.place())));
    }
    Ok(lines.join("\n"))
}

fn write_all(job: &Job, drafts: &[Draft]) -> Result<()> {
    let _alone = job.worker.crew.editing.hold();
    // An approval can take a while, and other agents are at work.
    for draft in drafts {
        let is_same = files::read(Path::new(&draft.path))?.as_deref()
            == draft.old.as_ref().map(String::as_bytes);
        ensure!(
            is_same,
            "{} has changed since you read it; read it again first",
            job.shown(&draft.path)
        );
    }
    for (done, draft) in drafts.iter().enumerate() {
        if let Err(error) = draft.put(draft.new.as_ref()) {
            for earlier in drafts[..done].iter().rev() {
                earlier.put(earlier.old.as_ref()).with_context(|| {
                    format!("{error:#}, and an earlier file could not be put back")
                })?;
            }
            bail!("{error:#}; no file was changed");
        }
    }
    Ok(())
}

#[derive(Deserialize)]
struct Writing {
    #[serde(alias = "file_path")]
    path: String,
    content: String,
}

pub fn write(job: &Job) -> Result<String> {
    let Writing { path, mut content } = job.arguments()?;
    let mut draft = Draft::open(job, &path)?;
    if let Some(old) = &draft.old {
        if ending_of(old) == "\r\n" {
            content = with_ending(&content, "\r\n");
        }
        if old.starts_with(BOM) && !content.starts_with(BOM) {
            content.insert(0, BOM);
        }
    }
    draft.new = Some(content);
    commit(job, vec![draft])
}

#[derive(Deserialize)]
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

pub fn edit(job: &Job) -> Result<String> {
    let Replacement { path, old, new, all } = job.arguments()?;
    ensure!(!old.is_empty(), "`old` is empty; use write for a whole file");
    let mut draft = Draft::open(job, &path)?;
    let text = draft.old.as_ref().with_context(|| format!("{path} does not exist"))?;
    // The model sees no carriage returns, so the search is made without them.
    let (plain, old) = (with_ending(text, "\n"), with_ending(&old, "\n"));
    let returns: Vec<usize> =
        text.match_indices("\r\n").enumerate().map(|(before, (at, _))| at - before).collect();
    let in_text = |offset: usize| offset + returns.partition_point(|at| *at < offset);
    let starts: Vec<usize> = plain.match_indices(&old).map(|(start, _)| start).collect();
    ensure!(!starts.is_empty(), "`old` is not in {path}; read the file, and copy the text exactly");
    ensure!(
        all || starts.len() == 1,
        "`old` occurs {} times in {path}; give more of its surroundings, or set `all`",
        starts.len()
    );
    let (mut changed, mut copied, usual) = (String::new(), 0, ending_of(text));
    for start in starts {
        let (start, end) = (in_text(start), in_text(start + old.len()));
        let ending = if old.contains('\n') { ending_of(&text[start..end]) } else { usual };
        changed += &text[copied..start];
        changed += &with_ending(&new, ending);
        copied = end;
    }
    draft.new = Some(changed + &text[copied..]);
    commit(job, vec![draft])
}
