//! Shell text to our own tree. This module alone knows the parser crate, `rable`.

mod command;
mod lexical;
mod tree;
mod word;
mod zsh;

pub use tree::*;

/// Substitutions and compound commands nested deeper than this are not followed.
const DEEPEST: usize = 40;
/// The parser's time grows steeply with nested substitutions: 32 deep takes it 9 ms, 100 deep 400.
const DEEPEST_SUBSTITUTION: usize = 24;

pub const TOO_DEEP: &str = "the command is nested too deeply";
const UNPARSEABLE: &str = "part of the command could not be parsed";

/// The commands in `text`, and the reason if some are missing.
pub fn parse(text: &str) -> (Command, Option<&'static str>) {
    let mut parser = Parser { depth: 0, problem: None };
    let command = parser.script(text);
    (command, parser.problem)
}

struct Parser {
    depth: usize,
    problem: Option<&'static str>,
}

impl Parser {
    fn script(&mut self, text: &str) -> Command {
        let too_deep = |mark: lexical::Mark| {
            mark.depth > 10 * DEEPEST || mark.substitutions > DEEPEST_SUBSTITUTION
        };
        if text.len() > 2 * DEEPEST_SUBSTITUTION && lexical::structure(text).any(too_deep) {
            self.problem = Some(TOO_DEEP);
            return Command::NOTHING;
        }
        // Bash would read zsh's `>! f` without complaint, as a write to a file named `!`.
        let as_bash =
            if text.contains(">!") || text.contains(">>|") { &zsh::rewrite(text) } else { text };
        self.strict(as_bash)
            .or_else(|| self.strict(&zsh::rewrite(text)))
            .or_else(|| self.strict(&with_lone_delimiters(text)))
            .unwrap_or_else(|| self.piecewise(text))
    }

    fn strict(&mut self, text: &str) -> Option<Command> {
        let nodes = match rable::parse(text, true) {
            Err(error) if error.message().contains("depth") => {
                self.problem = Some(TOO_DEEP);
                return Some(Command::NOTHING);
            }
            nodes => nodes.ok()?,
        };
        Some(Command::List(nodes.iter().map(|node| (Link::Always, self.command(node))).collect()))
    }

    /// One syntax error loses the whole tree, so try each statement alone.
    fn piecewise(&mut self, text: &str) -> Command {
        self.problem = Some(UNPARSEABLE);
        let statements = zsh::statements(&zsh::rewrite(text));
        Command::List(
            statements.iter().filter_map(|one| Some((Link::Always, self.strict(one)?))).collect(),
        )
    }

    fn deeper<T>(&mut self, too_deep: T, lower: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth >= DEEPEST {
            self.problem = Some(TOO_DEEP);
            return too_deep;
        }
        self.depth += 1;
        let lowered = lower(self);
        self.depth -= 1;
        lowered
    }
}

/// Bash lets `EOF)` end both a heredoc and its substitution; the parser wants the `)` on the next line.
fn with_lone_delimiters(text: &str) -> String {
    let is_delimiter =
        |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_uppercase());
    let parted = |line: &str| {
        line.split_once(')')
            .filter(|(word, _)| is_delimiter(word))
            .map_or_else(|| line.to_owned(), |(word, rest)| format!("{word}\n){rest}"))
    };
    text.split_inclusive('\n').map(parted).collect()
}
