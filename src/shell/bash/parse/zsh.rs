//! Recovers what it can from text that bash would reject. On macOS the client's shell is zsh.

use super::lexical::{Mark, structure};

/// Respells the zsh-only forms that have a bash equivalent, as far as files written go.
pub fn rewrite(text: &str) -> String {
    let mut rewritten = String::with_capacity(text.len());
    let mut copied = 0;
    for Mark { at, byte, .. } in structure(text) {
        if at < copied || !byte.is_ascii() {
            continue;
        }
        let (before, rest) = text.split_at(at);
        let Some((length, replacement)) = respelling(before, rest) else {
            continue;
        };
        rewritten += &text[copied..at];
        rewritten += &replacement;
        copied = at + length;
    }
    rewritten + &text[copied..]
}

/// How many bytes of `rest` to replace, and with what.
fn respelling(before: &str, rest: &str) -> Option<(usize, String)> {
    let starts_word = before.is_empty() || before.ends_with([' ', '\t', '\n', ';', '(']);
    let simple = [
        (">>!", ">>"),
        (">>|", ">>"),
        (">!", ">"),
        ("&|", "&"),
        ("&!", "&"),
        (" =(", " <("),
        ("} always {", "}; {"),
    ];
    if let Some((old, new)) = simple.iter().find(|(old, _)| rest.starts_with(old)) {
        return Some((old.len(), (*new).to_owned()));
    }
    let line = || rest[..rest.floor_char_boundary(1024)].lines().next().unwrap_or_default();
    if rest.starts_with('(')
        && !starts_word
        && !before.ends_with(['$', '<', '>', '=', '{', '|', '&', '@', '!', '+'])
    {
        let (inside, _) = line()[1..].split_once(')').filter(|(inside, _)| !inside.is_empty())?;
        // `*.(js|ts)` lists alternatives; anything else glued to a word is a glob qualifier.
        let replacement = if inside.contains('|') {
            format!("{{{}}}", inside.replace('|', ","))
        } else {
            String::new()
        };
        return Some((inside.len() + 2, replacement));
    }
    if !starts_word || !rest.starts_with(['f', 'r', 'e']) {
        return None;
    }
    if line().trim_end() == "end" || rest.starts_with("end;") {
        return Some((3, "done".to_owned()));
    }
    let (keyword, after) = line().split_once(' ')?;
    let (variable, after) = after.split_once(' ')?;
    let (items, body) = match keyword {
        "repeat" => ("1", after),
        "for" | "foreach" if after.starts_with('(') => {
            let close = super::lexical::closing(after)?;
            (&after[1..close], after[close + 1..].trim_start_matches([';', ' ']))
        }
        "for" => after.strip_prefix("in ")?.split_once("; ")?,
        _ => return None,
    };
    let variable = if keyword == "repeat" { "_" } else { variable };
    let head = format!("for {variable} in {}; ", rewrite_plain(items));
    let consumed = line().len() - body.len();
    if keyword == "foreach" {
        Some((consumed, head + "do "))
    } else if body.is_empty() || body.starts_with("do") {
        Some((consumed, head))
    } else {
        let ends = |mark: &Mark| {
            mark.depth == 0 && mark.byte == if body.starts_with('{') { b'}' } else { b';' }
        };
        let end = structure(body)
            .find(ends)
            .map_or(body.len(), |mark| mark.at + usize::from(mark.byte == b'}'));
        let command = body[..end]
            .strip_prefix('{')
            .map_or(&body[..end], |block| block.trim_end_matches(['}', ' ', ';']));
        Some((consumed + end, format!("{head}do {}; done", rewrite_plain(command))))
    }
}

/// Rewrites the inside of a short loop, unless another loop there would make that recurse.
fn rewrite_plain(text: &str) -> String {
    if text.contains("for") || text.contains("repeat") { text.to_owned() } else { rewrite(text) }
}

/// Splits text into simple statements, each with its heredoc bodies and without leading keywords.
pub fn statements(text: &str) -> Vec<String> {
    let mut statements = Vec::new();
    let mut start = 0;
    let spaced = |at: usize| {
        text.as_bytes().get(at).is_none_or(|byte| byte.is_ascii_whitespace() || *byte == b';')
    };
    for mark in structure(text).filter(|mark| mark.depth == 0) {
        let in_heredoc_line = || text[start..mark.at].contains("<<");
        let ends = match mark.byte {
            b'\n' => true,
            b';' => !in_heredoc_line(),
            b'&' | b'|' => {
                mark.at > start && text.as_bytes()[mark.at - 1] == mark.byte && !in_heredoc_line()
            }
            b'{' | b'}' => spaced(mark.at + 1) && spaced(mark.at.wrapping_sub(1)),
            _ => false,
        };
        if ends {
            let end = if mark.byte == b'\n' { mark.next } else { mark.at };
            statements.push(without_keywords(text[start..end].trim_end_matches(['&', '|'])));
            start = mark.next;
        }
    }
    statements.push(without_keywords(&text[start..]));
    statements
}

fn without_keywords(statement: &str) -> String {
    let mut rest = statement.trim_start();
    let keywords = ["if ", "then ", "elif ", "else ", "while ", "until ", "do ", "done ", "fi "];
    while let Some(after) = keywords.iter().find_map(|keyword| rest.strip_prefix(keyword)) {
        rest = after.trim_start();
    }
    // The loop itself is lost, but its variable can still stand for the first of its items.
    match rest.strip_prefix("for ").and_then(|header| header.split_once(" in ")) {
        Some((variable, items)) => format!("{variable}=({items})"),
        None => rest.to_owned(),
    }
}
