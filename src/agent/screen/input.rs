//! The message being typed, and the earlier ones.

use std::time::Instant;

use ratatui::Frame;
use ratatui::crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::Rect;
use ratatui::widgets::{Block, Borders, Padding};
use ratatui_textarea::{CursorMove, TextArea, WrapMode};
use unicode_segmentation::UnicodeSegmentation;

use super::lines::{self, ACCENT, DIM, PLAIN};
use crate::ui::text::printable_lines;

const MOST_LINES: usize = 8;

pub struct Input {
    area: TextArea<'static>,
    history: Vec<String>,
    /// Other sessions' messages, which are read only when somebody steps back to them.
    older: Option<Box<dyn FnOnce() -> Vec<String>>>,
    /// Which earlier message is shown, and the draft that it has replaced.
    browsing: Option<(usize, String)>,
    /// When the draft's first character came.
    pub began: Instant,
}

impl Input {
    pub fn new(older: impl FnOnce() -> Vec<String> + 'static) -> Self {
        let mut area = TextArea::default();
        area.set_wrap_mode(WrapMode::WordOrGlyph);
        area.set_cursor_line_style(PLAIN);
        area.set_cursor_style(PLAIN);
        Self {
            area,
            history: Vec::new(),
            older: Some(Box::new(older)),
            browsing: None,
            began: Instant::now(),
        }
    }

    pub fn text(&self) -> String {
        self.area.lines().join("\n")
    }

    pub fn is_empty(&self) -> bool {
        self.area.is_empty()
    }

    pub fn set(&mut self, text: &str) {
        self.area.clear();
        self.insert(text);
    }

    pub fn insert(&mut self, text: &str) {
        if self.is_empty() {
            self.began = Instant::now();
        }
        self.area.insert_str(printable_lines(&text.replace("\r\n", "\n").replace('\r', "\n")));
    }

    pub fn remember(&mut self, text: &str) {
        self.browsing = None;
        if self.history.last().is_none_or(|last| last != text) {
            self.history.push(text.to_owned());
        }
    }

    fn around_cursor(&self) -> (&str, &str) {
        let cursor = self.area.cursor();
        let line = &self.area.lines()[cursor.0];
        line.split_at(line.char_indices().nth(cursor.1).map_or(line.len(), |(at, _)| at))
    }

    pub fn word(&self) -> &str {
        self.around_cursor().0.rsplit(' ').next().unwrap_or_default()
    }

    /// Replaces the last so many characters before the cursor.
    pub fn replace(&mut self, characters: usize, text: &str) {
        (0..characters).for_each(|_| _ = self.area.delete_char());
        self.insert(text);
    }

    pub fn press(&mut self, key: KeyEvent) {
        if self.is_empty() {
            self.began = Instant::now();
        }
        // An emoji can be several characters, and is still one step.
        let (before, after) = self.around_cursor();
        let passed = match key.code {
            KeyCode::Backspace | KeyCode::Left if key.modifiers.is_empty() => {
                before.graphemes(true).next_back()
            }
            KeyCode::Delete | KeyCode::Right if key.modifiers.is_empty() => {
                after.graphemes(true).next()
            }
            _ => None,
        };
        (0..passed.map_or(1, |cluster| cluster.chars().count()))
            .for_each(|_| _ = self.area.input(key));
    }

    pub fn delete_to_start(&mut self) {
        self.area.delete_line_by_head();
    }

    /// Moves a line, or past the first or last line, through the history.
    pub fn step(&mut self, is_up: bool) {
        let row = self.area.screen_cursor().row;
        self.area.move_cursor(if is_up { CursorMove::Up } else { CursorMove::Down });
        if self.area.screen_cursor().row != row {
            return;
        }
        if is_up && let Some(older) = self.older.take() {
            self.history.splice(..0, older());
            self.history.dedup();
        }
        let (at, draft) = self.browsing.take().unwrap_or_else(|| (self.history.len(), self.text()));
        let at = if is_up { at.saturating_sub(1) } else { at + 1 };
        self.set(&self.history.get(at).unwrap_or(&draft).clone());
        self.browsing = (at < self.history.len()).then_some((at, draft));
    }

    pub fn height(&self, width: usize) -> usize {
        let rows = self.area.lines().iter().take(MOST_LINES).map(|line| {
            let start = crate::ui::text::shorten(line, width.max(1) * MOST_LINES);
            lines::paragraph("  ", &(start + "_"), PLAIN, width).len()
        });
        rows.sum::<usize>().min(MOST_LINES) + 2
    }

    pub fn draw(&mut self, frame: &mut Frame, place: Rect, placeholder: &str) {
        let block = Block::new()
            .borders(Borders::TOP | Borders::BOTTOM)
            .border_style(DIM)
            .padding(Padding::left(2));
        let inner = block.inner(place);
        self.area.set_styled_placeholder(lines::span(placeholder, DIM));
        frame.render_widget(block, place);
        frame.render_widget(
            lines::span(">", ACCENT),
            Rect { x: place.x, width: 1, ..inner }.intersection(place),
        );
        if inner.is_empty() {
            return;
        }
        frame.render_widget(&self.area, inner);
        // An input method composes Korean at the terminal's own cursor.
        let cursor = self.area.screen_cursor();
        let (top, _) = self.area.scroll_offset();
        let [column, row] =
            [cursor.col, cursor.row].map(|number| u16::try_from(number).unwrap_or(u16::MAX));
        frame.set_cursor_position((
            inner.x + column.min(inner.width - 1),
            inner.y + row.saturating_sub(top).min(inner.height - 1),
        ));
    }
}
