//! A question from an agent. No single key answers it, and nothing that was typed before it was seen.

use std::time::{Duration, Instant};

use ratatui::text::Line;

use super::lines::{self, ACCENT, DIM, Lines, PLAIN, paragraph};
use super::menu::Menu;
use crate::agent::events::Question;

/// Nobody reads a question faster, so a key within this time was meant for something else.
const READING_TIME: Duration = Duration::from_millis(400);

pub struct Approval {
    pub question: Question,
    shown: Instant,
    /// `None` until the user goes to the answers.
    pub choice: Option<Choice>,
    scrolled: usize,
    laid_out: Option<(usize, Lines)>,
}

#[derive(Clone, Copy)]
pub enum Choice {
    Once,
    ForSession,
    No,
}

const CHOICES: [Choice; 3] = [Choice::Once, Choice::ForSession, Choice::No];

impl Approval {
    pub fn new(question: Question) -> Self {
        Self { question, shown: Instant::now(), choice: None, scrolled: 0, laid_out: None }
    }

    /// From now on it is the one on the screen.
    pub fn show(&mut self) {
        self.shown = Instant::now();
    }

    pub fn step(&mut self, rows: isize) {
        let next =
            self.choice.map_or(0, |choice| (choice as usize).saturating_add_signed(rows).min(2));
        if self.shown.elapsed() > READING_TIME {
            self.choice = Some(CHOICES[next]);
        }
    }

    /// What Enter means, given the draft and when it was begun.
    pub fn answer(&self, draft: &str, began: Instant) -> Option<Choice> {
        let typed = match draft.trim().to_lowercase().as_str() {
            "y" | "yes" => Some(Choice::Once),
            "a" => Some(Choice::ForSession),
            "n" | "no" => Some(Choice::No),
            _ => None,
        };
        self.choice.or(typed.filter(|_| began > self.shown + READING_TIME))
    }

    pub fn scroll(&mut self, lines: isize) {
        self.scrolled = self.scrolled.saturating_add_signed(lines);
    }

    pub fn lines(&mut self, width: usize, height: usize) -> Lines {
        let Question { who, why, subject, .. } = &self.question;
        self.laid_out.take_if(|(was, _)| *was != width);
        let (_, body) = self.laid_out.get_or_insert_with(|| {
            (
                width,
                if subject.is_diff {
                    lines::diff("  ", &subject.text, width)
                } else {
                    paragraph("  ", &subject.text, PLAIN, width)
                },
            )
        });
        let head = [
            paragraph("? ", &format!("{who} asks"), ACCENT.bold(), width),
            paragraph("  ", why, DIM, width),
        ]
        .concat();
        let rows = [
            "y  Yes, once".to_owned(),
            format!("a  Yes, for this session: {}", subject.kind),
            "n  No, and say why".to_owned(),
        ];
        let mut menu = Menu::of(rows.into());
        menu.chosen = self.choice.map_or(0, |choice| choice as usize);
        let answers = if self.choice.is_some() {
            menu.lines(width, 3)
        } else {
            menu.rows
                .iter()
                .map(|row| lines::clipped(&format!("  {row}"), PLAIN, width).into())
                .collect()
        };
        let room = height.saturating_sub(head.len() + answers.len() + 1).max(1);
        self.scrolled = self.scrolled.min(body.len().saturating_sub(room));
        let shown: Lines = body.iter().skip(self.scrolled).take(room).cloned().collect();
        let position = if body.len() > room {
            format!(
                "  lines {} to {} of {}; PgUp and PgDn scroll",
                self.scrolled + 1,
                self.scrolled + room,
                body.len()
            )
        } else {
            String::new()
        };
        [head, shown, vec![Line::styled(position, ACCENT)], answers].concat()
    }
}
