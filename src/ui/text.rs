//! Showing other people's text without side effects.

/// Whether a character could move the cursor, start a new line or reverse the text's direction.
fn steers_terminal(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// The same JSON, with the steering characters that JSON allows unescaped now escaped too.
pub fn inert_json(json: &str) -> String {
    let mut inert = String::with_capacity(json.len());
    for c in json.chars() {
        if c > '~' && steers_terminal(c) {
            inert += &format!("\\u{:04x}", u32::from(c));
        } else {
            inert.push(c);
        }
    }
    inert
}

pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if steers_terminal(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// Like [`printable`], for text whose lines and tabs are meant.
pub fn printable_lines(text: &str) -> String {
    let line = |line: &str| line.split('\t').map(printable).collect::<Vec<_>>().join("\t");
    text.split('\n').map(line).collect::<Vec<_>>().join("\n")
}

/// At most `most` characters, ending in `…` if some were dropped.
pub fn shorten(text: &str, most: usize) -> String {
    if text.chars().nth(most).is_none() {
        return text.to_owned();
    }
    text.chars().take(most - 1).chain(['…']).collect()
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn line_of(text: &str, offset: usize) -> usize {
    memchr::memchr_iter(b'\n', &text.as_bytes()[..offset.min(text.len())]).count() + 1
}

/// One word for a POSIX shell.
pub fn shell_quote(word: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "/._-:".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// A path as a person in `folder` would name it, safe to print.
pub fn shown_from(folder: &str, path: &str) -> String {
    let shown = crate::sys::paths::below(folder, path)
        .filter(|rest| !rest.is_empty() && folder != "/")
        .unwrap_or(path);
    // The end of a path says more than its start.
    let cut = shown.ceil_char_boundary(shown.len().saturating_sub(160));
    printable(&if cut > 0 { format!("…{}", &shown[cut..]) } else { shown.to_owned() })
}

/// `512`, `52.1k`, `1.2M`.
pub fn tokens(number: u64) -> String {
    let number = number as f64;
    match [(999.95e6, 1e9, 'B'), (999.95e3, 1e6, 'M'), (1e4, 1e3, 'k')]
        .into_iter()
        .find(|(from, ..)| number >= *from)
    {
        Some((_, unit, letter)) => format!("{:.1}{letter}", number / unit),
        None => number.to_string(),
    }
}

pub fn dollars(amount: f64) -> String {
    if amount > 0.0 && amount < 0.005 { "<$0.01".to_owned() } else { format!("${amount:.2}") }
}

/// `25m`, `3h 10m`, `2d 4h`.
pub fn duration(seconds: f64) -> String {
    let minutes = (seconds / 60.0).floor().max(1.0);
    let hours = (minutes / 60.0).floor();
    let days = (minutes / 1440.0).floor();
    if days >= 1.0 {
        format!("{days}d {}h", hours % 24.0)
    } else if hours >= 1.0 {
        format!("{hours}h {}m", minutes % 60.0)
    } else {
        format!("{minutes}m")
    }
}

/// A fraction as `42%`, and never as `-0%`.
pub fn percent(fraction: f64) -> String {
    format!("{}%", (fraction * 100.0).round() + 0.0)
}

pub fn local_time(time: jiff::Timestamp) -> String {
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}
