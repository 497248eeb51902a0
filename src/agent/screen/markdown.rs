//! A reply, laid out.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::highlight;
use super::lines::{self, BOLD, CODE, DIM, Lines, PLAIN, span};
use super::menu::aligned;

#[derive(Default)]
struct Page {
    width: usize,
    lines: Lines,
    spans: Vec<Span<'static>>,
    styles: Vec<Style>,
    /// The next number of each open list, and the marker that the next line starts with.
    lists: Vec<Option<u64>>,
    marker: Option<String>,
    quotes: usize,
    code: Option<(String, String)>,
    link: String,
    rows: Vec<Vec<String>>,
}

/// A block of code that `is_streaming` in is left plain until it ends.
pub fn render(text: &str, width: usize, is_streaming: bool) -> Lines {
    let mut page = Page { width, ..Page::default() };
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    for (event, source) in Parser::new_ext(text, options).into_offset_iter() {
        match event {
            Event::Start(tag) => page.open(tag, is_streaming && source.end == text.len()),
            Event::End(tag) => page.close(tag),
            Event::Text(text) | Event::InlineHtml(text) => page.write(&text, PLAIN),
            Event::Code(text) => page.write(&text, CODE),
            Event::Html(text) => {
                page.write(text.trim_end(), PLAIN);
                page.end_line();
            }
            Event::SoftBreak | Event::HardBreak => page.end_line(),
            Event::TaskListMarker(is_done) => {
                page.write(if is_done { "[x] " } else { "[ ] " }, PLAIN);
            }
            Event::Rule => {
                page.gap();
                page.lines.push(Line::styled("─".repeat(width.min(40)), DIM));
            }
            _ => {}
        }
    }
    page.end_line();
    page.lines
}

impl Page {
    fn write(&mut self, text: &str, style: Style) {
        match &mut self.code {
            Some((_, code)) => *code += text,
            None => self
                .spans
                .push(span(text, self.styles.iter().fold(style, |all, one| all.patch(*one)))),
        }
    }

    fn put(&mut self, spans: &[Span<'static>]) {
        let indent = (3 * self.lists.len()).min(self.width / 2);
        let lead = format!(
            "{}{:>indent$}",
            "│ ".repeat(self.quotes.min(8)),
            self.marker.take().unwrap_or_default()
        );
        self.lines.extend(lines::wrap(&Span::styled(lead, DIM), spans, self.width));
    }

    fn end_line(&mut self) {
        let spans = std::mem::take(&mut self.spans);
        if !spans.is_empty() {
            self.put(&spans);
        }
    }

    fn gap(&mut self) {
        self.end_line();
        if !self.lines.is_empty() && self.lists.is_empty() {
            self.lines.push(Line::default());
        }
    }

    /// One that is too wide for its columns gets a line for each cell.
    fn table(&mut self) {
        let rows = std::mem::take(&mut self.rows);
        let aligned = aligned(&[], rows.clone())
            .into_iter()
            .enumerate()
            .map(|(at, row)| span(&row, if at == 0 { BOLD } else { PLAIN }));
        let aligned: Vec<Span> = aligned.collect();
        if rows.len() < 2 || aligned.iter().all(|row| row.width() <= self.width) {
            return aligned.into_iter().for_each(|row| self.put(&[row]));
        }
        for row in &rows[1..] {
            for (heading, cell) in rows[0].iter().zip(row) {
                self.put(&[span(&format!("{heading}: "), BOLD), span(cell, PLAIN)]);
            }
            self.lines.push(Line::default());
        }
        self.lines.pop();
    }

    fn open(&mut self, tag: Tag, is_unfinished: bool) {
        if matches!(
            tag,
            Tag::Paragraph
                | Tag::Heading { .. }
                | Tag::CodeBlock(_)
                | Tag::List(_)
                | Tag::Table(_)
                | Tag::HtmlBlock
        ) {
            self.gap();
        }
        self.styles.push(match tag {
            Tag::Heading { .. } | Tag::Strong => BOLD,
            Tag::Emphasis => PLAIN.italic(),
            Tag::Strikethrough => PLAIN.crossed_out(),
            Tag::Link { .. } => PLAIN.underlined(),
            _ => PLAIN,
        });
        match tag {
            Tag::BlockQuote(_) => self.quotes += 1,
            Tag::CodeBlock(CodeBlockKind::Fenced(info)) if !is_unfinished => {
                self.code = Some((
                    info.split([' ', ',']).next().unwrap_or_default().to_owned(),
                    String::new(),
                ));
            }
            Tag::CodeBlock(_) => self.code = Some(Default::default()),
            Tag::List(first) => self.lists.push(first),
            Tag::Item => {
                let number =
                    self.lists.last_mut().and_then(|next| next.replace(next.as_ref()? + 1));
                self.marker =
                    Some(number.map_or_else(|| "• ".to_owned(), |number| format!("{number}. ")));
            }
            Tag::Link { dest_url, .. } => self.link = dest_url.into_string(),
            Tag::TableHead | Tag::TableRow => self.rows.push(Vec::new()),
            _ => {}
        }
    }

    fn close(&mut self, tag: TagEnd) {
        self.styles.pop();
        match tag {
            TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::Item => self.end_line(),
            TagEnd::BlockQuote(_) => self.quotes -= 1,
            TagEnd::List(_) => _ = self.lists.pop(),
            TagEnd::CodeBlock => {
                let (language, code) = self.code.take().unwrap_or_default();
                highlight::code(&language, &code).iter().for_each(|line| self.put(line));
            }
            TagEnd::Link if self.spans.last().is_none_or(|last| last.content != self.link) => {
                self.spans.push(span(&format!(" ({})", self.link), DIM));
            }
            TagEnd::TableCell => {
                let cell: String = self.spans.drain(..).map(|span| span.content).collect();
                self.rows.last_mut().into_iter().for_each(|row| row.push(cell.clone()));
            }
            TagEnd::Table => {
                self.table();
            }
            _ => {}
        }
    }
}
