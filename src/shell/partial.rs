//! Text with gaps: what can be known of a string without running the program that builds it.
//!
//! A gap is a Unicode noncharacter inside an ordinary `String`. A list of segments would be more
//! explicit, but this way joining, splitting and even re-parsing as shell all work unchanged.
//! No such string leaves `shell/`: a path comes out as a `PathPattern`.

pub use crate::sys::paths::{file_name, join};

/// One value that cannot be known, such as an inherited variable.
pub const UNKNOWN: char = '\u{FDD0}';
/// The varying part of the items of a list, such as the `*` of `find -name '*.py'`.
pub const MEMBER: char = '\u{FDD1}';
/// What some program prints. Split into words or lines, it becomes a [`MEMBER`].
pub const OUTPUT: char = '\u{FDD2}';
/// Like [`OUTPUT`], but fetched from the network.
pub const DOWNLOAD: char = '\u{FDD3}';

pub fn is_gap(c: char) -> bool {
    (UNKNOWN..=DOWNLOAD).contains(&c)
}

pub fn is_known(text: &str) -> bool {
    text.is_ascii() || !text.contains(is_gap)
}

/// Text from outside, made unable to pass for a gap or for one of the marks of expansion.
pub fn scrubbed(text: String) -> String {
    let is_reserved = |c: char| ('\u{FDD0}'..='\u{FDEF}').contains(&c);
    if text.is_ascii() { text } else { text.replace(is_reserved, "\u{FFFD}") }
}

pub fn unknown() -> String {
    UNKNOWN.to_string()
}

/// The text as people should read it, with `*` for each gap.
pub fn display(text: &str) -> String {
    if text.is_ascii() { text.to_owned() } else { text.replace(is_gap, "*") }
}

pub fn parent(path: &str) -> &str {
    match path.trim_end_matches('/').rsplit_once('/') {
        Some(("", _)) => "/",
        Some((parent, _)) => parent,
        None if is_known(path) => ".",
        None => "\u{FDD0}",
    }
}

/// Splits `dir/a.py` into `dir/a` and `.py`. The second half is empty without an extension.
pub fn split_extension(path: &str) -> (&str, &str) {
    let name = path.rfind('/').map_or(0, |slash| slash + 1);
    match path[name..].rfind('.') {
        Some(dot) if dot > 0 => path.split_at(name + dot),
        _ => (path, ""),
    }
}

/// Removes `.`, `..` and doubled slashes, without looking at the disk.
pub fn normalize(path: &str) -> String {
    crate::sys::paths::normalize_where(path, is_known)
}

/// Whether filling the gaps of `text` could give `candidate`.
pub fn could_be(text: &str, candidate: &str) -> bool {
    let mut pieces = text.split(is_gap);
    let Some(mut rest) = candidate.strip_prefix(pieces.next().unwrap_or_default()) else {
        return false;
    };
    let Some(last) = pieces.next_back() else {
        return rest.is_empty();
    };
    for piece in pieces {
        match rest.split_once(piece) {
            Some((_, after)) => rest = after,
            None => return false,
        }
    }
    rest.ends_with(last)
}

/// The shapes of the names that a glob matches: `*.[ch]` gives `<member>.c` and `<member>.h`.
pub fn members_of_glob(glob: &str) -> Vec<String> {
    const MOST_SHAPES: usize = 64;
    let mut shapes = vec![String::new()];
    let mut rest = glob;
    while let Some(first) = rest.chars().next() {
        rest = &rest[first.len_utf8()..];
        let closer = if first == '[' { ']' } else { '}' };
        let group = matches!(first, '[' | '{').then(|| rest.split_once(closer));
        let mut choices = vec![];
        if let Some((inside, after)) = group.flatten() {
            rest = after;
            if first == '{' {
                choices.extend(inside.split(',').map(|one| one.replace('*', "\u{FDD1}")));
            } else if inside.chars().all(char::is_alphanumeric) {
                choices.extend(inside.chars().map(String::from));
            }
        } else if !matches!(first, '*' | '?') {
            shapes.iter_mut().for_each(|shape| shape.push(first));
            continue;
        }
        if choices.is_empty() || shapes.len() * choices.len() > MOST_SHAPES {
            choices = vec![MEMBER.to_string()];
        }
        let extend = |shape: &String| -> Vec<String> {
            let extended = |choice: &String| format!("{shape}{choice}");
            choices.iter().map(extended).collect()
        };
        shapes = shapes.iter().flat_map(extend).collect();
    }
    shapes
}

/// The endings that a regex such as `\.(md|txt)$` or `\.tsx?$` selects, if that is all it does.
pub fn endings_of_regex(regex: &str) -> Option<Vec<String>> {
    let plain = regex.replace("(?:", "(").replace("\\z", "$").replace('\\', "");
    let alternatives: Vec<&str> = if plain.contains('(') {
        vec![plain.rsplit_once('.')?.1]
    } else {
        let each = plain.split('|').map(|one| Some(one.rsplit_once('.')?.1));
        each.collect::<Option<_>>()?
    };
    let mut endings = Vec::new();
    for ending in alternatives.iter().flat_map(|group| group.split('|')) {
        let ending = ending.trim_matches(['(', ')', '$']);
        let mut spellings = vec![ending.replace('?', "")];
        if let Some((before, after)) = ending.split_once('?') {
            let shorter = before.get(..before.len().checked_sub(1)?)?;
            spellings.push(format!("{shorter}{after}"));
        }
        for spelling in spellings.iter().flat_map(|one| members_of_glob(one)) {
            if spelling.is_empty() || !spelling.chars().all(char::is_alphanumeric) {
                return None;
            }
            endings.push(format!(".{spelling}"));
        }
    }
    Some(endings)
}

/// What remains of a list item once a filter has kept only names with one of `endings`.
pub fn narrow(item: &str, endings: &[String]) -> Vec<String> {
    if item.ends_with(is_gap) {
        let stem = item.strip_suffix(&format!(".{MEMBER}")).unwrap_or(item);
        endings.iter().map(|end| format!("{stem}{end}")).collect()
    } else if endings.iter().any(|end| item.ends_with(end)) {
        vec![item.to_owned()]
    } else {
        Vec::new()
    }
}
