//! A choice from a list that typing narrows, or a line of text to enter.

use anyhow::{Context, Result};
use ratatui::text::Line;

use super::event::{AppEvent, AppEvents};
use super::lines::{ACCENT, BOLD, DIM, Lines, PLAIN, clipped, paragraph};
use super::menu::{Menu, aligned};
use crate::agent::crew::Crew;
use crate::ui::screen::keep_end;

/// Gets the position of the chosen row, if there is one, and what was typed.
type Reaction = Box<dyn FnOnce(&Crew, Option<usize>, String) -> Result<AppEvents> + Send>;

pub struct Dialog {
    title: String,
    pub body: String,
    pub is_secret: bool,
    heading: Option<String>,
    rows: Vec<String>,
    /// The positions of the rows that have what is typed.
    matching: Vec<usize>,
    pub menu: Menu,
    typed: String,
    scrolled: usize,
    react: Reaction,
}

impl Dialog {
    pub fn new(
        title: &str,
        headings: &[&str],
        rows: Vec<Vec<String>>,
        react: impl FnOnce(&Crew, Option<usize>, String) -> Result<AppEvents> + Send + 'static,
    ) -> Self {
        let mut rows = aligned(headings, rows);
        Self {
            title: title.to_owned(),
            body: String::new(),
            is_secret: false,
            heading: (!headings.is_empty()).then(|| rows.remove(0)),
            matching: (0..rows.len()).collect(),
            menu: Menu::of(rows.clone()),
            rows,
            typed: String::new(),
            scrolled: 0,
            react: Box::new(react),
        }
    }

    /// One of the rows must be chosen.
    pub fn list(
        title: &str,
        headings: &[&str],
        rows: Vec<Vec<String>>,
        react: impl FnOnce(&Crew, usize) -> Result<AppEvents> + Send + 'static,
    ) -> Self {
        Self::new(title, headings, rows, |crew, row, typed| {
            react(crew, row.with_context(|| format!("nothing in the list is like `{typed}`"))?)
        })
    }

    /// A tab parts a row's columns.
    pub fn choice(
        title: &str,
        rows: &[impl AsRef<str>],
        react: impl FnOnce(&Crew, usize) -> Result<AppEvents> + Send + 'static,
    ) -> Self {
        let rows = rows.iter().map(|row| row.as_ref().split('\t').map(str::to_owned).collect());
        Self::list(title, &[], rows.collect(), react)
    }

    pub fn text(title: &str, react: impl FnOnce(String) -> AppEvent + Send + 'static) -> Self {
        Self::new(title, &[], Vec::new(), |_, _, typed| Ok(vec![react(typed)]))
    }

    pub fn with_body(self, body: String) -> Self {
        Self { body, ..self }
    }

    pub fn edit(&mut self, change: impl FnOnce(&mut String)) {
        change(&mut self.typed);
        let typed = self.typed.to_lowercase();
        let has_all = |at: &usize| {
            typed.split_whitespace().all(|word| self.rows[*at].to_lowercase().contains(word))
        };
        self.matching = (0..self.rows.len()).filter(has_all).collect();
        self.menu = Menu::of(self.matching.iter().map(|at| self.rows[*at].clone()).collect());
    }

    pub fn scroll(&mut self, lines: isize) {
        self.scrolled = self.scrolled.saturating_add_signed(lines);
        if self.body.is_empty() {
            self.menu.chosen = self
                .menu
                .chosen
                .saturating_add_signed(lines)
                .min(self.matching.len().saturating_sub(1));
        }
    }

    pub fn accept(self, crew: &Crew) -> Result<AppEvents> {
        (self.react)(
            crew,
            self.matching.get(self.menu.chosen).copied(),
            self.typed.trim().to_owned(),
        )
    }

    pub fn lines(&mut self, width: usize, height: usize) -> Lines {
        let mut lines = vec![
            Line::styled("─".repeat(width), DIM),
            clipped(&self.title, ACCENT.bold(), width).into(),
        ];
        let body = paragraph("", &self.body, PLAIN, width);
        let room = height.saturating_sub(6 + self.rows.len().min(5)).max(1);
        self.scrolled = self.scrolled.min(body.len().saturating_sub(room));
        let more = if body.len() > room + self.scrolled { " · PgDn shows more" } else { "" };
        lines.extend(body.into_iter().skip(self.scrolled).take(room));
        lines.extend(
            self.heading.iter().map(|heading| clipped(&format!("  {heading}"), BOLD, width).into()),
        );
        lines.extend(self.menu.lines(width, height.saturating_sub(lines.len() + 2).max(1)));
        let typed = if self.is_secret {
            "*".repeat(self.typed.chars().count())
        } else {
            self.typed.clone()
        };
        let keys = if self.rows.is_empty() {
            "Enter accepts"
        } else {
            "type to narrow · arrows and Enter choose"
        };
        lines.push(clipped(&format!("{keys} · Esc cancels{more}"), DIM, width).into());
        lines.push(Line::raw(format!("> {}", keep_end(&typed, width.saturating_sub(3)))));
        lines
    }
}
