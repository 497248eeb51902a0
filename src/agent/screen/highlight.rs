//! Colours code by what each piece is, in the terminal's own palette.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::LazyLock;

use ratatui::style::{Color, Style};
use ratatui::text::Span;
use syntect::easy::ScopeRegionIterator;
use syntect::parsing::{ParseState, ScopeStack, SyntaxSet};

use super::lines::{ACCENT, CODE, DIM, GOOD, PLAIN, span};

type Code = Vec<Vec<Span<'static>>>;

/// Past these, the patterns could hold up the screen.
const LONGEST_BLOCK: usize = 40_000;
const LONGEST_LINE: usize = 500;
const STYLES: [(&str, Style); 8] = [
    ("comment", DIM),
    ("string", GOOD),
    ("constant", CODE),
    ("keyword.operator", PLAIN),
    ("keyword", ACCENT),
    ("storage", ACCENT),
    ("entity.name", PLAIN.fg(Color::Blue)),
    ("support", CODE),
];

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_newlines);

thread_local! {
    /// A reply that is still streaming is laid out again for every frame.
    static RECENT: RefCell<HashMap<String, Code>> = RefCell::default();
}

pub fn code(language: &str, text: &str) -> Code {
    let plain = || text.lines().map(|line| vec![span(line, PLAIN)]).collect();
    if language.is_empty()
        || text.len() > LONGEST_BLOCK
        || text.lines().any(|line| line.len() > LONGEST_LINE)
    {
        return plain();
    }
    RECENT.with_borrow_mut(|recent| {
        if recent.len() > 64 {
            recent.clear();
        }
        recent
            .entry(format!("{language}\n{text}"))
            .or_insert_with(|| coloured(language, text).unwrap_or_else(plain))
            .clone()
    })
}

fn coloured(language: &str, text: &str) -> Option<Code> {
    let known_as = match language {
        "ts" | "tsx" | "jsx" | "typescript" => "js",
        "shell" | "console" => "sh",
        other => other,
    };
    let mut state = ParseState::new(SYNTAXES.find_syntax_by_token(known_as)?);
    let mut scopes = ScopeStack::new();
    let mut line = |line: &str| {
        let changes = state.parse_line(line, &SYNTAXES).ok()?;
        let mut spans = Vec::new();
        for (piece, change) in ScopeRegionIterator::new(&changes, line) {
            scopes.apply(change).ok()?;
            let names = scopes.as_slice().iter().rev().map(|scope| scope.build_string());
            let style = names
                .into_iter()
                .find_map(|name| STYLES.iter().find(|(start, _)| name.starts_with(start)));
            spans.push(span(
                piece.trim_end_matches(['\r', '\n']),
                style.map_or(PLAIN, |(_, style)| *style),
            ));
        }
        Some(spans)
    };
    text.split_inclusive('\n').map(&mut line).collect()
}
