//! Undo never leaves content in neither place. A file that may hold what is left of another, as a
//! renamed, copied or packed file does, goes only if that other comes back.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::blobs::Snapshot;
use super::steps::{Needs, Step};

/// The step that needs most among some, by its position.
type Worst = Option<(Needs, usize)>;

/// Raises what each step needs to what those that it depends on need. `steps` are in path order.
pub fn spread(steps: &mut [Step]) {
    loop {
        let losses = Losses::of(steps);
        let raises: Vec<_> = steps.iter().map(|step| losses.holding(step, steps)).collect();
        if raises.iter().all(Option::is_none) {
            return;
        }
        for (step, raise) in steps.iter_mut().zip(raises) {
            if let Some((needs, why)) = raise {
                step.raise(needs, &why);
            }
        }
    }
}

/// What has gone from where it was.
#[derive(Default)]
struct Losses {
    /// For each content, the surest step that brings it back.
    returns: BTreeMap<String, (Needs, usize)>,
    /// A single file of which there is no copy. Any command may have made another file from it.
    unsaved: Worst,
    /// Folders that were not saved, and files that were but stay away. Only nearby changes are suspected.
    bulk: Worst,
    /// Whatever each call removed.
    by_call: BTreeMap<String, Worst>,
}

impl Losses {
    fn of(steps: &[Step]) -> Self {
        let mut losses = Self::default();
        // Where these went is known, so no other file is suspected of holding them.
        let moved: BTreeSet<&String> =
            steps.iter().flat_map(|step| &step.origin.moved_from).collect();
        for (at, step) in steps.iter().enumerate() {
            let this = Some((step.needs, at));
            let origin = &step.origin;
            if let Some((blob, _)) = step.target.blob()
                && !step.is_idle()
            {
                let surest = losses.returns.entry(blob.to_owned()).or_insert((step.needs, at));
                *surest = (*surest).min((step.needs, at));
            }
            if !origin.was_removed
                || origin.is_typed
                || moved.contains(&step.path)
                || step.target.is_folder()
            {
                continue;
            }
            // What the user wrote into a file that the agent made and then removed is nowhere else.
            if !origin.is_bulk && (step.target.is_uncovered() || step.is_idle()) {
                losses.unsaved = losses.unsaved.max(this);
            } else if step.target.is_uncovered() {
                losses.bulk = losses.bulk.max(this);
            }
            for call in &origin.calls {
                let worst = losses.by_call.entry(call.clone()).or_default();
                *worst = (*worst).max(this);
            }
        }
        losses
    }

    /// The most that anything needs on which a step depends, and that in words.
    fn holding(&self, step: &Step, steps: &[Step]) -> Option<(Needs, String)> {
        let find = |path: &str| {
            steps
                .binary_search_by(|step| step.path.as_str().cmp(path))
                .ok()
                .map(|at| (steps[at].needs, at))
        };
        let origin = &step.origin;
        if step.is_idle() || step.needs == Needs::Impossible {
            return None;
        } else if origin.in_the_way.iter().any(|path| find(path).is_none()) {
            return Some((Needs::Impossible, "another file is in its way".to_owned()));
        }
        // A folder that was not saved has one step for all its files.
        let of_source =
            |path: &String| Path::new(path).ancestors().filter_map(Path::to_str).find_map(find);
        let sources = sources(step, steps);
        let in_the_way = origin.in_the_way.iter().filter_map(|path| find(path));
        let mut worst = sources.iter().filter_map(of_source).chain(in_the_way).max();
        if let Some((blob, 1..)) = step.present.blob()
            && !origin.is_typed
            && step.merged.is_none()
        {
            let mut suspected =
                origin.calls.iter().filter_map(|call| *self.by_call.get(call)?).max();
            let goes = step.target.blob().is_none();
            if goes || origin.has_unknown_part {
                suspected = suspected.max(self.unsaved);
            }
            if goes && origin.has_unknown_part {
                suspected = suspected.max(self.bulk);
            }
            if !goes {
                // Mere suspicion must not keep saved work from ever coming back.
                suspected = suspected.map(|(needs, at)| (needs.min(Needs::Force), at));
            }
            worst = worst.max(self.returns.get(blob).copied().or(suspected));
        }
        let (needs, at) = worst.filter(|(needs, _)| *needs > step.needs)?;
        let other = crate::sys::paths::file_name(&steps[at].path);
        let why = if steps[at].needs == Needs::Impossible {
            format!("it may hold what is left of {other}, which does not come back")
        } else {
            format!(
                "it depends on {other}: {}",
                steps[at].why.split(": ").last().unwrap_or_default()
            )
        };
        Some((needs, why))
    }
}

/// The paths that a step's file was moved from, at any remove.
fn sources(step: &Step, steps: &[Step]) -> BTreeSet<String> {
    let mut found = step.origin.moved_from.clone();
    let mut pending: Vec<String> = found.iter().cloned().collect();
    while let Some(path) = pending.pop() {
        let source = steps.binary_search_by(|step| step.path.cmp(&path)).ok().map(|at| &steps[at]);
        let further = source.into_iter().flat_map(|source| &source.origin.moved_from);
        pending.extend(further.filter(|path| found.insert((*path).clone())).cloned());
    }
    found.retain(|_| step.present != Snapshot::Absent);
    found
}
