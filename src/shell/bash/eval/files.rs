//! Records changes to files, and remembers what the command has put where.

use super::Machine;
use super::flow::Reach;
use crate::shell::partial::{self, MEMBER, OUTPUT, UNKNOWN};
use crate::shell::{Change, Look, MADE_UP_START, Means, PathPattern, Reading, Text};

/// How many parents `mkdir -p` is taken to make. Unbounded, a long path would be quadratic.
const MOST_PARENTS: usize = 4;

#[derive(Clone)]
pub enum Content {
    /// New text from this command.
    Text(String),
    /// An unchanged copy of the file at this path.
    CopyOf(String),
    Folder,
    Removed,
}

fn is_stream(path: &str) -> bool {
    let device = path.strip_prefix("/dev/").unwrap_or_default();
    matches!(device, "null" | "zero" | "stdin" | "stdout" | "stderr" | "tty")
        || device.starts_with("fd/")
        || path.starts_with("/proc/self/fd/")
}

impl Machine<'_> {
    pub fn absolute(&self, path: &str) -> String {
        // A leading gap may stand for a whole absolute path; a list's items are usually relative.
        if path.starts_with([UNKNOWN, OUTPUT]) {
            return partial::normalize(path);
        }
        partial::normalize(&partial::join(self.variables.scalar("PWD").unwrap_or("\u{FDD0}"), path))
    }

    pub fn is_folder(&self, path: &str) -> bool {
        let absolute = self.absolute(path);
        match self.files.get(&absolute) {
            Some(Content::Removed) => path.ends_with('/') || path.ends_with("/."),
            Some(content) => matches!(content, Content::Folder),
            None => {
                path.ends_with('/')
                    || matches!(partial::file_name(path), "." | "..")
                    || (partial::is_known(&absolute) && self.world.is_folder(&absolute))
            }
        }
    }

    pub fn is_file(&mut self, path: &str) -> bool {
        !self.is_folder(path)
            && self
                .names_in(partial::parent(path))
                .iter()
                .any(|name| name == partial::file_name(path))
    }

    /// The names in a folder, sorted, with those that this command has made.
    pub(super) fn names_in(&mut self, folder: &str) -> Vec<String> {
        let folder = self.absolute(folder);
        let mut names = if partial::is_known(&folder) {
            self.world.names_in(&folder).into_iter().map(partial::scrubbed).collect()
        } else {
            Vec::new()
        };
        let prefix = partial::join(&folder, "");
        let made =
            self.files.range(prefix.clone()..).map_while(|(path, _)| path.strip_prefix(&prefix));
        names.extend(made.map(|rest| rest.split('/').next().unwrap_or(rest).to_owned()));
        self.spend(16 * names.len());
        names.sort();
        names.dedup();
        names
    }

    /// What a file holds, as far as this command shows it.
    pub fn read(&mut self, path: &str) -> String {
        let absolute = self.absolute(path);
        if !self.generated.contains(&absolute) && !is_stream(&absolute) {
            self.retypes();
            self.note_read(path);
        }
        self.peek(path)
    }

    pub fn note_read(&mut self, path: &str) {
        self.note_look(path, Reading::Printed);
        let absolute = self.absolute(path);
        if partial::is_known(&absolute) && self.spend(absolute.len()) {
            self.analysis.reads.push(absolute);
        }
    }

    pub fn notes_looks(&self) -> bool {
        self.allowance.notes_looks
    }

    pub fn without_looks<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let noted = self.analysis.looks.len();
        let result = work(self);
        self.analysis.looks.truncate(noted);
        result
    }

    pub fn note_look(&mut self, word: &str, reading: Reading) {
        let is_comment_mark = matches!(word, "//" | "///");
        if !self.notes_looks() || word.is_empty() || is_comment_mark {
            return;
        }
        let absolute = self.absolute(word);
        if self.spend(absolute.len()) {
            self.analysis.looks.push(Look { path: PathPattern::with_gaps(absolute), reading });
        }
    }

    /// Like [`Self::read`], where the text is not printed.
    pub fn peek(&mut self, path: &str) -> String {
        let text = match self.files.get(&self.absolute(path)) {
            Some(Content::Text(text)) => text.clone(),
            _ if path == "/dev/null" => String::new(),
            _ => OUTPUT.to_string(),
        };
        if self.spend(text.len()) { text } else { String::new() }
    }

    pub fn write(&mut self, path: &str, means: Means) {
        let absolute = self.absolute(path);
        if path.is_empty() || is_stream(&absolute) {
            return;
        }
        let means = if means == Means::Direct && self.listed.contains(path) {
            Means::InPlace
        } else {
            means
        };
        let content = match means {
            Means::Unauthored if self.is_folder(path) => Content::Folder,
            Means::Unauthored => Content::CopyOf(absolute.clone()),
            _ => Content::Text(OUTPUT.to_string()),
        };
        self.files.insert(absolute.clone(), content);
        self.generated.remove(&absolute);
        self.record(Change::Write { path: absolute, means });
    }

    /// Says what a file that was just written now holds.
    pub fn fill(&mut self, path: &str, text: String) {
        let absolute = self.absolute(path);
        if self.spend(text.len()) && !is_stream(&absolute) {
            self.files.insert(absolute, Content::Text(text));
        }
    }

    /// Says that the write recorded at `position` turned out to be a program's own output.
    pub fn mark_generated(&mut self, position: usize) {
        let change = self.analysis.effects.get_mut(position).map(|effect| &mut effect.change);
        if let Some(Change::Write { path, means: means @ Means::Direct }) = change {
            *means = Means::Generated;
            self.generated.insert(path.spelling().to_owned());
        }
    }

    /// Says that the write recorded at `position` put nothing into its file. If that is new, it is only made.
    pub fn mark_empty(&mut self, position: usize) {
        let Some(Change::Write { path, means }) =
            self.analysis.effects.get_mut(position).map(|effect| &mut effect.change)
        else {
            return;
        };
        let is_new = |path: &str| {
            !self
                .world
                .names_in(partial::parent(path))
                .iter()
                .any(|name| name == partial::file_name(path))
        };
        if path.known().is_some_and(is_new) {
            *means = Means::Unauthored;
        }
    }

    /// Records a write, and returns its position among the effects if it is one to a file.
    pub fn open_for_output(&mut self, path: &str) -> Option<usize> {
        let position = self.analysis.effects.len();
        self.write(path, Means::Direct);
        (self.analysis.effects.len() > position).then_some(position)
    }

    /// `target` may be the folder to copy into.
    fn destination(&self, source: &str, target: &str) -> String {
        // `mv old new/` renames a folder if there is no `new` yet.
        let is_new_name = self.is_folder(source)
            && !self.is_folder(target.trim_end_matches('/'))
            && target != "/"
            && !self.files.contains_key(&self.absolute(target))
            && partial::is_known(target);
        let name =
            if self.is_folder(target) && !is_new_name { partial::file_name(source) } else { "" };
        self.absolute(&partial::join(target, name))
    }

    pub fn rename_unauthored(&mut self, source: &str, target: &str) {
        let from = self.absolute(source);
        let to = self.destination(source, target);
        self.record(Change::Copy { from, to, moved: true, text: Text::Unauthored });
    }

    pub fn copy(&mut self, source: &str, target: &str, moved: bool) {
        let from = self.absolute(source);
        if is_stream(&from) {
            self.write(target, Means::Direct);
            if let Some(Content::Text(piped)) = self.files.get(&from).cloned() {
                self.fill(target, piped);
            }
            return;
        }
        let to = self.destination(source, target);
        let content =
            match self.files.get(&from).filter(|one| !matches!(one, Content::Removed)).cloned() {
                None if self.is_folder(source) => Content::Folder,
                content => content.unwrap_or_else(|| Content::CopyOf(from.clone())),
            };
        let text = match &content {
            Content::Text(_) if self.generated.contains(&from) => Text::Generated,
            Content::Text(_) => Text::New,
            Content::CopyOf(original) if *original == to => Text::Unauthored,
            _ => Text::Old,
        };
        if matches!(text, Text::New | Text::Generated)
            && self.listed.contains(target)
            && target.ends_with(MEMBER)
        {
            self.record(Change::Write { path: to.clone(), means: Means::InPlace });
        } else if !is_stream(&to) {
            self.record(Change::Copy { from, to: to.clone(), moved, text });
        }
        if let Content::Text(text) = &content {
            self.spend(text.len());
        }
        self.generated.remove(&to);
        self.files.insert(to, content);
    }

    pub fn remove(&mut self, path: &str, recursive: bool) {
        if path.is_empty() {
            return;
        }
        let absolute = self.absolute(path);
        // `rm -r link/` empties the folder that the link leads to.
        if recursive && path.ends_with('/') && self.world.is_link(&absolute) {
            for name in self.names_in(path) {
                self.remove(&partial::join(path, &name), true);
            }
        }
        if recursive && self.reach != Reach::Never && self.is_folder(path) {
            self.files.insert(absolute.clone(), Content::Removed);
        }
        self.record(Change::Remove { path: absolute, recursive });
    }

    pub fn create(&mut self, path: &str) {
        self.record(Change::Create { path: self.absolute(path) });
    }

    pub fn alter(&mut self, path: &str, recursive: bool) {
        self.record(Change::Alter { path: self.absolute(path), recursive });
    }

    pub fn make_folder(&mut self, path: &str) {
        let absolute = self.absolute(path);
        for (slash, _) in
            absolute.rmatch_indices('/').take(MOST_PARENTS).filter(|(slash, _)| *slash > 0)
        {
            self.know_as_folder(&absolute[..slash]);
        }
        self.know_as_folder(path);
        self.record(Change::MakeFolder { path: absolute });
    }

    pub fn fill_folder(&mut self, path: &str) {
        self.record(Change::Fill { folder: self.absolute(path) });
    }

    pub fn know_as_folder(&mut self, path: &str) {
        self.files.insert(self.absolute(path), Content::Folder);
    }

    /// Records a change that names its paths relative to the current folder.
    pub fn apply(&mut self, change: &Change<String>) {
        match change {
            Change::Write { path, means } => self.write(path, *means),
            Change::Copy { from, to, moved, .. } => self.copy(from, to, *moved),
            Change::Remove { path, recursive } => self.remove(path, *recursive),
            _ => {}
        }
    }

    /// `operands`, and `folder/*` itself where that was expanded: emptying a folder is like removing it.
    pub fn with_whole_folders(&self, operands: &[String]) -> Vec<String> {
        [operands, &self.whole_folders].concat()
    }

    /// A name that no other path in this command has, with no extension.
    pub fn temporary_name(&mut self) -> String {
        self.temporary_names += 1;
        format!("{MADE_UP_START}{UNKNOWN}{}", self.temporary_names)
    }

    /// The path of a process substitution that yields `text`.
    pub(super) fn pipe_holding(&mut self, text: String) -> String {
        self.temporary_names += 1;
        let path = format!("/dev/fd/{}", 63 + self.temporary_names);
        self.files.insert(path.clone(), Content::Text(text));
        path
    }
}
