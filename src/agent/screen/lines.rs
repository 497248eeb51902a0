//! Other people's text as lines that are safe to draw and that fit.

use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::ui::text::printable;

pub type Lines = Vec<Line<'static>>;

// Only the terminal's own palette, which its user has made readable on their background.
pub const PLAIN: Style = Style::new();
pub const BOLD: Style = PLAIN.bold();
pub const DIM: Style = PLAIN.dim();
pub const ACCENT: Style = PLAIN.fg(Color::Magenta);
pub const CODE: Style = PLAIN.fg(Color::Cyan);
pub const GOOD: Style = PLAIN.fg(Color::Green);
pub const BAD: Style = PLAIN.fg(Color::Red);

/// Every piece of outside text goes through here.
pub fn span(text: &str, style: Style) -> Span<'static> {
    Span::styled(printable(&text.replace('\t', "    ")), style)
}

/// Breaks at spaces where it can. `lead` starts the first line, and the rest are indented to match.
pub fn wrap(lead: &Span<'static>, spans: &[Span<'static>], width: usize) -> Lines {
    let room = width.saturating_sub(lead.width()).max(2);
    let mut lines = Vec::new();
    let mut line = vec![lead.clone()];
    let mut used = 0;
    for span in spans {
        for word in span.content.split_inclusive(' ') {
            let pieces = if word.trim_end().width() > room {
                word.graphemes(true).collect()
            } else {
                vec![word]
            };
            for piece in pieces {
                if used > 0 && used + piece.trim_end().width() > room {
                    lines.push(Line::from(std::mem::replace(
                        &mut line,
                        vec![Span::raw(" ".repeat(lead.width()))],
                    )));
                    used = 0;
                }
                used += piece.width();
                match line.last_mut().filter(|last| last.style == span.style) {
                    Some(last) => last.content.to_mut().push_str(piece),
                    None => line.push(Span::styled(piece.to_owned(), span.style)),
                }
            }
        }
    }
    lines.push(line.into());
    lines
}

pub fn paragraph(lead: &str, text: &str, style: Style, width: usize) -> Lines {
    let leads = std::iter::once(lead.to_owned()).chain(std::iter::repeat(" ".repeat(lead.width())));
    text.lines()
        .zip(leads)
        .flat_map(|(line, lead)| wrap(&Span::styled(lead, style), &[span(line, style)], width))
        .collect()
}

/// Text that fable has itself coloured for a plain terminal, without those colours.
pub fn unpainted(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}

pub fn diff(lead: &str, text: &str, width: usize) -> Lines {
    let styles = [("+++ ", BOLD), ("--- ", BOLD), ("+", GOOD), ("-", BAD), ("@", DIM)];
    let style = |line: &str| {
        styles.iter().find(|(start, _)| line.starts_with(start)).map_or(PLAIN, |(_, style)| *style)
    };
    unpainted(text).lines().flat_map(|line| paragraph(lead, line, style(line), width)).collect()
}

/// One line, cut to fit.
pub fn clipped(text: &str, style: Style, width: usize) -> Span<'static> {
    let words = text.split(['\n', '\t']).take(width).collect::<Vec<_>>().join(" ");
    Span::styled(crate::ui::screen::fit(&words, width.max(1)).trim_end().to_owned(), style)
}
