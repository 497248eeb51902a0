//! One path's changes, in the order in which they happened, whichever turn's journal tells of them.
//!
//! A change is known to be a call's only on evidence: it lies between the call's start and its reported
//! end, and is what the call's own text would do, where that tells. Time alone is no evidence.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use super::blobs::{self, Snapshot};
use super::journal::{Checkpoint, Line, Sight, Touch};
use crate::host::Folders;
use crate::sys::clock;

/// A call, with the position of its turn.
pub type Call<'h> = (usize, &'h Touch);

pub struct Change<'h> {
    pub from: Snapshot,
    pub to: Snapshot,
    /// The calls that made it between them. Unless `is_known`, they only may have.
    pub calls: Vec<Call<'h>>,
    pub is_known: bool,
    /// In nanoseconds: the two sightings that it lies between.
    pub between: (u64, u64),
    /// The turn that made the later one.
    pub seen_in: usize,
}

struct Event<'h> {
    at: u64,
    turn: usize,
    line: &'h Line,
    /// On both the start and the end of a call whose end was reported.
    call: Option<&'h Touch>,
}

pub struct Timelines<'h> {
    folders: &'h Folders,
    checkpoints: &'h [Checkpoint],
    events: BTreeMap<&'h str, Vec<Event<'h>>>,
    /// The pairs of calls that followed one another in a reply.
    neighbours: BTreeSet<&'h [String]>,
}

#[derive(Default)]
pub struct Timeline<'h> {
    pub changes: Vec<Change<'h>>,
    /// In the end, what the path holds now.
    pub last: Snapshot,
    /// Contents that were worked out and never saved, by their fingerprints.
    pub derived: BTreeMap<String, Vec<u8>>,
    /// When `last` was seen, and in which turn.
    seen: (u64, usize),
    since: Option<u64>,
    /// Calls that named the path since then, with no word of their end: refused, or interrupted.
    suspects: Vec<Call<'h>>,
}

impl<'h> Timelines<'h> {
    pub fn new(folders: &'h Folders, checkpoints: &'h [Checkpoint]) -> Self {
        let mut all: BTreeMap<&str, Vec<Event>> = BTreeMap::new();
        let mut neighbours = BTreeSet::new();
        for (turn, checkpoint) in checkpoints.iter().enumerate() {
            let mut starts = BTreeMap::new();
            for (mut at, line) in checkpoint.timed() {
                if let Line::Replied { calls } = line {
                    neighbours.extend(calls.windows(2));
                }
                let Some(path) = line.path() else { continue };
                let events = all.entry(path).or_default();
                let mut call = None;
                if let Line::Touch(touch) = line {
                    // An end that names no call is the latest one's.
                    starts.insert((path, None), (events.len(), &**touch));
                    starts.insert((path, Some(&touch.call)), (events.len(), &**touch));
                } else if let Line::Left(sight) = line
                    && let Some((start, touch)) = starts.remove(&(path, sight.of.as_ref()))
                {
                    call = Some(touch);
                    events[start].call = call;
                    at = at.max(events[start].at);
                }
                events.push(Event { at, turn, line, call });
            }
        }
        all.values_mut().for_each(|events| events.sort_by_key(|event| event.at));
        Self { folders, checkpoints, events: all, neighbours }
    }

    /// Replaying an edit means reading its file, so that is done only from the turn `examined` on.
    pub fn of(&self, path: &str, examined: usize) -> Timeline<'h> {
        let mut timeline = Timeline::default();
        let mut running = 0_usize;
        let mut finished: Vec<Call> = Vec::new();
        let mut just_finished = None;
        for event in self.events.get(path).into_iter().flatten() {
            timeline.seen = (event.at, event.turn);
            let previous = just_finished.take();
            match (event.line, event.call) {
                (Line::Touch(touch), call) => {
                    if running == 0 {
                        timeline.see(&touch.before, false);
                    }
                    match call {
                        Some(_) => running += 1,
                        None => timeline.suspects.push((event.turn, touch)),
                    }
                }
                (Line::Left(sight), Some(touch)) => {
                    finished.push((event.turn, touch));
                    running = running.saturating_sub(1);
                    if running == 0 {
                        just_finished = (finished.len() == 1).then_some(touch);
                        let folders = (event.turn >= examined).then_some(self.folders);
                        timeline.explain(take(&mut finished), &sight.after, folders);
                    }
                    // An undo writes its journal first, and may not have got as far as this file.
                    if self.checkpoints[event.turn].is_stopped_undo() {
                        timeline.suspects.push((event.turn, touch));
                    }
                }
                // While calls overlap, nobody can say what a sighting has caught.
                _ if running > 0 => {}
                (Line::Settled(sight), _) if self.follows_at_once(sight, previous) => {
                    timeline.see_formatted(sight);
                }
                (Line::Began { before, .. }, _) => timeline.see(before, false),
                (Line::Ended(sight), _) => timeline.see(&sight.after, true),
                (Line::Settled(sight) | Line::Left(sight), _) => timeline.see(&sight.after, false),
                _ => {}
            }
        }
        timeline.seen.0 = clock::instant();
        timeline.see(&Snapshot::in_place(path).0, false);
        timeline
    }

    /// Whether only the user's hooks have run between a call's end and a sighting.
    fn follows_at_once(&self, sight: &Sight, call: Option<&Touch>) -> bool {
        let Some(call) = call.filter(|call| sight.of.as_ref() == Some(&call.call)) else {
            return false;
        };
        let is_neighbour =
            |next: &String| self.neighbours.contains(&[call.call.clone(), next.clone()][..]);
        sight.next.as_ref().is_none_or(is_neighbour)
    }
}

