//! Files as they are and as they are to be, and writing them all or not at all.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};

use super::{Intent, Job, Plan};
use crate::agent::crew::Crew;
use crate::agent::secrets::MASK;
use crate::host::Folders;
use crate::sys::lock::{self, Hold};
use crate::sys::{clock, content, files, paths};

/// What is at a path. A link is not followed.
#[derive(Clone, PartialEq)]
pub enum Content {
    Missing,
    File(Vec<u8>),
    Link(PathBuf),
}

impl Content {
    pub fn at(path: &str) -> Result<Self> {
        if let Ok(target) = fs::read_link(path) {
            return Ok(Self::Link(target));
        }
        Ok(files::read(Path::new(path))?.map_or(Self::Missing, Self::File))
    }

    fn is_blank(&self) -> bool {
        !matches!(self, Self::File(bytes) if !bytes.trim_ascii().is_empty())
    }

    /// A link's are its target, as git shows it.
    pub fn bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Missing => None,
            Self::File(bytes) => Some(bytes),
            Self::Link(target) => Some(target.as_os_str().as_encoded_bytes()),
        }
    }
}

pub struct Draft {
    /// Its folders are real ones.
    pub path: String,
    pub old: Content,
    pub new: Content,
    pub mode: Option<u32>,
    /// Whether the agent has seen or written all of its text. An edit shows it no more.
    pub is_known: bool,
}

impl Draft {
    /// As it stands after the changes so far.
    pub fn text(&self, given: &str) -> Result<String> {
        match &self.new {
            Content::File(bytes) => content::exact_text(Path::new(given), bytes.clone()),
            Content::Missing | Content::Link(_) => bail!("{given} does not exist"),
        }
    }

    pub fn set_text(&mut self, text: String) {
        self.new = Content::File(text.into_bytes());
    }

    /// For a change that keeps none of the old text.
    pub fn ensure_seen(&self, job: Job, given: &str) -> Result<()> {
        let seen = &job.worker.seen;
        if self.new == self.old || self.old.is_blank() {
            Ok(())
        } else if seen.is_unsent(&self.path) {
            bail!("you wrote this before you had read {given}; write it again if it still fits")
        } else if self.is_known {
            Ok(())
        } else {
            seen.ensure_whole(&self.path, given)
        }
    }

    fn put(&self, content: &Content) -> Result<()> {
        let path = Path::new(&self.path);
        let has_other_names = || {
            fs::symlink_metadata(path)
                .is_ok_and(|file| file.is_file() && files::shared_inode(&file).is_some())
        };
        match (content, self.mode) {
            (Content::Missing, _) => files::remove(path),
            (Content::Link(target), _) => files::put_link(path, target),
            (Content::File(bytes), Some(mode)) if has_other_names() => {
                files::rewrite(path, bytes, mode)
            }
            (Content::File(bytes), mode) => files::put_file(path, bytes, mode),
        }
    }
}

/// The drafts of one call, with one for each file however it is named.
#[derive(Default)]
pub struct Drafts {
    all: Vec<Draft>,
    /// Every path that has been looked at and is there.
    opened: Vec<String>,
}

