//! Walks a command's tree with the values that can be known, and collects its effects.
//!
//! A command's standard output is a string with gaps, so that a list of files, a script or a diff
//! can be followed through pipes, substitutions and the files that the command itself writes.

mod builtins;
mod expand;
mod files;
mod flow;
mod glob;
mod inline;
mod parameter;
mod simple;
mod variables;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use super::parse::{self, Command};
use crate::shell::limits::{Allowance, TOO_COMPLEX};
use crate::shell::{
    Analysis, Change, CommandLine, Dialect, Discard, Effect, Nature, PathPattern, Purpose, Typed,
    World, partial, powershell,
};
use files::Content;
use flow::Reach;
use variables::Variables;

pub use glob::matches as glob_matches;

/// Compound commands, functions, wrappers and nested shells beyond this depth are not followed.
const DEEPEST: usize = 96;
/// The price of one command, in the units of [`Allowance::work`].
const STEP: usize = 64;

pub struct Machine<'w> {
    world: &'w dyn World,
    allowance: Allowance,
    analysis: Analysis,
    variables: Variables,
    functions: BTreeMap<String, Rc<Command>>,
    /// The functions being followed, innermost last.
    calls: Vec<String>,
    /// The files and folders that this command has made so far.
    files: BTreeMap<String, Content>,
    /// Items of lists that cannot be known. Writing to one is an edit of that list.
    listed: BTreeSet<String>,
    /// The `folder/*` patterns among the current command's words.
    whole_folders: Vec<String>,
    /// The `A=b` words before the current program.
    environment: Vec<String>,
    input: Input,
    part: Arc<str>,
    reach: Reach,
    /// The answer of the last test, if a file's name decided it.
    answer: Option<bool>,
    depth: usize,
    temporary_names: usize,
    /// How often text that somebody wrote has been printed, as opposed to a program's own output.
    retypings: usize,
    /// The files that hold nothing but a program's own output.
    generated: BTreeSet<String>,
}

/// Standard input, and how much of it `read` has consumed.
#[derive(Clone, Default)]
struct Input {
    text: Rc<str>,
    consumed: usize,
    is_generated: bool,
}

impl Input {
    fn new(text: &str) -> Self {
        Self { text: text.into(), consumed: 0, is_generated: false }
    }

    fn rest(&self) -> &str {
        &self.text[self.consumed..]
    }
}

impl<'w> Machine<'w> {
    pub fn new(folder: &str, world: &'w dyn World, allowance: Allowance) -> Self {
        let mut variables = Variables::default();
        variables.set_scalar("PWD", &partial::scrubbed(folder.to_owned()));
        Self {
            world,
            allowance,
            analysis: Analysis::default(),
            variables,
            functions: BTreeMap::new(),
            calls: Vec::new(),
            files: BTreeMap::new(),
            listed: BTreeSet::new(),
            whole_folders: Vec::new(),
            environment: Vec::new(),
            input: Input::default(),
            part: "".into(),
            reach: Reach::Certain,
            answer: None,
            depth: 0,
            temporary_names: 0,
            retypings: 0,
            generated: BTreeSet::new(),
        }
    }

    pub fn analyze(mut self, command: &CommandLine) -> Analysis {
        let text = partial::scrubbed(command.text.clone());
        match command.dialect {
            Dialect::Bash => self.run_text(&text),
            Dialect::PowerShell => powershell::run(&mut self, &text),
        };
        self.analysis
    }

    /// Follows shell text in the current shell, as `eval` does, and returns what it prints.
    pub fn run_text(&mut self, text: &str) -> String {
        if !self.may_parse(text) {
            return String::new();
        }
        let (command, problem) = parse::parse(text);
        self.analysis.incomplete = self.analysis.incomplete.or(problem);
        self.run(&command)
    }

    pub fn may_parse(&mut self, text: &str) -> bool {
        if !self.allowance.can_parse(text) {
            self.allowance.work = 0;
        }
        self.spend(8 * text.len())
    }

    pub fn gives_up(&mut self, why: &'static str) {
        self.analysis.incomplete.get_or_insert(why);
    }

    /// Follows `text` in a new shell whose positional parameters, from `$0`, are `arguments`.
    pub fn run_shell(&mut self, text: &str, arguments: &[String], input: &str) -> String {
        self.with_input(input, |this| {
            this.subshell(|this| {
                this.variables.set_list("0", arguments.iter().take(1).cloned());
                this.variables.set_list("@", arguments.iter().skip(1).cloned());
                this.run_text(text)
            })
        })
    }

