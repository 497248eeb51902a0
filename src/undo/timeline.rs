//! One path's changes, in the order in which they happened, whichever turn's journal tells of them.

use std::collections::BTreeMap;
use std::path::Path;

use super::blobs::Snapshot;
use super::journal::{Checkpoint, Line, Touch};
use crate::sys::clock::{self, SECOND};
use crate::sys::files;

/// With no word of what a call left, a change this soon after it is taken to be the call's.
const UNCONFIRMED_SECONDS: u64 = 600;
/// A format-on-edit hook has written the file this soon after the call.
const FORMATTER_SECONDS: u64 = 20;

/// A call, with the position of its turn.
pub type Call<'h> = (usize, &'h Touch);

pub struct Change<'h> {
    pub from: Snapshot,
    pub to: Snapshot,
    /// The call that named the path and made this change.
    pub by: Option<Call<'h>>,
    /// One that named it and was never reported as done: refused, or interrupted half-way.
    pub suspect: Option<Call<'h>>,
    /// In nanoseconds: the two sightings that it lies between.
    pub between: (u64, u64),
}

#[derive(Clone, Copy)]
struct Event<'h> {
    at: u64,
    turn: usize,
    line: &'h Line,
}

pub struct Timelines<'h> {
    checkpoints: &'h [Checkpoint],
    events: BTreeMap<&'h str, Vec<Event<'h>>>,
    calls_get_confirmed: bool,
    /// Whether the client says when the user's hooks have run after a call.
    calls_get_settled: bool,
}

pub fn path_of(line: &Line) -> Option<&str> {
    match line {
        Line::Touch(touch) => Some(&touch.path),
        Line::Left { path, .. } | Line::Began { path, .. } => Some(path),
        Line::Settled(sight) | Line::Ended(sight) => Some(&sight.path),
        _ => None,
    }
}

/// From the turn's first note to its last, in nanoseconds. A turn that went on after a stop has several.
pub fn spans(checkpoint: &Checkpoint) -> Vec<(u64, u64)> {
    let (mut spans, mut is_closed): (Vec<(u64, u64)>, _) = (Vec::new(), true);
    for (at, line) in timed(checkpoint) {
        match (spans.last_mut(), line) {
            (Some(_), Line::Opened { .. } | Line::Blind { .. }) if is_closed => {
                spans.push((at, at));
            }
            (Some((start, end)), _) => (*start, *end) = (at.min(*start), at.max(*end)),
            (None, _) => spans.push((at, at)),
        }
        is_closed = matches!(line, Line::Closed { .. });
    }
    spans
}

fn timed(checkpoint: &Checkpoint) -> impl Iterator<Item = (u64, &Line)> {
    checkpoint.lines.iter().scan(checkpoint.header.time * SECOND, |last, line| {
        *last = match line {
            Line::Touch(touch) if touch.at == 0 => touch.time * SECOND,
            Line::Left { at: 0, .. } | Line::Turn(_) => *last,
            Line::Touch(Touch { at, .. })
            | Line::Left { at, .. }
            | Line::Began { at, .. }
            | Line::Opened { at }
            | Line::Closed { at }
            | Line::Blind { at } => *at,
            Line::Settled(sight) | Line::Ended(sight) => sight.at,
        };
        Some((*last, line))
    })
}

impl<'h> Timelines<'h> {
    pub fn new(checkpoints: &'h [Checkpoint], calls_get_settled: bool) -> Self {
        let mut events: BTreeMap<&str, Vec<Event>> = BTreeMap::new();
        for (turn, checkpoint) in checkpoints.iter().enumerate() {
            for (at, line) in timed(checkpoint) {
                path_of(line).into_iter().for_each(|path| {
                    events.entry(path).or_default().push(Event { at, turn, line });
                });
            }
        }
        events.values_mut().for_each(|events| events.sort_by_key(|event| event.at));
        let mut of_agents = checkpoints
            .iter()
            .filter(|one| one.header.session.is_some())
            .flat_map(|one| &one.lines);
        let calls_get_confirmed = of_agents.any(|line| matches!(line, Line::Left { .. }));
        Self { checkpoints, events, calls_get_confirmed, calls_get_settled }
    }

    fn is_undo(&self, turn: usize) -> bool {
        self.checkpoints[turn].header.session.is_none()
    }

