//! What analysing a command yields. Paths are absolute where that is known.

use std::sync::Arc;

use super::PathPattern;

#[derive(Default, Debug)]
pub struct Analysis {
    pub effects: Vec<Effect>,
    /// The files whose text it reads, where their names are known.
    pub reads: Vec<String>,
    /// Empty unless [`super::looks`] asked for them.
    pub looks: Vec<super::Look>,
    /// The text that its patches put into files.
    pub typed: Vec<Typed>,
    pub discards: Vec<Discard>,
    pub purpose: Purpose,
    /// Why part or all of the command could not be followed.
    pub incomplete: Option<&'static str>,
}

/// The most that any program of a command is there for.
#[derive(Default, Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    /// Printing, filtering and checking around the other programs.
    #[default]
    Glue,
    /// Showing, committing or publishing what is done, or waiting.
    WrapUp,
    Work,
}

/// The kinds of file that git is to throw away without naming them.
#[derive(Default, Debug)]
pub struct Discard {
    /// Where git runs, which is what `pathspecs` are relative to.
    pub folder: String,
    pub pathspecs: Vec<String>,
    pub spared: Vec<String>,
    pub changed: bool,
    pub untracked: bool,
    pub ignored: bool,
    pub spares_folders: bool,
}

/// Text that an edit tool puts into a file.
#[derive(Debug, Clone)]
pub struct Typed {
    pub path: String,
    /// What it replaces; `None` for the whole file.
    pub old: Option<String>,
    pub new: String,
}

#[derive(Debug, Clone)]
pub struct Effect {
    pub change: Change,
    /// The part of the command that causes it, cut short.
    pub part: Arc<str>,
    /// False in a branch that the file's name rules out, such as another arm of a `case`.
    pub reached: bool,
}

#[derive(Debug, Clone)]
pub enum Change<P = PathPattern> {
    /// Content goes into a file.
    Write {
        path: P,
        means: Means,
    },
    Copy {
        from: P,
        to: P,
        moved: bool,
        text: Text,
    },
    Remove {
        path: P,
        recursive: bool,
    },
    /// An empty file or a link appears.
    Create {
        path: P,
    },
    MakeFolder {
        path: P,
    },
    /// Files that the command does not name change in a folder, as when an archive is unpacked.
    Fill {
        folder: P,
    },
    /// Permissions or ownership change.
    Alter {
        path: P,
        recursive: bool,
    },
    /// A program that is not known to be read-only starts. `environment` is its `A=b` prefix.
    Run {
        program: String,
        arguments: Vec<String>,
        environment: Vec<String>,
        nature: Nature,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Means {
    /// Text from the command replaces or extends the file.
    Direct,
    /// The file is read and written back, so even an unknown list of files is an edit.
    InPlace,
    /// Codex's `apply_patch`, which is that client's edit tool.
    EditTool,
    /// What a program prints of its own accord, redirected.
    Generated,
    /// A tool produces the content, as in a download, or it was in the file before.
    Unauthored,
}

/// What the source of a copy holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Text {
    /// Text that this command put there.
    New,
    /// What a program printed there, in this command.
    Generated,
    Old,
    /// What the target itself held a moment ago, or a file that a tool is renaming or packing.
    Unauthored,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Nature {
    /// It may change things.
    Other,
    /// It harms the machine; the text says how.
    Destructive(&'static str),
}

impl<P> Change<P> {
    pub fn map<Q>(self, to_path: impl Fn(P) -> Q) -> Change<Q> {
        match self {
            Self::Write { path, means } => Change::Write { path: to_path(path), means },
            Self::Copy { from, to, moved, text } => {
                Change::Copy { from: to_path(from), to: to_path(to), moved, text }
            }
            Self::Remove { path, recursive } => Change::Remove { path: to_path(path), recursive },
            Self::Create { path } => Change::Create { path: to_path(path) },
            Self::MakeFolder { path } => Change::MakeFolder { path: to_path(path) },
            Self::Fill { folder } => Change::Fill { folder: to_path(folder) },
            Self::Alter { path, recursive } => Change::Alter { path: to_path(path), recursive },
            Self::Run { program, arguments, environment, nature } => {
                Change::Run { program, arguments, environment, nature }
            }
        }
    }

    /// Every file or folder that this names and changes.
    pub fn paths(&self) -> impl Iterator<Item = &P> {
        let (first, second) = match self {
            Self::Write { path, .. }
            | Self::Remove { path, .. }
            | Self::Create { path }
            | Self::MakeFolder { path }
            | Self::Alter { path, .. } => (Some(path), None),
            Self::Copy { from, to, moved, .. } => (Some(to), moved.then_some(from)),
            Self::Fill { .. } | Self::Run { .. } => (None, None),
        };
        first.into_iter().chain(second)
    }
}
