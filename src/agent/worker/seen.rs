//! What one agent has seen of each file, so that it never replaces text that it does not know.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;

use anyhow::{Result, bail, ensure};

use super::Worker;
use crate::agent::session::Record;
use crate::agent::tools::Draft;
use crate::sys::content;
use crate::sys::lock::Hold;

pub struct Seen(Mutex<BTreeMap<String, Sight>>);

#[derive(Default)]
struct Sight {
    fingerprint: String,
    is_whole: bool,
    /// It became whole in this reply, whose calls were all written before the model got the text.
    is_unsent: bool,
    /// Lines, counted from 0.
    pages: Vec<Range<usize>>,
}

impl Sight {
    fn first_unseen(&self) -> usize {
        let mut pages = self.pages.clone();
        pages.sort_by_key(|page| page.start);
        pages.iter().fold(0, |end, page| if page.start <= end { end.max(page.end) } else { end })
    }
}

impl Seen {
    pub fn of<'r>(records: impl Iterator<Item = &'r Record>) -> Self {
        let mut sights = BTreeMap::new();
        for record in records {
            if let Record::Seen { path, fingerprint, is_partial, .. } = record {
                let sight = Sight {
                    fingerprint: fingerprint.clone(),
                    is_whole: !is_partial,
                    ..Sight::default()
                };
                sights.insert(path.clone(), sight);
            }
        }
        Self(Mutex::new(sights))
    }

    pub fn ensure_unchanged(&self, path: &str, bytes: &[u8], given: &str) -> Result<()> {
        ensure!(
            self.0
                .hold()
                .get(path)
                .is_none_or(|seen| seen.fingerprint == content::fingerprint(bytes)),
            "{given} has changed since you read it; read it again first"
        );
        Ok(())
    }

    pub fn mark_sent(&self) {
        self.0.hold().values_mut().for_each(|sight| sight.is_unsent = false);
    }

    pub fn is_unsent(&self, path: &str) -> bool {
        self.0.hold().get(path).is_some_and(|sight| sight.is_unsent)
    }

    pub fn is_whole(&self, path: &str) -> bool {
        self.0.hold().get(path).is_some_and(|sight| sight.is_whole)
    }

    pub fn ensure_whole(&self, path: &str, given: &str) -> Result<()> {
        match self.0.hold().get(path) {
            Some(sight) if sight.is_whole => Ok(()),
            Some(sight) if sight.first_unseen() > 0 => bail!(
                "this would replace a part of {given} that you have not read, from line {}; use edit, or read the rest first",
                sight.first_unseen() + 1
            ),
            _ => {
                bail!("{given} exists, and you have not read all of it; read it first, or use edit")
            }
        }
    }
}

impl Worker<'_> {
    pub fn has_read(
        &self,
        path: &str,
        bytes: &[u8],
        lines: Range<usize>,
        total: usize,
    ) -> Result<()> {
        let fingerprint = content::fingerprint(bytes);
        let mut sights = self.seen.0.hold();
        let sight = sights.entry(path.to_owned()).or_default();
        if sight.fingerprint != fingerprint {
            *sight = Sight { fingerprint, ..Sight::default() };
        } else if sight.is_whole {
            return Ok(());
        }
        sight.pages.push(lines);
        sight.is_whole = sight.first_unseen() >= total;
        sight.is_unsent = sight.is_whole;
        self.record_sight(path, sight)
    }

    pub(super) fn has_written(&self, draft: &Draft) -> Result<()> {
        let fingerprint = content::fingerprint(draft.new.bytes().unwrap_or_default());
        let mut sights = self.seen.0.hold();
        let sight = sights.entry(draft.path.clone()).or_default();
        *sight = Sight { fingerprint, is_whole: draft.is_known, pages: Vec::new(), ..*sight };
        self.record_sight(&draft.path, sight)
    }

    fn record_sight(&self, path: &str, sight: &Sight) -> Result<()> {
        self.crew.record(Record::Seen {
            agent: self.id,
            path: path.to_owned(),
            fingerprint: sight.fingerprint.clone(),
            is_partial: !sight.is_whole,
        })
    }
}
