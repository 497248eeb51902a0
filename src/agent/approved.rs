//! What the user has said yes to for more than one call. A project's are kept in fable's own folder,
//! where neither a repository nor an agent can put any.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::crew::Crew;
use crate::shell::is_among;
use crate::sys::lock::{self, Hold};
use crate::sys::{content, files};

/// These run whatever follows them.
const WRAPPERS: &str =
    "sudo doas env timeout nice xargs time nohup watch command exec stdbuf ssh eval";
/// After one of these comes the name of what is really run.
const RUNNERS: &str = "run exec x -m compose tool dlx";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Approval {
    /// For this session: every call of one kind, which is named by a phrase.
    Kind(String),
    SessionPrefix(Prefix),
    ProjectPrefix(Prefix),
}

impl fmt::Display for Approval {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Kind(kind) => write!(out, "{kind}, for this session"),
            Self::SessionPrefix(prefix) => write!(out, "any `{prefix} …`, for this session"),
            Self::ProjectPrefix(prefix) => write!(out, "any `{prefix} …`, in this project"),
        }
    }
}

/// The first words of a command.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Prefix(Vec<String>);

impl Prefix {
    pub fn parse(text: &str) -> Result<Self> {
        plain_words(text).map(Self).context("a prefix is the first words of one plain command")
    }

    /// The words that say what a command is for, such as `cargo test`. When in doubt, all of them.
    pub fn of(command: &str) -> Option<Self> {
        let mut words = plain_words(command)?;
        let word = |at: usize| words.get(at).map_or("", String::as_str);
        let length = if is_among(RUNNERS, word(1)) { 3 } else { 2 };
        let is_wrapped =
            (0..length).any(|at| is_among(WRAPPERS, word(at)) || word(at).contains('='));
        if !is_wrapped && !word(length - 1).starts_with('-') {
            words.truncate(length);
        }
        Some(Self(words))
    }

    fn covers(&self, command: &str) -> bool {
        !self.0.is_empty() && plain_words(command).is_some_and(|words| words.starts_with(&self.0))
    }
}

impl fmt::Display for Prefix {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let words: Vec<String> =
            self.0.iter().map(|word| crate::ui::text::shell_quote(word)).collect();
        out.write_str(&words.join(" "))
    }
}

/// `None` unless it is one command, with nothing chained, substituted or redirected to a file.
fn plain_words(command: &str) -> Option<Vec<String>> {
    let command = command.trim().trim_end_matches(" 2>&1");
    let mut quote = None;
    for letter in command.chars() {
        match (quote, letter) {
            // PowerShell takes curly quotes for straight ones.
            (_, '\n' | '\r' | '\u{2018}'..='\u{201E}')
            | (None | Some('"'), '$' | '`' | '\\')
            | (None, ';' | '&' | '|' | '<' | '>' | '(' | ')' | '{' | '}') => return None,
            (None, '"' | '\'') => quote = Some(letter),
            (Some(open), _) if open == letter => quote = None,
            _ => {}
        }
    }
    shlex::split(command).filter(|words| !words.is_empty())
}

impl Crew {
    fn prefix_file(&self) -> PathBuf {
        let name = content::fingerprint(self.settings.project.as_bytes());
        self.settings.folders.own("trusted").join(format!("{name}-commands.json"))
    }

    /// Read afresh, as another session may have taken one back.
    fn project_prefixes(&self) -> Result<BTreeSet<Prefix>> {
        let file = self.prefix_file();
        let Some(text) = files::read_text(&file)? else { return Ok(BTreeSet::new()) };
        serde_json::from_str(&text)
            .with_context(|| format!("{} is damaged; remove it", file.display()))
    }

    fn change_project_prefixes(
        &self,
        change: impl FnOnce(&mut BTreeSet<Prefix>) -> bool,
    ) -> Result<()> {
        let folder = self.settings.folders.generated("trusted");
        std::fs::create_dir_all(&folder)?;
        let _lock = lock::folder(&folder)?;
        let mut prefixes = self.project_prefixes()?;
        change(&mut prefixes);
        files::put_file(&self.prefix_file(), &serde_json::to_vec(&prefixes)?, Some(files::PRIVATE))
    }

    pub fn approvals(&self) -> Result<Vec<Approval>> {
        let mut all: Vec<Approval> = self.approved.hold().iter().cloned().collect();
        all.extend(self.project_prefixes()?.into_iter().map(Approval::ProjectPrefix));
        Ok(all)
    }

    pub fn approve(&self, approval: Approval) -> Result<()> {
        if let Approval::ProjectPrefix(prefix) = approval {
            return self.change_project_prefixes(|prefixes| prefixes.insert(prefix));
        }
        self.approved.hold().insert(approval);
        Ok(())
    }

    pub fn withdraw(&self, approval: &Approval) -> Result<()> {
        if let Approval::ProjectPrefix(prefix) = approval {
            return self.change_project_prefixes(|prefixes| prefixes.remove(prefix));
        }
        self.approved.hold().remove(approval);
        Ok(())
    }

    /// `command` is given only if it asks for no other reason than that it is not read-only.
    pub fn is_approved(&self, kind: &str, command: Option<&str>) -> Result<bool> {
        Ok(self.approvals()?.iter().any(|approval| match approval {
            Approval::Kind(approved) => approved == kind,
            Approval::SessionPrefix(prefix) | Approval::ProjectPrefix(prefix) => {
                command.is_some_and(|command| prefix.covers(command))
            }
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::Prefix;

    #[test]
    fn a_prefix_covers_one_plain_command() {
        let prefix = Prefix::parse("cargo test").unwrap();
        for command in ["cargo test", " cargo  'test' -q 2>&1", "cargo test 'a;b' \"c|d (e)\""] {
            assert!(prefix.covers(command), "{command}");
        }
        let endings =
            "s| ; b| && b| & b|\nb| $(b)| `b`| \"$(b)\"| > f| <(b)| \\'; b; \\'| #'\nb #'| 'open";
        for ending in endings.split('|').chain([" | b", " || b", " 2>&1; b 2>&1"]) {
            assert!(!prefix.covers(&format!("cargo test{ending}")), "{ending}");
        }
        assert!(!prefix.covers("A=b cargo test") && !prefix.covers("cargo"));
    }

    #[test]
    fn the_prefix_offered_never_leaves_open_what_is_run() {
        for (command, prefix) in [
            ("cargo test -q undo", "cargo test"),
            ("npm run build -- -w", "npm run build"),
            ("python -m pytest -q", "python -m pytest"),
            ("make", "make"),
            ("sh -c true", "sh -c true"),
            ("timeout 5 make all", "timeout 5 make all"),
            ("git -C sub push", "git -C sub push"),
        ] {
            assert_eq!(Prefix::of(command).unwrap().to_string(), prefix);
        }
        assert!(Prefix::of("make && make install").is_none());
    }
}
