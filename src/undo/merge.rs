//! Joins two sets of changes to one text.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

/// Past this the changes found are coarser, and so likelier to collide.
const PATIENCE: Duration = Duration::from_secs(2);

/// Some lines of the base, and what takes their place.
#[derive(PartialEq)]
struct Change<'t> {
    old: Range<usize>,
    new: Vec<&'t [u8]>,
}

fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|byte| *byte == b'\n').collect()
}

fn changes<'t>(base: &[&'t [u8]], text: &'t [u8]) -> Vec<Change<'t>> {
    let text = lines(text);
    let deadline = Some(Instant::now() + PATIENCE);
    let mut changes: Vec<Change> = Vec::new();
    // Counted here, since a step that the library has shifted may keep its earlier place.
    let mut old = 0..0;
    let mut new = 0..0;
    for step in similar::capture_diff_slices_deadline(Algorithm::Myers, base, &text, deadline) {
        old = old.end..old.end + step.old_range().len();
        new = new.end..new.end + step.new_range().len();
        if step.tag() != DiffTag::Equal {
            changes.push(Change { old: old.clone(), new: text[new.clone()].to_vec() });
        }
    }
    changes
}

/// `None` unless an unchanged line parts every change of one side from those of the other.
pub fn three_way(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    let base = lines(base);
    let mut all = changes(&base, ours);
    all.extend(changes(&base, theirs));
    all.sort_by_key(|change| change.old.start);
    all.dedup();
    if all.windows(2).any(|pair| pair[0].old.end >= pair[1].old.start) {
        return None;
    }
    let mut merged = Vec::new();
    let mut done = 0;
    for change in all {
        merged.extend(&base[done..change.old.start]);
        merged.extend(change.new);
        done = change.old.end;
    }
    merged.extend(&base[done..]);
    Some(merged.concat())
}
