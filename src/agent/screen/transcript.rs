//! One agent's conversation. Only what is in view is ever laid out, so its length costs nothing.

use ratatui::text::Line;

use super::entry::{Call, Entry, Look};
use super::lines::Lines;
use crate::agent::events::Event;
use crate::agent::tools::DELEGATE;

const MOST_OPEN_CALLS: usize = 200;
const LIVE_BYTES: usize = 4000;

#[derive(Default)]
pub struct Transcript {
    entries: Vec<(Entry, Option<(Look, Lines)>)>,
    /// Where the entries of the request under way begin.
    streamed_from: usize,
    /// The entry and the line at the top of the view; `None` follows the end.
    top: Option<(usize, usize)>,
    /// Lines to move at the next draw, up if negative.
    pending_scroll: isize,
}

impl Transcript {
    pub fn push(&mut self, entry: Entry) {
        self.settle();
        self.entries.push((entry, None));
    }

    /// The reply at the end is whole.
    pub fn settle(&mut self) {
        if let Some((Entry::Reply { is_streaming: is_streaming @ true, .. }, laid_out)) =
            self.entries.last_mut()
        {
            *is_streaming = false;
            *laid_out = None;
        }
    }

    fn change_call(&mut self, id: &str, change: impl FnOnce(&mut Call)) {
        for (entry, laid_out) in self.entries.iter_mut().rev().take(MOST_OPEN_CALLS) {
            if let Entry::Call(call) = entry
                && call.id == id
            {
                *laid_out = None;
                return change(call);
            }
        }
    }

    fn finish_call(&mut self, id: &str, result: String, failed: bool) {
        let mut is_delegation = false;
        self.change_call(id, |call| {
            if call.failed.is_none() {
                call.output = result;
                call.failed = Some(failed);
                is_delegation = call.name == DELEGATE;
            }
        });
        // Its checks and other delegates may have pushed it out of view.
        let is_it = |entry: &Entry| matches!(entry, Entry::Call(call) if call.id == id);
        if is_delegation && let Some(at) = self.entries.iter().rposition(|(entry, _)| is_it(entry))
        {
            self.entries[at..].rotate_left(1);
        }
    }

    pub fn apply(&mut self, event: Event) {
        let streamed = self.entries.get_mut(self.streamed_from..).unwrap_or_default();
        match (event, streamed.last_mut()) {
            (Event::Text(more), Some((Entry::Reply { text, .. }, laid_out)))
            | (Event::Reasoning(more), Some((Entry::Reasoning(text), laid_out))) => {
                *text += &more;
                *laid_out = None;
            }
            (Event::Text(text), _) => self.push(Entry::Reply { text, is_streaming: true }),
            (Event::Reasoning(text), _) => self.push(Entry::Reasoning(text)),
            (Event::Prompt(text) | Event::Started { task: text, .. }, _) => {
                self.push(Entry::Prompt(text));
            }
            (Event::Requesting, _) => self.streamed_from = self.entries.len(),
            (Event::Retracted, _) => {
                let mut recent = self.entries.split_off(self.streamed_from.min(self.entries.len()));
                recent.retain(|(entry, _)| {
                    !matches!(entry, Entry::Reply { .. } | Entry::Reasoning(_))
                });
                self.entries.extend(recent);
            }
            (Event::Call { id, name, summary }, _) => {
                self.push(Entry::Call(Call { id, name, summary, ..Call::default() }));
            }
            (Event::Output { id, text }, _) => self.change_call(&id, |call| {
                call.output += &text;
                call.output.drain(
                    ..call.output.ceil_char_boundary(call.output.len().saturating_sub(LIVE_BYTES)),
                );
            }),
            (Event::Diff { id, diff }, _) => self.change_call(&id, |call| call.diff = diff),
            (Event::Done { id, result, failed }, _) => self.finish_call(&id, result, failed),
            (Event::Plan(steps), _) => {
                // The checklist takes the place of its call.
                self.entries.pop_if(|(entry, _)| matches!(entry, Entry::Call(call) if call.name == "plan" && call.failed.is_none()));
                self.push(Entry::Plan(steps));
            }
            (Event::Notice(text), _) => self.push(Entry::Notice(text)),
            (Event::Finished { failure: Some(text) }, _) => self.push(Entry::Failure(text)),
            (Event::Finished { .. } | Event::Billed { .. }, _) => self.settle(),
            (Event::Ask(_) | Event::Retrying(_), _) => {}
        }
    }

    pub fn scroll(&mut self, lines: isize) {
        self.pending_scroll += lines;
    }

    pub fn follow(&mut self) {
        self.top = None;
    }

    pub fn is_following(&self) -> bool {
        self.top.is_none()
    }

    fn lines_of(&mut self, at: usize, look: Look) -> &[Line<'static>] {
        let (entry, laid_out) = &mut self.entries[at];
        laid_out.take_if(|(was, _)| *was != look);
        &laid_out.get_or_insert_with(|| (look, entry.lines(look))).1
    }

    /// The place that is `lines` above another.
    fn above(
        &mut self,
        (mut at, mut line): (usize, usize),
        mut lines: usize,
        look: Look,
    ) -> (usize, usize) {
        while lines > line && at > 0 {
            lines -= line;
            at -= 1;
            line = self.lines_of(at, look).len();
        }
        (at, line.saturating_sub(lines))
    }

    pub fn view(&mut self, look: Look, height: usize) -> Lines {
        let last_page = self.above((self.entries.len(), 0), height, look);
        let scroll = std::mem::take(&mut self.pending_scroll);
        let start = self.top.unwrap_or(last_page).min(last_page);
        let (mut at, mut line) = self.above(start, scroll.min(0).unsigned_abs(), look);
        line += scroll.max(0).unsigned_abs();
        while at < self.entries.len() && line >= self.lines_of(at, look).len() {
            line -= self.lines_of(at, look).len();
            at += 1;
        }
        self.top = Some((at, line)).filter(|top| *top < last_page);
        let (first, mut skipped) = self.top.unwrap_or(last_page);
        let mut view = Vec::new();
        for at in first..self.entries.len() {
            let room = height - view.len();
            if room == 0 {
                break;
            }
            view.extend(
                self.lines_of(at, look)
                    .iter()
                    .skip(std::mem::take(&mut skipped))
                    .take(room)
                    .cloned(),
            );
        }
        view
    }
}