impl Drafts {
    /// Why an edit fails tells something of its files, and may quote them, so that takes leave to read them.
    pub fn plan(job: Job<'_>, fill: impl FnOnce(&mut Self) -> Result<()>) -> Plan<'_> {
        let mut drafts = Self::default();
        let checked = fill(&mut drafts).and_then(|()| {
            drafts.all.retain(|draft| draft.old != draft.new);
            drafts.ensure_no_new_mask()?;
            drafts.ensure_distinct(job)
        });
        if checked.is_ok() && !drafts.all.is_empty() {
            return drafts.into_plan(job);
        }
        let answer = checked.map(|()| "Nothing changed: the text was already so.".to_owned());
        Plan::new(Intent::Look(drafts.opened), || answer)
    }

    /// What the name itself stands for, be that a link.
    pub fn entry(&mut self, job: Job, given: &str) -> Result<&mut Draft> {
        let at = self.position(job, given, &own_place(&job.locate(given)))?;
        Ok(&mut self.all[at])
    }

    /// The file that the name leads to, unless this call has removed the link.
    pub fn file(&mut self, job: Job, given: &str) -> Result<&mut Draft> {
        let mut at = self.position(job, given, &own_place(&job.locate(given)))?;
        if matches!(self.all[at].new, Content::Link(_)) {
            let target = files::real_text(Path::new(&self.all[at].path));
            at = self.position(job, given, &target)?;
            ensure!(!matches!(self.all[at].new, Content::Link(_)), "{given} is a link that loops");
        }
        Ok(&mut self.all[at])
    }

    fn position(&mut self, job: Job, given: &str, path: &str) -> Result<usize> {
        ensure!(!given.is_empty(), "the path is empty");
        if let Some(at) = self.all.iter().position(|draft| draft.path == path) {
            return Ok(at);
        }
        if Path::new(path).symlink_metadata().is_ok() {
            self.opened.push(path.to_owned());
        }
        let old = Content::at(path)?;
        let mut mode = None;
        if let Content::File(bytes) = &old {
            job.worker.seen.ensure_unchanged(path, bytes, given)?;
            ensure!(!files::is_read_only(Path::new(path)), "{given} is read-only");
            mode = Some(files::mode_of(&fs::metadata(path)?));
        }
        let is_known = old.is_blank() || job.worker.seen.is_whole(path);
        let new = old.clone();
        self.all.push(Draft { path: path.to_owned(), old, new, mode, is_known });
        Ok(self.all.len() - 1)
    }

    fn into_plan(self, job: Job<'_>) -> Plan<'_> {
        let drafts: Rc<[Draft]> = self.all.into();
        Plan::new(Intent::Edit(drafts.clone()), move || {
            write_all(job, &drafts)?;
            let line = |draft: &Draft| {
                let verb = match (&draft.old, &draft.new) {
                    (Content::Missing, _) => "Created",
                    (_, Content::Missing) => "Deleted",
                    _ => "Changed",
                };
                format!("{verb} {}", job.worker.shown(&draft.path))
            };
            Ok(drafts.iter().map(line).collect::<Vec<_>>().join("\n"))
        })
    }

    fn ensure_no_new_mask(&self) -> Result<()> {
        let masks = |content: &Content| {
            memchr::memmem::find_iter(content.bytes().unwrap_or_default(), MASK).count()
        };
        let before: usize = self.all.iter().map(|draft| masks(&draft.old)).sum();
        let after: usize = self.all.iter().map(|draft| masks(&draft.new)).sum();
        ensure!(
            after <= before,
            "{MASK} stands for a secret that you cannot see, so it is never written to a file; use edit on the other lines"
        );
        Ok(())
    }

    /// Written one after the other, the second would undo the first.
    fn ensure_distinct(&self, job: Job) -> Result<()> {
        let mut inodes = Vec::new();
        for draft in self.all.iter().filter(|draft| draft.new != Content::Missing) {
            let Ok(file) = fs::symlink_metadata(&draft.path) else { continue };
            let Some(inode) = files::shared_inode(&file) else { continue };
            ensure!(
                !inodes.contains(&inode),
                "{} is another name for a file that this patch already changes; use one name",
                job.worker.shown(&draft.path)
            );
            inodes.push(inode);
        }
        Ok(())
    }
}

/// The path with every link resolved but its last part.
fn own_place(named: &str) -> String {
    if Path::new(named).is_symlink() {
        paths::join(&files::real_text(Path::new(paths::parent(named))), paths::file_name(named))
    } else {
        files::real_text(Path::new(named))
    }
}

fn write_all(job: Job, drafts: &[Draft]) -> Result<()> {
    let crew = job.worker.crew;
    let mut written = crew.written.hold();
    // An approval can take a while, and other agents are at work.
    for draft in drafts {
        ensure!(
            Content::at(&draft.path)? == draft.old,
            "{} has changed since you read it; read it again first",
            job.worker.shown(&draft.path)
        );
    }
    let _list = list_in_case_of_a_kill(crew, drafts);
    // Removals come last, so that a kill in the middle of a move leaves two copies and not none.
    let mut ordered: Vec<&Draft> = drafts.iter().collect();
    ordered.sort_by_key(|draft| draft.new == Content::Missing);
    for (done, draft) in ordered.iter().enumerate() {
        if let Err(error) = draft.put(&draft.new) {
            for earlier in ordered[..done].iter().rev() {
                earlier.put(&earlier.old).with_context(|| {
                    format!("{error:#}, and an earlier file could not be put back")
                })?;
            }
            bail!("{error:#}; no file was changed");
        }
    }
    let now = clock::instant();
    written.extend(drafts.iter().map(|draft| (draft.path.clone(), now)));
    Ok(())
}

/// A file is written beside its place and then renamed. This list, which goes when it is dropped,
/// says where a kill may have left such a temp file.
fn list_in_case_of_a_kill(crew: &Crew, drafts: &[Draft]) -> Result<tempfile::NamedTempFile> {
    let folder = crew.settings.folders.generated("writing");
    let open =
        |path: &Path| files::open_private(path, OpenOptions::new().write(true).create_new(true));
    let mut list = tempfile::Builder::new().make_in(folder, open)?;
    lock::try_acquire(list.as_file(), false);
    let paths: Vec<&str> = drafts.iter().map(|draft| draft.path.as_str()).collect();
    list.write_all(paths.join("\0").as_bytes())?;
    Ok(list)
}

pub fn clear_killed_writes(folders: &Folders) {
    for entry in files::entries(&folders.own("writing")) {
        let Ok(list) = fs::File::open(entry.path()) else { continue };
        if lock::try_acquire(&list, false) {
            let paths = std::io::read_to_string(&list).unwrap_or_default();
            paths.split_terminator('\0').for_each(|path| files::remove_draft(Path::new(path)));
            _ = fs::remove_file(entry.path());
        }
    }
}