impl<'h> Timeline<'h> {
    pub fn contents(&self, folders: &Folders, snapshot: &Snapshot) -> Option<Vec<u8>> {
        self.derived
            .get(snapshot.blob()?.0)
            .cloned()
            .or_else(|| blobs::load(folders, snapshot).ok())
    }

    /// Contents that were not saved cannot be compared, so with `is_news` they count as changed.
    fn reach(&mut self, now: &Snapshot, calls: Vec<Call<'h>>, is_known: bool, is_news: bool) {
        let from = std::mem::replace(&mut self.last, now.clone());
        let (at, seen_in) = self.seen;
        if let Some(since) = self.since.replace(at)
            && (from != *now || (is_news && now.is_uncovered()))
        {
            let between = (since, at);
            self.changes.push(Change { from, to: now.clone(), calls, is_known, between, seen_in });
        }
    }

    fn see(&mut self, now: &Snapshot, is_news: bool) {
        let suspects = take(&mut self.suspects);
        let is_known = matches!(suspects[..], [(_, touch)]
            if touch.is_undos() && (touch.before == *now || *now == Snapshot::Absent));
        let is_news = is_news || !suspects.is_empty();
        self.reach(now, suspects, is_known, is_news);
    }

    /// What a formatter made of a call's text is that call's too.
    fn see_formatted(&mut self, sight: &Sight) {
        let is_its_own = |change: &&mut Change| {
            change.is_known
                && change.calls.iter().all(|(_, one)| sight.of.as_ref() == Some(&one.call))
        };
        if let Some(change) = self.changes.last_mut().filter(is_its_own)
            && change.to.blob().and(sight.after.blob()).is_some()
        {
            change.to = sight.after.clone();
            self.last = sight.after.clone();
        }
        self.see(&sight.after, false);
    }

    /// Shares out what one call, or several that overlapped, left. With `folders`, each edit that fits
    /// is a change of its own. What then remains is the other calls', or else nobody's.
    fn explain(&mut self, calls: Vec<Call<'h>>, after: &Snapshot, folders: Option<&Folders>) {
        let mut others = Vec::new();
        let is_changed = self.last != *after;
        for call in calls {
            let edited = || {
                let bytes = self.contents(folders?, &self.last)?;
                let exact = call.1.edited(bytes.clone(), false)?;
                let fits = self.last.holding(&exact).has_contents_of(after);
                if fits { Some(exact) } else { call.1.edited(bytes, true) }
            };
            let is_due = is_changed && !call.1.edits.is_empty();
            let Some(bytes) = is_due.then(edited).flatten() else {
                others.push(call);
                continue;
            };
            let mut next = self.last.holding(&bytes);
            if next.has_contents_of(after) {
                next = after.clone();
            } else if let Some((blob, _)) = next.blob() {
                self.derived.insert(blob.to_owned(), bytes);
            }
            self.reach(&next, vec![call], true, false);
        }
        let is_known = !others.is_empty() && others.iter().all(|(_, one)| one.accounts_for(after));
        self.reach(after, others, is_known, true);
    }
}

/// When some turns were open, in nanoseconds: each start, in order, with the latest end so far.
#[derive(Default)]
pub struct Spans(Vec<(u64, u64)>);

impl Spans {
    /// A turn that went on after a stop was open more than once. An undo never was.
    pub fn of(checkpoints: &[Checkpoint], turns: &[usize]) -> Self {
        let mut spans: Vec<(u64, u64)> = Vec::new();
        for turn in
            turns.iter().map(|at| &checkpoints[*at]).filter(|one| one.header.session.is_some())
        {
            let mut is_closed = false;
            for (position, (at, line)) in turn.timed().enumerate() {
                match spans.last_mut() {
                    Some(span) if position > 0 && !(is_closed && line.opening().is_some()) => {
                        *span = (at.min(span.0), at.max(span.1));
                    }
                    _ => spans.push((at, at)),
                }
                is_closed = matches!(line, Line::Closed { .. });
            }
        }
        spans.sort_unstable();
        for at in 1..spans.len() {
            spans[at].1 = spans[at].1.max(spans[at - 1].1);
        }
        Self(spans)
    }

    pub fn cover(&self, change: &Change) -> bool {
        let (since, until) = change.between;
        let begun = &self.0[..self.0.partition_point(|(start, _)| *start <= since)];
        begun.last().is_some_and(|(_, end)| until <= *end)
    }
}
