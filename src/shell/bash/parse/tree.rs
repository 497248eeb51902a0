//! The shape of a command, reduced to what decides which files it touches.

use std::rc::Rc;
use std::sync::Arc;

pub enum Command {
    Simple(Box<Simple>),
    List(Vec<(Link, Command)>),
    Pipeline(Vec<Command>),
    Subshell(Box<Command>),
    Not(Box<Command>),
    /// A compound command with redirects, and how it starts, for messages.
    Redirected(Box<Command>, Vec<Redirect>, Arc<str>),
    /// Condition, then, else.
    If(Box<[Command; 3]>),
    /// Condition and body.
    While(Box<[Command; 2]>),
    For {
        variable: String,
        items: Vec<Word>,
        body: Box<Command>,
    },
    Case {
        subject: Word,
        arms: Vec<(Vec<Word>, Command)>,
    },
    Function(String, Rc<Command>),
    /// `[[ subject == pattern ]]`, or with `regex`, `=~`.
    Match {
        subject: Word,
        pattern: Word,
        regex: bool,
    },
    /// Words expanded for their substitutions alone, as in other tests and in arithmetic.
    Expand(Vec<Word>),
}

impl Command {
    pub const NOTHING: Self = Self::List(Vec::new());
}

/// How a command in a list depends on the one before.
#[derive(Clone, Copy)]
pub enum Link {
    Always,
    And,
    Or,
}

pub struct Simple {
    pub assignments: Vec<Assignment>,
    pub words: Vec<Word>,
    pub redirects: Vec<Redirect>,
    /// The command as typed, cut short, for messages.
    pub text: Arc<str>,
    /// `local a=1` and its kin, whose assignments are held in `assignments`.
    pub declares: bool,
}

pub struct Assignment {
    pub name: String,
    pub index: Option<Word>,
    pub append: bool,
    pub value: Assigned,
}

pub enum Assigned {
    Scalar(Word),
    /// Elements, each with its key if it has one.
    Array(Vec<(Option<Word>, Word)>),
}

pub enum Redirect {
    Read(Word),
    /// A heredoc or a here-string.
    Text(Word),
    Write {
        target: Word,
        append: bool,
        of_stdout: bool,
    },
    /// `>&word`: a descriptor if the word is a number, else a file.
    Duplicate {
        target: Word,
        of_stdout: bool,
    },
}

#[derive(Default)]
pub struct Word(pub Vec<Part>);

pub struct Part {
    pub quoted: bool,
    pub kind: PartKind,
}

pub enum PartKind {
    Text(String),
    Parameter(Box<Parameter>),
    Substitution(Command),
    /// `<(…)` if `readable`, else `>(…)`.
    Process {
        command: Command,
        readable: bool,
    },
    /// An unknown value whose inside may still hold substitutions.
    Opaque(Word),
}

pub struct Parameter {
    pub name: String,
    pub index: Option<Word>,
    /// `${!name[@]}`.
    pub keys: bool,
    pub operator: String,
    pub operand: Word,
    /// The second operand of `${name/old/new}`.
    pub replacement: Word,
}

impl Word {
    /// The variable's name, if the word is just `$name` or `"$name"`.
    pub fn variable(&self) -> Option<&str> {
        let mut parts = self
            .0
            .iter()
            .filter(|part| !matches!(&part.kind, PartKind::Text(text) if text.is_empty()));
        match (&parts.next()?.kind, parts.next()) {
            (PartKind::Parameter(parameter), None) if parameter.operator.is_empty() => {
                Some(&parameter.name)
            }
            _ => None,
        }
    }
}
