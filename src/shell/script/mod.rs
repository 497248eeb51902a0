//! Reads inline Python, JavaScript, Ruby, Perl and awk far enough to tell which files they change.
//!
//! One tolerant tokenizer and one evaluator serve every language, because following a path through
//! variables, loops and helpers is the same job in each. A grammar per language would need an
//! evaluator per grammar, and its tables would be paged in on the hook's hot path.

pub mod awk;
mod calls;
mod expression;
mod fan_out;
mod files;
mod interpreter;
mod lexer;
mod methods;
mod statement;
mod strings;
mod value;
pub mod workflow;

use interpreter::Interpreter;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Language {
    Python,
    JavaScript,
    Ruby,
    Perl,
    Awk,
}

/// The world outside a script. Every string may hold gaps (see `partial`).
pub trait System {
    /// `rewritten` means that the script read the same path first.
    fn write(&mut self, path: &str, rewritten: bool);
    fn copy(&mut self, from: &str, to: &str, moved: bool);
    fn remove(&mut self, path: &str, recursive: bool);
    fn change_folder(&mut self, path: &str);
    /// Follows a shell command and returns what it prints.
    fn run_shell(&mut self, command: &str, input: &str) -> String;
    fn run_program(&mut self, words: &[String], input: &str) -> String;
    fn glob(&mut self, pattern: &str) -> Vec<String>;
    fn variable(&mut self, name: &str) -> String;
    fn temporary_name(&mut self) -> String;
    /// Charges for work. False once the budget for the whole command is gone.
    fn spend(&mut self, units: usize) -> bool;
}

/// Reports to `system` what `source` would do, given its arguments and standard input.
pub fn follow(
    language: Language,
    source: &str,
    arguments: &[String],
    input: &str,
    system: &mut dyn System,
) {
    if system.spend(source.len()) {
        let tokens = lexer::tokenize(language, source);
        Interpreter::new(language, arguments, input, system).block(&tokens);
    }
}