    pub fn subshell(&mut self, body: impl FnOnce(&mut Self) -> String) -> String {
        let mark = self.variables.mark();
        let reach = self.reach;
        let output = body(self);
        self.variables.roll_back(mark);
        self.reach = reach;
        output
    }

    fn with_input(&mut self, input: &str, body: impl FnOnce(&mut Self) -> String) -> String {
        self.spend(input.len());
        let outer = std::mem::replace(&mut self.input, Input::new(input));
        let output = body(self);
        self.input = outer;
        output
    }

    /// Runs `body` one level deeper, unless the depth or the work budget is used up.
    fn bounded(&mut self, body: impl FnOnce(&mut Self) -> String) -> String {
        if !self.descend() {
            return String::new();
        }
        let output = body(self);
        self.ascend();
        if self.spend(output.len()) { output } else { String::new() }
    }

    pub fn descend(&mut self) -> bool {
        if self.depth >= DEEPEST {
            self.gives_up(parse::TOO_DEEP);
            return false;
        }
        let may_go_on = self.spend(STEP);
        self.depth += usize::from(may_go_on);
        may_go_on
    }

    pub fn ascend(&mut self) {
        self.depth -= 1;
    }

    pub fn spend(&mut self, units: usize) -> bool {
        self.allowance.work = self.allowance.work.saturating_sub(units);
        if self.allowance.work == 0 {
            self.analysis.incomplete = Some(TOO_COMPLEX);
        }
        self.allowance.work > 0
    }

    /// What a loop must leave of the allowance, so that the commands after it are still followed.
    pub fn reserve(&self) -> usize {
        self.allowance.work / 4
    }

    /// Whether a loop that began with this reserve may go round again.
    pub fn may_repeat(&mut self, reserve: usize) -> bool {
        if self.allowance.work <= reserve {
            self.analysis.incomplete = Some(TOO_COMPLEX);
        }
        self.allowance.work > reserve
    }

    fn record(&mut self, change: Change<String>) {
        self.spend(STEP + change.paths().map(String::len).sum::<usize>());
        let reached = self.reach != Reach::Never;
        if !partial::is_known(&self.part) {
            self.part = partial::display(&self.part).into();
        }
        let change = change.map(PathPattern::with_gaps);
        self.analysis.effects.push(Effect { change, part: self.part.clone(), reached });
    }

    /// Notes that what is being printed comes from the command's own text, or from a file's.
    pub fn retypes(&mut self) {
        self.retypings += 1;
    }

    /// Whether standard input is a program's own output, piped in.
    pub fn is_fed_generated(&self) -> bool {
        self.input.is_generated
    }

    pub fn note_discard(&mut self, discard: Discard) {
        let folder = self.absolute(".");
        if partial::is_known(&folder) && self.reach != Reach::Never {
            self.analysis.discards.push(Discard { folder, ..discard });
        }
    }

    pub fn note_typed(&mut self, typed: &Typed) {
        let path = self.absolute(&typed.path);
        if partial::is_known(&path) && self.reach != Reach::Never {
            let old = typed.old.as_deref().map(partial::display);
            self.analysis.typed.push(Typed { path, old, new: partial::display(&typed.new) });
        }
    }

    /// What the command has done so far.
    pub fn effects(&self) -> &[Effect] {
        &self.analysis.effects
    }

    pub fn serves(&mut self, purpose: Purpose) {
        self.analysis.purpose = self.analysis.purpose.max(purpose);
    }

    /// Notes that a program starts which is not known to be read-only.
    pub fn starts(&mut self, program: &str, arguments: &[String], nature: Nature) {
        let mut environment = self.environment.clone();
        // Exported or not, this one is meant for the program.
        environment.extend(self.variables.scalar("FABLE").map(|value| format!("FABLE={value}")));
        self.spend(environment.iter().chain(arguments).map(|word| word.len() + 8).sum());
        self.record(Change::Run {
            program: partial::display(program),
            arguments: arguments.iter().map(|word| partial::display(word)).collect(),
            environment: environment.iter().map(|word| partial::display(word)).collect(),
            nature,
        });
    }
}
