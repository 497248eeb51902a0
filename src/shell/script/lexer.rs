//! Source text to a tree of tokens. It never fails: what it does not know becomes an operator.

use super::Language::{self, Awk, JavaScript, Perl, Python, Ruby};

/// Brackets and interpolations nested deeper than this are left flat, which bounds recursion.
pub const DEEPEST: usize = 48;

#[derive(Debug)]
pub enum Token<'s> {
    Name(&'s str),
    /// Reserved in this language. `new` and `sub` are ordinary names in Python.
    Keyword(&'s str),
    Number(&'s str),
    Text(Vec<Piece<'s>>),
    Regex(&'s str),
    Operator(&'s str),
    Group(Bracket, Vec<Token<'s>>),
    /// The end of a statement.
    Break,
}

#[derive(Debug)]
pub enum Piece<'s> {
    Literal(String),
    Code(Vec<Token<'s>>),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Bracket {
    Round,
    Square,
    /// Also Ruby's `do … end`.
    Curly,
    /// An indented Python block, or a Ruby construct from its keyword to its `end`.
    Block,
}

impl Token<'_> {
    pub fn is(&self, spelling: &str) -> bool {
        matches!(self, Token::Name(text) | Token::Keyword(text) | Token::Operator(text) if *text == spelling)
    }

    /// The text of a string without interpolation.
    pub fn literal(&self) -> Option<&str> {
        match self {
            Token::Text(pieces) => match pieces.as_slice() {
                [Piece::Literal(text)] => Some(text),
                _ => None,
            },
            _ => None,
        }
    }
}

pub fn tokenize(language: Language, source: &str) -> Vec<Token<'_>> {
    Lexer::new(language, source, 0).run(false)
}

struct Open<'s> {
    bracket: Bracket,
    indent: usize,
    outer: Vec<Token<'s>>,
}

pub struct Lexer<'s> {
    pub language: Language,
    pub rest: &'s str,
    pub depth: usize,
    /// Bytes of heredoc body that follow the current line and are already consumed.
    pub heredoc_bytes: usize,
    tokens: Vec<Token<'s>>,
    open: Vec<Open<'s>>,
    indent: usize,
}

const OPERATORS: [&str; 22] = [
    "===", "!==", "...", "||=", "==", "!=", "<=", ">=", "=>", "->", "=~", "!~", "&&", "||", "+=",
    "/=", ".=", ":=", "::", "?.", "??", ">>",
];

#[rustfmt::skip]
fn keywords(language: Language) -> &'static [&'static str] {
    match language {
        Python => &[
            "and", "async", "await", "class", "continue", "def", "elif", "else", "except", "finally", "for", "from", "global", "nonlocal",
            "if", "import", "in", "is", "lambda", "not", "or", "return", "try", "while", "with", "yield",
        ],
        JavaScript => &[
            "async", "await", "catch", "class", "const", "continue", "do", "else", "export", "finally", "for",
            "function", "if", "import", "in", "let", "new", "return", "try", "var", "while", "yield",
        ],
        Ruby => &[
            "and", "begin", "case", "class", "def", "do", "else", "elsif", "end", "for", "if", "in", "module",
            "next", "not", "or", "return", "then", "unless", "when", "while",
        ],
        Perl => &[
            "and", "do", "else", "elsif", "eq", "eval", "for", "foreach", "if", "local", "my", "ne", "next", "not",
            "or", "our", "return", "sub", "unless", "while",
        ],
        Awk => &[],
    }
}

impl<'s> Lexer<'s> {
    pub fn new(language: Language, rest: &'s str, depth: usize) -> Self {
        Self { language, rest, depth, heredoc_bytes: 0, tokens: vec![], open: vec![], indent: 0 }
    }

    /// Reads to the end, or for an interpolation up to and including the unmatched `}`.
    pub fn run(&mut self, interpolation: bool) -> Vec<Token<'s>> {
        while let Some(first) = self.rest.chars().next() {
            if first == '}' && interpolation && self.open.is_empty() {
                self.take(1);
                break;
            }
            self.step(first);
        }
        while self.close() {}
        std::mem::take(&mut self.tokens)
    }

    pub fn take(&mut self, bytes: usize) -> &'s str {
        let (taken, rest) = self.rest.split_at(self.rest.ceil_char_boundary(bytes));
        self.rest = rest;
        taken
    }

    pub fn take_while(&mut self, mut keep: impl FnMut(char) -> bool) -> &'s str {
        self.take(self.rest.find(|c| !keep(c)).unwrap_or(self.rest.len()))
    }

    fn step(&mut self, first: char) {
        let slashes = self.language == JavaScript;
        match first {
            '\n' => self.newline(),
            ';' => self.push_after(1, Token::Break),
            '\\' if self.rest.starts_with("\\\n") => drop(self.take(2)),
            '#' if !slashes => drop(self.take_while(|c| c != '\n')),
            '/' if slashes && self.rest.starts_with("//") => drop(self.take_while(|c| c != '\n')),
            '/' if slashes && self.rest.starts_with("/*") => {
                self.take(self.rest.find("*/").map_or(self.rest.len(), |end| end + 2));
            }
            '(' | '[' | '{' => {
                self.take(1);
                self.begin(match first {
                    '(' => Bracket::Round,
                    '[' => Bracket::Square,
                    _ => Bracket::Curly,
                });
            }
            ')' | ']' | '}' => {
                self.take(1);
                self.close();
            }
            _ if first.is_whitespace() => drop(self.take(1)),
            _ => match self.quoted(self.expects_operand()) {
                Some(token) => self.tokens.push(token),
                None => self.word_or_operator(first),
            },
        }
    }

    fn push_after(&mut self, bytes: usize, token: Token<'s>) {
        self.take(bytes);
        self.tokens.push(token);
    }

    fn word_or_operator(&mut self, first: char) {
        let in_name = |c: char| c.is_alphanumeric() || c == '_' || !c.is_ascii();
        let sigil = match self.language {
            Python => false,
            Perl | Ruby => matches!(first, '$' | '@'),
            JavaScript | Awk => first == '$',
        };
        if first.is_ascii_digit() {
            let digits = self.take_while(in_name);
            self.tokens.push(Token::Number(digits));
        } else if sigil || in_name(first) {
            let start = self.rest;
            self.take(1);
            let plain = self.take_while(in_name).is_empty();
            let special = self.language == Perl && sigil && plain;
            if special && self.rest.starts_with(['/', '!', '@', '"', '\'', '#', '.', ',', '|']) {
                self.take(1);
            } else if special && self.rest.starts_with('^') {
                self.take(2);
            } else if self.language == Ruby && self.rest.starts_with(['?', '!']) {
                self.take(usize::from(!self.rest[1..].starts_with('=')));
            }
            self.name(&start[..start.len() - self.rest.len()]);
        } else {
            let long = OPERATORS.iter().find(|one| self.rest.starts_with(**one));
            let operator = self.take(long.map_or(1, |one| one.len()));
            self.tokens.push(Token::Operator(operator));
        }
    }

    fn name(&mut self, name: &'s str) {
        let last = self.tokens.last();
        let is_member =
            self.language != Perl && last.is_some_and(|token| token.is(".") || token.is("?."));
        if is_member || !keywords(self.language).contains(&name) {
            return self.tokens.push(Token::Name(name));
        }
        if self.language == Ruby {
            let starts_statement = last.is_none_or(|t| matches!(t, Token::Break) || t.is("="));
            match name {
                "do" => return self.begin(Bracket::Curly),
                "end" if self.close() => return,
                "def" | "if" | "unless" | "while" | "case" | "begin" | "class" | "module"
                    if starts_statement =>
                {
                    self.begin(Bracket::Block);
                }
                _ => {}
            }
        }
        self.tokens.push(Token::Keyword(name));
    }

    /// Tells a regex from a division, and a heredoc from a shift.
    fn expects_operand(&self) -> bool {
        match self.tokens.last() {
            None | Some(Token::Break | Token::Operator(_) | Token::Keyword(_)) => true,
            Some(Token::Name(name)) => matches!(*name, "split" | "grep"),
            Some(Token::Group(Bracket::Curly, _)) => self.language == Awk,
            Some(_) => false,
        }
    }

    fn newline(&mut self) {
        let heredoc_bytes = std::mem::take(&mut self.heredoc_bytes);
        self.take(1 + heredoc_bytes);
        let inside = self.open.last().map(|open| open.bracket);
        match self.language {
            Python if inside.is_none_or(|bracket| bracket == Bracket::Block) => self.indentation(),
            Python | Perl => {}
            _ if matches!(inside, Some(Bracket::Round | Bracket::Square)) => {}
            _ => {
                self.take_while(|c| c == ' ' || c == '\t');
                let chained =
                    self.rest.starts_with(['.', '?', ':']) && !self.rest.starts_with("..");
                let unfinished =
                    matches!(self.tokens.last(), Some(Token::Operator(op)) if *op != "|");
                if !chained && !unfinished {
                    self.tokens.push(Token::Break);
                }
            }
        }
    }

    fn indentation(&mut self) {
        let indent = self.take_while(|c| c == ' ' || c == '\t').len();
        if self.rest.is_empty() || self.rest.starts_with(['\n', '\r', '#']) {
            return;
        }
        if indent > self.indent && self.tokens.last().is_some_and(|token| token.is(":")) {
            self.begin(Bracket::Block);
        } else {
            while self.open.last().is_some_and(|open| indent <= open.indent) {
                self.close();
            }
            self.tokens.push(Token::Break);
        }
        self.indent = indent;
    }

    fn begin(&mut self, bracket: Bracket) {
        if self.depth < DEEPEST {
            self.depth += 1;
            let outer = std::mem::take(&mut self.tokens);
            self.open.push(Open { bracket, indent: self.indent, outer });
        }
    }

    fn close(&mut self) -> bool {
        let Some(open) = self.open.pop() else {
            return false;
        };
        self.depth -= 1;
        let inner = std::mem::replace(&mut self.tokens, open.outer);
        self.tokens.push(Token::Group(open.bracket, inner));
        true
    }

    pub fn follows_member_access(&self) -> bool {
        self.tokens.last().is_some_and(|token| token.is("->") || token.is("-"))
    }
}
