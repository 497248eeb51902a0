//! Layout and colour for the terminal. Colour is stripped on output for pipes and `NO_COLOR`.

use anstyle::{AnsiColor, Style};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::ui::text::{printable, printable_lines};

pub const HEADING: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const WARY: Style = AnsiColor::Yellow.on_default();

const WIDTH: usize = 80;

pub fn paint(style: Style, text: &str) -> String {
    format!("{style}{text}{style:#}")
}

/// Exactly `width` columns: padded, or cut with `…`.
pub fn fit(text: &str, width: usize) -> String {
    let mut text = printable(&crate::ui::text::shorten(text, 4 * width));
    if text.width() > width {
        while text.width() >= width {
            text.pop();
        }
        text.push('…');
    }
    let padding = " ".repeat(width - text.width());
    text + &padding
}

/// At most `width` columns, cut at the start, for paths.
pub fn keep_end(text: &str, width: usize) -> String {
    let text = printable(text);
    if text.width() <= width {
        return text;
    }
    let mut used = 0;
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used < width
    };
    let end: Vec<char> = text.chars().rev().take_while(fits).collect();
    ['…'].into_iter().chain(end.into_iter().rev()).collect()
}

pub fn wrap(text: &str) -> String {
    let mut lines = vec![String::new()];
    for word in printable(text).split(' ') {
        match lines.last_mut() {
            Some(line) if line.is_empty() => *line += word,
            Some(line) if line.width() + 1 + word.width() <= WIDTH => *line += &format!(" {word}"),
            _ => lines.push(word.to_owned()),
        }
    }
    lines.join("\n")
}

/// Columns as wide as their widest cell. Without headings, there is no heading row.
pub fn table(headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let heading =
        (!headings.is_empty()).then(|| headings.iter().map(ToString::to_string).collect());
    let rows: Vec<Vec<String>> = heading.into_iter().chain(rows).collect();
    let width = |column: usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell| printable(cell).width())
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<usize> =
        (0..rows.first().map_or(0, Vec::len)).map(|column| width(column).max(1)).collect();
    let line = |row: &Vec<String>| {
        row.iter()
            .zip(&widths)
            .map(|(cell, width)| fit(cell, *width))
            .collect::<Vec<_>>()
            .join("  ")
            .trim_end()
            .to_owned()
    };
    rows.iter()
        .enumerate()
        .map(|(at, row)| if at == 0 && !headings.is_empty() { paint(HEADING, &line(row)) } else { line(row) } + "\n")
        .collect()
}

/// A unified diff, coloured. `None` stands for a file that does not exist.
pub fn diff(name: &str, old: Option<&[u8]>, new: Option<&[u8]>) -> String {
    let side = |prefix: &str, bytes: Option<&[u8]>| {
        if bytes.is_some() {
            format!("{prefix}{}", printable(name))
        } else {
            "/dev/null".to_owned()
        }
    };
    let (old_prefix, new_prefix) =
        if name.starts_with(['/', '~']) { ("", "") } else { ("a/", "b/") };
    let header =
        paint(HEADING, &format!("--- {}\n+++ {}", side(old_prefix, old), side(new_prefix, new)))
            + "\n";
    let Some(hunks) = hunks(old, new) else { return header + "Binary files differ\n" };
    let colour = |line: &str| {
        let style = [('+', GOOD), ('-', BAD), ('@', DIM)]
            .into_iter()
            .find(|(start, _)| line.starts_with(*start));
        paint(style.map_or(Style::new(), |(_, style)| style), &printable_lines(line)) + "\n"
    };
    header + &hunks.lines().map(colour).collect::<String>()
}

/// The lines added and removed; `None` for a binary file.
pub fn changed_lines(old: Option<&[u8]>, new: Option<&[u8]>) -> Option<(usize, usize)> {
    let hunks = hunks(old, new)?;
    let count = |sign| hunks.lines().filter(|line| line.starts_with(sign)).count();
    Some((count('+'), count('-')))
}

fn hunks(old: Option<&[u8]>, new: Option<&[u8]>) -> Option<String> {
    let [old, new] = [old, new].map(|bytes| String::from_utf8_lossy(bytes.unwrap_or_default()));
    let mut differ = similar::TextDiff::configure();
    differ.timeout(std::time::Duration::from_secs(2));
    (!old.contains('\0') && !new.contains('\0'))
        .then(|| differ.diff_lines(&*old, &*new).unified_diff().to_string())
}
