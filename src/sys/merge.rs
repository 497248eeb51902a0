//! Combines two sets of changes to a text, line by line.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

/// Past this the comparison is coarser, which at worst makes a conflict.
const PATIENCE: Duration = Duration::from_millis(200);

type Lines<'t> = [&'t [u8]];

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Hunk<'t> {
    start: usize,
    end: usize,
    new: &'t Lines<'t>,
}

/// `None` if both sides changed the same lines, or the file is not text.
pub fn merge(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    let [base, ours, theirs] = [base, ours, theirs]
        .map(|text| text.split_inclusive(|byte| *byte == b'\n').collect::<Vec<_>>());
    let mut all = hunks(&base, &ours);
    all.extend(hunks(&base, &theirs));
    all.sort();
    all.dedup();
    if all.windows(2).any(|pair| pair[1].start < pair[0].end || pair[1].end == pair[0].start) {
        return None;
    }
    let mut merged = Vec::new();
    let mut done = 0;
    for hunk in all {
        merged.extend(base[done..hunk.start].iter().chain(hunk.new).copied().flatten());
        done = hunk.end;
    }
    merged.extend(base[done..].concat());
    (!merged.contains(&0)).then_some(merged)
}

fn hunks<'t>(old: &'t Lines, new: &'t Lines) -> Vec<Hunk<'t>> {
    // Lines that only one side has cannot match, and comparing them is what takes quadratic time.
    let shared = |lines: &'t Lines, other: &Lines| -> (Vec<usize>, Vec<&'t [u8]>) {
        let other: HashSet<&[u8]> = other.iter().copied().collect();
        lines.iter().copied().enumerate().filter(|(_, line)| other.contains(line)).unzip()
    };
    let (old_numbers, old_shared) = shared(old, new);
    let (new_numbers, new_shared) = shared(new, old);
    let deadline = Some(Instant::now() + PATIENCE);
    let steps = capture_diff_slices_deadline(Algorithm::Myers, &old_shared, &new_shared, deadline);
    // Counted here, since a step that the library has shifted may keep its earlier place.
    let mut old_numbers = old_numbers.into_iter();
    let mut new_numbers = new_numbers.into_iter();
    let mut matches = Vec::new();
    for step in steps {
        let olds: Vec<usize> = old_numbers.by_ref().take(step.old_range().len()).collect();
        let news: Vec<usize> = new_numbers.by_ref().take(step.new_range().len()).collect();
        if step.tag() == DiffTag::Equal {
            matches.extend(olds.into_iter().zip(news));
        }
    }
    let mut hunks = Vec::new();
    let mut start = 0;
    let mut new_start = 0;
    for (end, new_end) in matches.into_iter().chain([(old.len(), new.len())]) {
        if start < end || new_start < new_end {
            hunks.push(Hunk { start, end, new: &new[new_start..new_end] });
        }
        start = end + 1;
        new_start = new_end + 1;
    }
    hunks
}
