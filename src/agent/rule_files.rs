//! Finding and reading `AGENTS.md`, `CLAUDE.md` and what they import.

use std::collections::BTreeSet;
use std::path::Path;

use pulldown_cmark::{Event, Parser, Tag, TagEnd, TextMergeStream};

use super::settings::Settings;
use super::tools::ends_of;
use crate::sys::secrets::is_secret_file;
use crate::sys::{env, files, paths};

const LONGEST_FILE: usize = 40_000;
const MOST_BYTES: usize = 200_000;
const DEEPEST_IMPORT: usize = 5;

pub struct RuleFiles<'a> {
    /// One for each file, under a heading that names it.
    pub sections: Vec<String>,
    settings: &'a Settings,
    warn: &'a dyn Fn(String),
    /// By their real paths.
    read: BTreeSet<String>,
}

/// Whose file began a chain of imports.
#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    User,
    Project,
}

/// A cloned repository must not get a secret, or a file from elsewhere, sent to the model.
pub fn objection(settings: &Settings, file: &Path, author: Author) -> Option<String> {
    let real = files::real_text(file);
    let why = match paths::below(&settings.project, &real) {
        None if author == Author::Project => "it leads out of the project",
        Some(inside) if inside.split('/').any(|part| part == ".git") => "it is git's own",
        _ if is_secret_file(&real) => "it looks like a secret",
        _ => return None,
    };
    Some(format!("{} is skipped, as {why}", file.display()))
}

impl<'a> RuleFiles<'a> {
    pub fn new(settings: &'a Settings, warn: &'a dyn Fn(String)) -> Self {
        Self { sections: Vec::new(), settings, warn, read: BTreeSet::new() }
    }

    pub fn read_users(&mut self) {
        if let Some(file) = files::named_in(&self.settings.folders.own(""), "AGENTS.md") {
            self.read_file(&file, Author::User, 0);
        }
    }

    /// Those of each folder from the top of the project down to a file or folder.
    pub fn read_down_to(&mut self, place: &str) {
        let project = &self.settings.project;
        let upward = Path::new(place).ancestors().take_while(|one| one.starts_with(project));
        for folder in upward.collect::<Vec<_>>().into_iter().rev() {
            let main =
                ["AGENTS.md", "CLAUDE.md"].iter().find_map(|name| files::named_in(folder, name));
            let tucked_away = files::named_in(&folder.join(".claude"), "CLAUDE.md");
            for file in [main, tucked_away].into_iter().flatten() {
                self.read_file(&file, Author::Project, 0);
            }
        }
    }

    fn read_file(&mut self, file: &Path, author: Author, depth: usize) {
        let name = file.display();
        if !self.read.insert(files::real_text(file)) {
            return;
        }
        if let Some(objection) = objection(self.settings, file, author) {
            return (self.warn)(objection);
        }
        if depth > DEEPEST_IMPORT {
            return (self.warn)(format!("{name} is skipped, as imports go {DEEPEST_IMPORT} deep"));
        }
        if depth > 0 && self.sections.iter().map(String::len).sum::<usize>() > MOST_BYTES {
            let most = MOST_BYTES / 1000;
            return (self.warn)(format!(
                "{name} is skipped, as the instructions are over {most} KB"
            ));
        }
        let content = match files::read_text(file) {
            Ok(content) => content.unwrap_or_default().replace("\r\n", "\n"),
            Err(error) => return (self.warn)(format!("{error:#}")),
        };
        if content.len() > LONGEST_FILE {
            let most = LONGEST_FILE / 1000;
            (self.warn)(format!("{name} is over {most} KB, so its middle is left out"));
        }
        let kept = ends_of(content.trim(), LONGEST_FILE);
        self.sections.push(format!("# Instructions from {name}\n{kept}"));
        let real = files::real_text(file);
        for import in imports(&content) {
            let in_home = paths::after_tilde(&import).zip(env::home());
            let path = in_home.map_or(import.clone(), |(rest, home)| home + rest);
            let path = paths::join(paths::parent(&real), &path);
            if Path::new(&path).is_file() {
                self.read_file(Path::new(&path), author, depth + 1);
            } else if import.ends_with(".md") {
                (self.warn)(format!("{name} imports {import}, which does not exist"));
            }
        }
    }
}

/// Each `@path` outside code. Most such words name people or packages, and no file.
fn imports(markdown: &str) -> Vec<String> {
    let mut found = Vec::new();
    let mut is_code = false;
    for event in TextMergeStream::new(Parser::new(markdown)) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => is_code = true,
            Event::End(TagEnd::CodeBlock) => is_code = false,
            Event::Text(text) if !is_code => found.extend(mentions(&text)),
            _ => {}
        }
    }
    found
}

/// The paths in `@path`, `@"a path"` and `@a\ path`, without the punctuation around them.
pub fn mentions(text: &str) -> Vec<String> {
    let mut found = Vec::new();
    for (at, _) in text.match_indices('@') {
        if text[..at].ends_with(|c: char| !c.is_whitespace() && c != '(') {
            continue;
        }
        let rest = &text[at + 1..];
        if let Some((quoted, _)) = rest.strip_prefix('"').and_then(|rest| rest.split_once('"')) {
            found.push(quoted.to_owned());
            continue;
        }
        let is_end = |&(at, c): &(usize, char)| c.is_whitespace() && !rest[..at].ends_with('\\');
        let end = rest.char_indices().find(is_end).map_or(rest.len(), |(at, _)| at);
        let word = rest[..end].trim_end_matches(['.', ',', ';', ':', '!', '?', ')']);
        found.push(word.replace("\\ ", " "));
    }
    found
}
