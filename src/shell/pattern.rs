//! A path of which parts may be unknown. Only the shell reader can make one that has gaps, so no
//! text from outside can pass for a gap.

use std::fmt;

use super::partial::{self, MEMBER};
use crate::sys::paths;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PathPattern {
    text: String,
    has_gaps: bool,
}

impl PathPattern {
    pub fn exact(path: impl Into<String>) -> Self {
        Self { text: path.into(), has_gaps: false }
    }

    pub(super) fn with_gaps(text: String) -> Self {
        Self { has_gaps: !partial::is_known(&text), text }
    }

    fn piece(&self, text: &str) -> Self {
        Self { text: text.to_owned(), has_gaps: self.has_gaps && !partial::is_known(text) }
    }

    pub(super) fn spelling(&self) -> &str {
        &self.text
    }

    pub fn known(&self) -> Option<&str> {
        (!self.has_gaps).then_some(&self.text)
    }

    /// The text before the first gap.
    pub fn start(&self) -> &str {
        self.known().or_else(|| self.text.split(partial::is_gap).next()).unwrap_or_default()
    }

    /// The text after the last gap.
    pub fn end(&self) -> &str {
        self.known().or_else(|| self.text.rsplit(partial::is_gap).next()).unwrap_or_default()
    }

    /// The path up to the last of its parts that is known whole.
    pub fn known_folder(&self) -> &str {
        self.known().unwrap_or_else(|| self.start().rsplit_once('/').unwrap_or_default().0)
    }

    /// The same path, with `folder` in place of [`Self::known_folder`].
    pub fn moved_to(&self, folder: &str) -> Self {
        self.piece(&[folder, &self.text[self.known_folder().len()..]].concat())
    }

    pub fn normalized(&self) -> Self {
        self.piece(&partial::normalize(&self.text))
    }

    /// The last part, in lower case.
    pub fn name(&self) -> Self {
        self.piece(&paths::file_name(&self.text).to_lowercase())
    }

    /// What follows the last dot.
    pub fn extension(&self) -> Option<Self> {
        Some(self.piece(self.text.rsplit_once('.')?.1))
    }

    /// The parts below `folder`; none for the folder itself.
    pub fn below(&self, folder: &str) -> Option<Vec<Self>> {
        let parts = paths::below(folder, &self.text)?.split_terminator('/');
        Some(parts.map(|part| self.piece(part)).collect())
    }

    pub fn could_be(&self, text: &str) -> bool {
        self.known().map_or_else(|| partial::could_be(&self.text, text), |known| known == text)
    }

    /// Whether it stands for many files, as `find` lists them, and not for one of unknown name.
    pub fn is_list(&self) -> bool {
        self.has_gaps && self.text.contains(MEMBER)
    }

    /// The folder, if this is `folder/*` or `folder/.*`.
    pub fn everything_in(&self) -> Option<&str> {
        if !self.has_gaps {
            return None;
        }
        let start = self.text.strip_suffix(MEMBER)?;
        start.strip_suffix('.').unwrap_or(start).strip_suffix('/')
    }

    /// Whether `mktemp` made the name up.
    pub fn is_made_up(&self) -> bool {
        self.has_gaps && self.start() == super::MADE_UP_START && !self.is_list()
    }
}

/// With `*` for each gap.
impl fmt::Display for PathPattern {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.known() {
            Some(path) => out.write_str(path),
            None => out.write_str(&partial::display(&self.text)),
        }
    }
}
