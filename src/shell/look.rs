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
