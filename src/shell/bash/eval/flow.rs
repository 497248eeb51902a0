//! Compound commands. Every branch is followed, because the truth of a test is rarely knowable.
//! The exception is a test of a file's ending: loops over mixed files depend on it.

use super::Machine;
use super::expand::items_of;
use crate::shell::bash::parse::{Command, Link, Word};
use crate::shell::partial::{self, MEMBER, UNKNOWN};

#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// Reached whenever this round of the loop, or this call of the function, starts.
    Certain,
    Possible,
    Never,
}

impl Machine<'_> {
    /// Follows a command and returns what it prints.
    pub(super) fn run(&mut self, command: &Command) -> String {
        self.bounded(|this| this.dispatch(command))
    }

    fn dispatch(&mut self, command: &Command) -> String {
        self.answer = None;
        let output = match command {
            Command::List(commands) => return self.list(commands),
            Command::Not(inner) => {
                let output = self.run(inner);
                self.answer = self.answer.map(|answer| !answer);
                return output;
            }
            Command::Match { subject, pattern, regex } => {
                self.answer = self.test(subject, std::slice::from_ref(pattern), *regex);
                return String::new();
            }
            Command::Simple(simple) => self.simple(simple),
            Command::Pipeline(stages) => {
                let retypings = self.retypings;
                let mut piped = self.subshell(|this| {
                    stages.first().map(|first| this.run(first)).unwrap_or_default()
                });
                for stage in stages.iter().skip(1) {
                    piped = self.with_input(&piped, |this| {
                        this.input.is_generated = this.retypings == retypings;
                        this.subshell(|this| this.run(stage))
                    });
                }
                piped
            }
            Command::Subshell(inner) => self.subshell(|this| this.run(inner)),
            Command::Redirected(inner, redirects, text) => {
                self.part = text.clone();
                self.redirected(redirects, |this| this.run(inner))
            }
            Command::If(parts) => {
                let [condition, then, otherwise] = &**parts;
                let output = self.run(condition);
                let answer = self.answer;
                output
                    + &self.branch(answer, then)
                    + &self.branch(answer.map(|answer| !answer), otherwise)
            }
            Command::While(parts) => self.while_loop(&parts[0], &parts[1]),
            Command::For { variable, items, body } => self.for_loop(variable, items, body),
            Command::Case { subject, arms } => self.case(subject, arms),
            Command::Function(name, body) => {
                self.functions.insert(name.clone(), body.clone());
                String::new()
            }
            Command::Expand(words) => {
                self.fields(words);
                String::new()
            }
        };
        self.answer = None;
        output
    }

    fn list(&mut self, commands: &[(Link, Command)]) -> String {
        let mut output = String::new();
        let mut mark = 0;
        for (link, command) in commands {
            let before = self.answer;
            let runs = match link {
                Link::Always => Some(true),
                Link::And => before,
                Link::Or => before.map(|answer| !answer),
            };
            // In `a || b`, either one prints or the other does.
            let printed = self.branch(runs, command);
            if !matches!(link, Link::Or) || output.len() == mark {
                mark = output.len();
                output += &printed;
            }
            self.answer = match (runs, link) {
                (Some(true), _) => self.answer,
                (Some(false), _) => before,
                (None, Link::And) => self.answer.filter(|answer| !answer),
                (None, _) => self.answer.filter(|answer| *answer),
            };
        }
        output
    }

    fn branch(&mut self, taken: Option<bool>, command: &Command) -> String {
        match taken {
            Some(true) => self.run(command),
            Some(false) => self.subshell(|this| {
                this.reach = Reach::Never;
                this.run(command);
                String::new()
            }),
            None => self.with_reach(Reach::Possible, command),
        }
    }

    /// Whatever `continue` or `return` does to the reach ends with this command.
    pub(super) fn with_reach(&mut self, reach: Reach, command: &Command) -> String {
        let outer = self.reach;
        if outer != Reach::Never {
            self.reach = reach;
        }
        let output = self.run(command);
        self.reach = outer;
        output
    }

    fn for_loop(&mut self, variable: &str, words: &[Word], body: &Command) -> String {
        let mut items = self.fields(words);
        if items.is_empty() {
            items.push(partial::unknown());
        }
        let mut output = String::new();
        let reserve = self.reserve();
        for item in items {
            if !self.may_repeat(reserve) {
                break;
            }
            let from_unknown_list = item.chars().eq([UNKNOWN])
                && words.iter().all(|word| {
                    word.0.iter().all(|part| !part.quoted) && word.variable().is_some()
                });
            let item = if from_unknown_list { MEMBER.to_string() } else { item };
            self.note_listed(&item);
            self.variables.set_scalar(variable, &item);
            output += &self.round(body);
        }
        output
    }

    fn while_loop(&mut self, condition: &Command, body: &Command) -> String {
        let mut output = String::new();
        let reserve = self.reserve();
        loop {
            let before = self.input.consumed;
            self.run(condition);
            let read_a_line = self.input.consumed > before;
            output += &self.round(body);
            if !read_a_line || self.input.rest().is_empty() || !self.may_repeat(reserve) {
                return output;
            }
        }
    }

    /// One round of a loop. If the body tests the ending of an item that has none known, it is
    /// followed once for each ending tested and once for any other.
    fn round(&mut self, body: &Command) -> String {
        let (variable, tests) = tested_variable(body).unwrap_or_default();
        let open_ended = self
            .variables
            .scalar(variable)
            .filter(|item| item.ends_with(MEMBER))
            .map(str::to_owned);
        let endings: Vec<String> =
            tests.iter().filter_map(|(word, regex)| self.endings(word, *regex)).flatten().collect();
        let (Some(item), [_, ..]) = (open_ended, endings.as_slice()) else {
            return self.with_reach(Reach::Certain, body);
        };
        let mut output = String::new();
        for item in
            partial::narrow(&item, &endings).into_iter().chain([format!("{item}{OTHER_ENDING}")])
        {
            self.note_listed(&item);
            self.variables.set_scalar(variable, &item);
            output += &self.with_reach(Reach::Certain, body);
        }
        output
    }

    fn case(&mut self, subject: &Word, arms: &[(Vec<Word>, Command)]) -> String {
        self.text(subject);
        let mut output = String::new();
        let mut none_so_far = Some(true);
        for (patterns, body) in arms {
            let is_default = matches!(patterns.as_slice(), [only] if self.pattern(only) == "*");
            let matched = if is_default { Some(true) } else { self.test(subject, patterns, false) };
            let taken = match (none_so_far, matched) {
                (Some(false), _) | (_, Some(false)) => Some(false),
                (Some(true), Some(true)) => Some(true),
                _ => None,
            };
            output += &self.branch(taken, body);
            none_so_far = match matched {
                Some(false) => none_so_far,
                Some(true) => Some(false),
                None => none_so_far.filter(|none| !none),
            };
        }
        output
    }

    fn endings(&mut self, pattern: &Word, regex: bool) -> Option<Vec<String>> {
        if regex {
            return partial::endings_of_regex(&self.text(pattern));
        }
        let pattern = self.pattern(pattern);
        let ending = pattern.strip_prefix('*').filter(|ending| ending.contains('.'))?;
        Some(partial::members_of_glob(ending))
            .filter(|endings| endings.iter().all(|one| partial::is_known(one)))
    }

    fn test(&mut self, subject: &Word, patterns: &[Word], regex: bool) -> Option<bool> {
        let name = self.text(subject);
        let endings: Vec<Option<Vec<String>>> =
            patterns.iter().map(|pattern| self.endings(pattern, regex)).collect();
        let decidable = !name.ends_with(partial::is_gap) || name.contains(OTHER_ENDING);
        let name = partial::file_name(&name);
        if endings.iter().flatten().flatten().any(|ending| name.ends_with(ending)) {
            return Some(true);
        }
        let ruled_out =
            |ending: &String| name.contains(OTHER_ENDING) || !partial::could_be(name, ending);
        (decidable
            && endings.iter().all(|one| one.as_ref().is_some_and(|all| all.iter().all(ruled_out))))
        .then_some(false)
    }

    pub fn note_listed(&mut self, item: &str) {
        if item.contains(MEMBER) {
            self.listed.insert(item.to_owned());
        }
    }

    /// The items that `xargs` or `read` take from a text.
    pub fn items(&mut self, text: &str, separators: &[char]) -> Vec<String> {
        self.spend(text.len());
        let items = items_of(text, separators);
        items.iter().for_each(|item| self.note_listed(item));
        items
    }
}

/// Stands inside the name of an item whose ending is none of those that the loop tests.
const OTHER_ENDING: &str = "\u{FDD1}\u{FDD1}\u{FDD1}";

/// The variable whose value a loop's body first tests against patterns, and those patterns.
fn tested_variable(body: &Command) -> Option<(&str, Vec<(&Word, bool)>)> {
    match body {
        Command::Match { subject, pattern, regex } => {
            Some((subject.variable()?, vec![(pattern, *regex)]))
        }
        Command::Case { subject, arms } => {
            let patterns =
                arms.iter().flat_map(|(patterns, _)| patterns).map(|pattern| (pattern, false));
            Some((subject.variable()?, patterns.collect()))
        }
        Command::Not(inner) => tested_variable(inner),
        Command::If(parts) => tested_variable(&parts[0]),
        Command::List(commands) => {
            let mut tests =
                commands.iter().take(8).filter_map(|(_, command)| tested_variable(command));
            let (variable, mut patterns) = tests.next()?;
            patterns.extend(tests.filter(|(name, _)| *name == variable).flat_map(|(_, more)| more));
            Some((variable, patterns))
        }
        _ => None,
    }
}
