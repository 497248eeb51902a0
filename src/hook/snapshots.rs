//! Saves files before a tool changes them, and notes afterwards what the tool left.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use walkdir::WalkDir;

use crate::config::Config;
use crate::event::{Action, Event, Moment};
use crate::gate::Facts;
use crate::host::Folders;
use crate::shell::{Analysis, Change};
use crate::store::blobs::{self, Snapshot};
use crate::store::checkpoints::{self, Journal, Line, Touch};
use crate::store::now;
use crate::store::session::{self, State};
use crate::{partial, paths};

/// Per call. Beyond these, copying would hold up the tool for seconds.
const MOST_FILES: usize = 1000;
const MOST_BYTES: u64 = 100 << 20;
/// Saving this much at once is worth checking the size limit for, ahead of the hourly check.
const PRUNE_AFTER_BYTES: u64 = 256 << 10;

pub fn is_needed(analysis: &Analysis) -> bool {
    let changes_files =
        |change: &Change| !matches!(change, Change::Run { .. } | Change::MakeFolder { .. });
    analysis.effects.iter().any(|effect| effect.reached && changes_files(&effect.change))
}

/// The files that a call may change, each with the reason if it cannot be saved.
struct Targets<'a> {
    facts: &'a dyn Facts,
    found: BTreeMap<String, Option<&'static str>>,
}

impl Targets<'_> {
    fn add_change(&mut self, change: &Change) {
        match change {
            Change::Write { path, .. } | Change::Alter { path, recursive: false } => {
                self.add_file(path, true);
            }
            Change::Create { path } | Change::Remove { path, recursive: false } => {
                self.add_file(path, false);
            }
            Change::Remove { path, .. } | Change::Alter { path, .. } => {
                self.add_tree(path, path, false);
            }
            Change::Copy { from, to, moved, .. } => {
                self.add_tree(from, to, !moved);
                if *moved {
                    self.add_tree(from, from, false);
                }
            }
            Change::Run { .. } | Change::MakeFolder { .. } => {}
        }
    }

    /// With `through_link`, a symlink's target is saved as well as the link, which `sed -i` replaces.
    fn add_file(&mut self, path: &str, through_link: bool) {
        if !partial::is_known(path) {
            // `mktemp` names are nobody's work.
            if !path.starts_with(&format!("/tmp/tmp{}", partial::UNKNOWN)) {
                self.found
                    .insert(partial::display(path), Some("the command does not name the files"));
            }
            return;
        }
        let real = self.facts.real_path(path);
        if real != path {
            let itself = partial::join(
                &self.facts.real_path(partial::parent(path)),
                partial::file_name(path),
            );
            self.found.insert(itself, None);
        }
        if through_link || real == path {
            self.found.insert(real, None);
        }
    }

    /// Adds, under `place`, the name of each file that is under `source`.
    fn add_tree(&mut self, source: &str, place: &str, through_link: bool) {
        if !Path::new(source).symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
            return self.add_file(place, through_link);
        }
        let entries: Vec<_> =
            WalkDir::new(source).into_iter().flatten().take(MOST_FILES + 1).collect();
        if entries.len() > MOST_FILES || self.found.len() > MOST_FILES {
            self.found.insert(place.to_owned(), Some("a folder with too many files"));
            return;
        }
        for entry in entries.iter().filter(|entry| !entry.file_type().is_dir()) {
            if let Some(rest) = entry.path().to_str().and_then(|path| paths::below(source, path)) {
                self.add_file(&partial::join(place, rest), false);
            }
        }
    }
}

pub fn before_tool(
    folders: &Folders,
    event: &Event,
    config: &Config,
    facts: &dyn Facts,
    state: &State,
    analysis: &Analysis,
) -> Result<()> {
    let mut targets = Targets { facts, found: BTreeMap::new() };
    analysis
        .effects
        .iter()
        .filter(|effect| effect.reached)
        .take(2 * MOST_FILES)
        .for_each(|effect| targets.add_change(&effect.change));
    let Some(mut journal) = (!targets.found.is_empty())
        .then(|| Journal::open(folders, &state.project, &state.turn, true))
        .transpose()?
        .flatten()
    else {
        return Ok(());
    };
    let mut lines: Vec<Line> = journal
        .header(Some(&event.session), state.prompt.as_deref().unwrap_or_default())?
        .into_iter()
        .collect();
    let mut saved_bytes = 0;
    let mut result = Ok(());
    for (position, (path, obstacle)) in targets.found.into_iter().enumerate() {
        let before = (!journal.has_saved(&path)).then(|| match obstacle {
            Some(why) => Snapshot::uncovered(why),
            None if paths::matches_any(&config.undo.exclude, &state.project, &path) => {
                Snapshot::uncovered("excluded by your config")
            }
            None if position >= MOST_FILES || saved_bytes > MOST_BYTES => {
                Snapshot::uncovered("too much changed in one call")
            }
            None => blobs::save(folders, Path::new(&path), false).unwrap_or_else(|error| {
                result = Err(error);
                Snapshot::uncovered("saving it failed")
            }),
        });
        if let Some(Snapshot::File { size, .. }) = before {
            saved_bytes += size;
        }
        let edit_tool = matches!(event.moment, Moment::BeforeTool(Action::Edit(_)));
        let folders_above = Path::new(&path).ancestors().skip(1);
        let new_folders = folders_above
            .take_while(|folder| before == Some(Snapshot::Absent) && !folder.exists())
            .count();
        lines.push(Line::Touch(Touch {
            path,
            new_folders,
            by: event.caller.name().to_owned(),
            call: event.call_id.clone(),
            time: now(),
            edit_tool,
            before,
        }));
    }
    journal.append(&lines)?;
    if saved_bytes >= PRUNE_AFTER_BYTES {
        checkpoints::prune(folders, &config.undo);
    }
    result
}

/// Knowing what the tool left is how undo later tells the agent's change from anyone else's.
pub fn after_tool(folders: &Folders, event: &Event) -> Result<()> {
    let Some(state) = session::peek(folders, &event.session) else {
        return Ok(());
    };
    let Some(mut journal) = Journal::open(folders, &state.project, &state.turn, false)? else {
        return Ok(());
    };
    let left = |path: String| Line::Left { after: Snapshot::of(Path::new(&path)).0, path };
    let lines: Vec<Line> = journal.touched_by(&event.call_id).into_iter().map(left).collect();
    if lines.is_empty() { Ok(()) } else { journal.append(&lines) }
}