    /// The changes up to this moment, and what the path holds now.
    pub fn of(&self, path: &str) -> (Vec<Change<'h>>, Snapshot) {
        let events = self.events.get(path).map_or(&[][..], Vec::as_slice);
        let mut walk =
            Walk { timelines: self, changes: Vec::new(), last: None, after: After::Nothing };
        for (position, Event { at, turn, line }) in events.iter().enumerate() {
            let mut own_later = events[position + 1..]
                .iter()
                .filter(|later| later.turn == *turn)
                .map(|later| later.line);
            match line {
                Line::Touch(touch) => {
                    // Two calls of one reply have the user's hooks between them, and no word of that.
                    let is_same_reply =
                        own_later.clone().any(|later| matches!(later, Line::Settled(_)));
                    walk.see(
                        &touch.before,
                        *at,
                        touch.modified,
                        is_same_reply || !self.calls_get_settled,
                    );
                    let next =
                        own_later.find(|later| matches!(later, Line::Left { .. } | Line::Touch(_)));
                    walk.after =
                        After::Touch((*turn, touch), matches!(next, Some(Line::Left { .. })));
                }
                Line::Left { after, .. } => {
                    walk.finish_call(*turn, &events[..position], after, *at);
                }
                Line::Began { before, .. } => walk.see(before, *at, Some(at / SECOND), true),
                Line::Settled(sight) | Line::Ended(sight) => {
                    walk.see_changed(
                        &sight.after,
                        *at,
                        sight.modified,
                        matches!(line, Line::Ended(_)),
                    );
                    if matches!(walk.after, After::Left((own, _), _) if own == *turn) {
                        walk.after = After::Nothing;
                    }
                }
                _ => {}
            }
        }
        let present = Snapshot::in_place(path).0;
        walk.see(&present, clock::instant(), files::modified(Path::new(path)), false);
        (walk.changes, present)
    }
}

/// What last happened to the path.
#[derive(Clone, Copy)]
enum After<'h> {
    Nothing,
    /// With whether the call's end is reported later.
    Touch(Call<'h>, bool),
    Left(Call<'h>, u64),
}

struct Walk<'t, 'h> {
    timelines: &'t Timelines<'h>,
    changes: Vec<Change<'h>>,
    last: Option<(Snapshot, u64)>,
    after: After<'h>,
}

impl<'h> Walk<'_, 'h> {
    fn finish_call(&mut self, turn: usize, earlier: &[Event<'h>], after: &Snapshot, at: u64) {
        let own = |event: &Event<'h>| {
            if let (Line::Touch(touch), true) = (event.line, event.turn == turn) {
                Some((turn, touch))
            } else {
                None
            }
        };
        let Some(call) = earlier.iter().rev().find_map(own) else { return };
        self.after = After::Touch(call, true);
        self.see_changed(after, at, None, true);
        self.after = After::Left(call, at);
    }

    /// Contents that were not saved cannot be compared, so with `is_news` they count as changed.
    fn see_changed(&mut self, now: &Snapshot, at: u64, modified: Option<u64>, is_news: bool) {
        if is_news && now.is_uncovered() && self.last.as_ref().is_some_and(|(last, _)| last == now)
        {
            self.record(now, at, modified, true);
        } else {
            self.see(now, at, modified, true);
        }
    }

    fn see(&mut self, now: &Snapshot, at: u64, modified: Option<u64>, may_be_formatted: bool) {
        let is_unreported =
            matches!(self.after, After::Touch((_, touch), false) if touch.before.is_uncovered());
        if is_unreported || self.last.as_ref().is_none_or(|(last, _)| last != now) {
            self.record(now, at, modified, may_be_formatted);
        } else if let Some((_, seen)) = &mut self.last {
            *seen = at;
            // The undo is seen to have got this far.
            if matches!(self.after, After::Left((turn, _), _) if self.timelines.is_undo(turn)) {
                self.after = After::Nothing;
            }
        }
    }

    fn record(&mut self, now: &Snapshot, at: u64, modified: Option<u64>, may_be_formatted: bool) {
        let Some((from, since)) = self.last.replace((now.clone(), at)) else { return };
        let within = |start: u64, seconds: u64| modified.is_none_or(|time| time <= start + seconds);
        let (by, suspect) = match self.after {
            After::Touch(call, true) => (Some(call), None),
            After::Touch(call @ (_, touch), false) => {
                let cannot_be_confirmed = touch.background || !self.timelines.calls_get_confirmed;
                (
                    Some(call)
                        .filter(|_| cannot_be_confirmed && within(touch.time, UNCONFIRMED_SECONDS)),
                    Some(call),
                )
            }
            // An undo writes its journal first, and may not have got as far as this file.
            After::Left(call @ (turn, touch), _) if self.timelines.is_undo(turn) => {
                let last = self.timelines.checkpoints[turn].lines.last();
                let is_cut_short = !matches!(last, Some(Line::Closed { .. }));
                (Some(call).filter(|_| is_cut_short && touch.before == *now), None)
            }
            After::Left(call, left) => {
                let is_formatted = may_be_formatted
                    && now.blob().is_some()
                    && from.blob().is_some()
                    && within(left / SECOND, FORMATTER_SECONDS);
                (Some(call).filter(|_| is_formatted), None)
            }
            After::Nothing => (None, None),
        };
        if by.is_none() {
            self.after = After::Nothing;
        }
        self.changes.push(Change { from, to: now.clone(), by, suspect, between: (since, at) });
    }
}
