//! A question from an agent. No single key answers it, and nothing that was typed before it was seen.

use std::time::{Duration, Instant};

use ratatui::text::Line;

use super::lines::{self, ACCENT, DIM, Lines, PLAIN, paragraph};
use super::menu::Menu;
use crate::agent::approved::Approval as Standing;
use crate::agent::events::Question;

/// Nobody reads a question faster, so a key within this time was meant for something else.
const READING_TIME: Duration = Duration::from_millis(400);
/// A draft no longer than this is a try at an answer, and not worth a request.
const LONGEST_SLIP: usize = 3;

pub struct Approval {
    pub question: Question,
    shown: Instant,
    rows: Vec<Row>,
    /// `None` until the user goes to the answers.
    pub chosen: Option<usize>,
    was_misanswered: bool,
    scrolled: usize,
    laid_out: Option<(usize, Lines)>,
}

#[derive(Clone)]
pub enum Choice {
    Once,
    Always(Standing),
    No,
}

struct Row {
    /// The letter that is shown, then what its key gives on Korean, Russian and Japanese keyboards.
    spellings: &'static str,
    label: String,
    choice: Choice,
}

fn rows_for(question: &Question) -> Vec<Row> {
    let row = |spellings, label: &str, choice| Row { spellings, label: label.to_owned(), choice };
    let kind = &question.subject.kind;
    let mut rows = vec![
        row("y yes ㅛ ㅛㄷㄴ н ｙ", "Yes, once", Choice::Once),
        row(
            "a ㅁ ф ａ あ",
            &format!("Yes, for this session: {kind}"),
            Choice::Always(Standing::Kind(kind.clone())),
        ),
    ];
    if let Some(prefix) = &question.prefix {
        rows.push(row(
            "s ㄴ ы ｓ",
            &format!("Yes, for this session: any `{prefix} …`"),
            Choice::Always(Standing::SessionPrefix(prefix.clone())),
        ));
        rows.push(row(
            "p ㅔ з ｐ",
            &format!("Yes, from now on in this project: any `{prefix} …`"),
            Choice::Always(Standing::ProjectPrefix(prefix.clone())),
        ));
    }
    rows.push(row("n no ㅜ ㅜㅐ т ｎ", "No, and say why", Choice::No));
    rows
}

impl Approval {
    pub fn new(question: Question) -> Self {
        Self {
            rows: rows_for(&question),
            question,
            shown: Instant::now(),
            chosen: None,
            was_misanswered: false,
            scrolled: 0,
            laid_out: None,
        }
    }

    /// From now on it is the one on the screen.
    pub fn show(&mut self) {
        self.shown = Instant::now();
    }

    pub fn step(&mut self, rows: isize) {
        let next = self.chosen.map_or(0, |chosen| chosen.saturating_add_signed(rows));
        if self.shown.elapsed() > READING_TIME {
            self.chosen = Some(next.min(self.rows.len() - 1));
        }
    }

    /// What Enter means, given the draft and when it was begun.
    pub fn answer(&self, draft: &str, began: Instant) -> Option<Choice> {
        if let Some(chosen) = self.chosen {
            return Some(self.rows[chosen].choice.clone());
        }
        if began <= self.shown + READING_TIME {
            return None;
        }
        let typed = draft.trim().to_lowercase();
        let row = self.rows.iter().find(|row| row.spellings.split(' ').any(|one| one == typed))?;
        Some(row.choice.clone())
    }

    /// Whether a draft that is no answer was meant as one, in which case the user is told.
    pub fn rejects(&mut self, draft: &str, began: Instant) -> bool {
        let length = draft.trim().chars().count();
        self.was_misanswered = began > self.shown && (1..=LONGEST_SLIP).contains(&length);
        self.was_misanswered
    }

    pub fn hint(&self) -> &'static str {
        if self.was_misanswered {
            "That was not taken. Type an answer's letter, then Enter"
        } else {
            "An answer's letter, then Enter; or choose with ↓"
        }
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
        let rows = self.rows.iter().map(|row| format!("{:.1}  {}", row.spellings, row.label));
        let mut menu = Menu::of(rows.collect());
        menu.chosen = self.chosen.unwrap_or(0);
        let answers = if self.chosen.is_some() {
            menu.lines(width, self.rows.len())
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
