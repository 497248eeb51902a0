//! Lists of globs, read as `.gitignore` reads its lines, with `{a,b}` as well.
//!
//! The `ignore` crate compiles them to regular expressions, which costs more than a whole hook call.

use anyhow::{Context, Result, anyhow, ensure};
use glob::{MatchOptions, Pattern};

const MOST_ALTERNATIVES: usize = 1000;

#[derive(Clone, Default, serde::Serialize)]
#[serde(transparent)]
pub struct Globs {
    lines: Vec<String>,
    #[serde(skip)]
    rules: Vec<Rule>,
}

#[derive(Clone)]
struct Rule {
    pattern: Pattern,
    /// Whether it is of a whole path, and not of a name at any depth.
    is_anchored: bool,
    starts_with_slash: bool,
    is_of_folders: bool,
    takes_back: bool,
}

impl Globs {
    pub fn new(lines: Vec<String>) -> Result<Self> {
        let mut rules = Vec::new();
        for line in &lines {
            let parsed = rules_of(line).map_err(|why| anyhow!("`{line}` is not a glob: {why}"));
            rules.append(&mut parsed?);
        }
        Ok(Self { lines, rules })
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// `relative` is the path from the folder that the globs are for. A glob that starts with a
    /// slash may also spell the `absolute` path.
    pub fn cover(&self, relative: &str, absolute: &str) -> bool {
        let may_be_absolute = |rule: &Rule| rule.starts_with_slash || rule.takes_back;
        self.matches(relative, |_| true)
            || (self.rules.iter().any(|rule| rule.starts_with_slash)
                && self.matches(absolute, may_be_absolute))
    }

    fn matches(&self, path: &str, applies: impl Fn(&Rule) -> bool) -> bool {
        let path = path.trim_matches('/');
        let is_covered = |end: usize| {
            let mut rules = self.rules.iter().rev().filter(|rule| applies(rule));
            let last = rules.find(|rule| rule.matches(&path[..end], end < path.len()));
            last.is_some_and(|rule| !rule.takes_back)
        };
        // As in git, nothing inside a covered folder can be taken back with `!`.
        let folders = path.match_indices('/').map(|(end, _)| end);
        !path.is_empty() && folders.chain([path.len()]).any(is_covered)
    }
}

impl Rule {
    fn matches(&self, path: &str, is_folder: bool) -> bool {
        let name = path.rsplit('/').next().unwrap_or(path);
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        (is_folder || !self.is_of_folders)
            && self.pattern.matches_with(if self.is_anchored { path } else { name }, options)
    }
}

fn rules_of(line: &str) -> Result<Vec<Rule>> {
    let line = line.trim_start_matches("./");
    let line = if line.ends_with("\\ ") { line } else { line.trim_end() };
    if line.is_empty() || line.starts_with('#') {
        return Ok(Vec::new());
    }
    let takes_back = line.starts_with('!');
    let line = line.strip_prefix('!').unwrap_or(line);
    let whole = line.trim_end_matches('/');
    let rule = |glob: String| {
        Ok(Rule {
            pattern: Pattern::new(&glob).map_err(|error| anyhow!(error.msg))?,
            is_anchored: whole.contains('/'),
            starts_with_slash: line.starts_with('/'),
            is_of_folders: line.ends_with('/'),
            takes_back,
        })
    };
    let mut rest = whole.trim_start_matches('/').chars().peekable();
    let globs = alternatives(&mut rest, 0)?;
    globs.iter().map(|glob| plain_stars(glob)).map(rule).collect()
}

type Characters<'a> = std::iter::Peekable<std::str::Chars<'a>>;

/// Expands braces, and spells escapes and classes as `Pattern` does. Inside braces, it stops
/// before a comma or their end.
fn alternatives(rest: &mut Characters, depth: usize) -> Result<Vec<String>> {
    ensure!(depth < 16, "its braces nest too deeply");
    let mut globs = vec![String::new()];
    while let Some(next) = rest.next_if(|next| depth == 0 || !matches!(next, ',' | '}')) {
        let text = match next {
            '\\' => Pattern::escape(&rest.next().context("it ends in a backslash")?.to_string()),
            '[' => class(rest)?,
            '{' => {
                let mut endings = alternatives(rest, depth + 1)?;
                while rest.next().context("a brace is not closed")? == ',' {
                    endings.append(&mut alternatives(rest, depth + 1)?);
                }
                ensure!(globs.len() * endings.len() <= MOST_ALTERNATIVES, "it has too many braces");
                let ended = |glob: &String| -> Vec<String> {
                    endings.iter().map(|ending| format!("{glob}{ending}")).collect()
                };
                globs = globs.iter().flat_map(ended).collect();
                continue;
            }
            other => other.to_string(),
        };
        for glob in &mut globs {
            *glob += &text;
        }
    }
    Ok(globs)
}

fn class(rest: &mut Characters) -> Result<String> {
    let is_negated = rest.next_if(|next| matches!(next, '!' | '^')).is_some();
    let mut text = if is_negated { "[!" } else { "[" }.to_owned();
    // The first member may be a bracket.
    text.extend(rest.next());
    loop {
        text.push(rest.next().context("a bracket is not closed")?);
        if text.ends_with(']') {
            return Ok(text);
        }
    }
}

/// Two stars cross folders only where they are a whole name.
fn plain_stars(glob: &str) -> String {
    let plain = |name: &str| {
        let mut characters: Vec<char> = name.chars().collect();
        characters.dedup_by(|next, last| name != "**" && *next == '*' && *last == '*');
        String::from_iter(characters)
    };
    glob.split('/').map(plain).collect::<Vec<_>>().join("/")
}
