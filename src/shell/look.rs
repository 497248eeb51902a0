//! What a command may look at. Only fable-agent asks, as the clients have permissions of their own.

#![cfg_attr(not(feature = "agent"), expect(dead_code))]

use super::PathPattern;

/// Any word may be taken for a path, so one that names no file means nothing.
#[derive(Debug)]
pub struct Look {
    pub path: PathPattern,
    pub reading: Reading,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Reading {
    /// That it is there, or the names in it.
    Name,
    /// It is handed to a program, which may read it.
    Opened,
    /// Its text goes to the output.
    Printed,
    Search(Search),
    /// Git, run in this folder, prints the text of files or of their earlier versions.
    Git(GitPrint),
}

#[derive(Clone, Debug, PartialEq)]
pub enum GitPrint {
    /// Those that these words name, whether or not they are still there.
    Named(Vec<String>),
    /// Those that git lists for `words`, `revisions` and `paths`, which change nothing.
    Listed {
        words: Vec<String>,
        revisions: Vec<String>,
        /// From `--` on.
        paths: Vec<String>,
        /// Whether the command stages files before it prints.
        adds_first: bool,
        /// The files that it changes before it prints.
        changed_first: Vec<String>,
    },
    /// Any that the repository holds, or has held.
    Any,
}

/// A walk through a folder.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Search {
    pub prints_text: bool,
    /// If known: it prints nothing of a file that, in lower case, has none of these.
    pub words: Option<Vec<String>>,
    pub follows_links: bool,
    pub skips_ignored: bool,
    pub skips_hidden: bool,
    /// The files that it keeps to, or with `!` those that it leaves out.
    pub globs: Vec<String>,
}
