//! A list with one row chosen.

use super::lines::{ACCENT, Lines, PLAIN, clipped, unpainted};
use crate::ui::screen::table;

#[derive(Default)]
pub struct Menu {
    pub rows: Vec<String>,
    pub chosen: usize,
}

/// Rows of cells as lines in columns.
pub fn aligned(headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Vec<String> {
    unpainted(&table(headings, rows)).lines().map(str::to_owned).collect()
}

impl Menu {
    pub fn of(rows: Vec<String>) -> Self {
        Self { rows, chosen: 0 }
    }

    pub fn step(&mut self, rows: isize) {
        let length = self.rows.len().max(1).cast_signed();
        self.chosen = (self.chosen.cast_signed() + rows).rem_euclid(length).cast_unsigned();
    }

    pub fn lines(&self, width: usize, height: usize) -> Lines {
        let line = |(at, row): (usize, &String)| {
            let (mark, style) =
                if at == self.chosen { ("▸", ACCENT.bold()) } else { (" ", PLAIN) };
            clipped(&format!("{mark} {row}"), style, width).into()
        };
        self.rows
            .iter()
            .enumerate()
            .skip((self.chosen + 1).saturating_sub(height))
            .take(height)
            .map(line)
            .collect()
    }
}
