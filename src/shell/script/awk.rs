//! What an awk program does besides printing to standard output.

use super::Language;
use super::lexer::{Bracket, Token, tokenize};
use crate::shell::partial;

#[derive(Default)]
pub struct Findings {
    /// The targets of `print >` and `print >>`.
    pub written: Vec<String>,
    /// Whether it starts other programs, by a pipe or `system`.
    pub runs_commands: bool,
}

/// `variables` holds those given on the command line, later ones first in rank.
pub fn examine(source: &str, variables: Vec<(String, String)>) -> Findings {
    let mut reader = Reader { variables, findings: Findings::default() };
    reader.statements(&tokenize(Language::Awk, source));
    reader.findings
}

struct Reader {
    variables: Vec<(String, String)>,
    findings: Findings,
}

/// Bounds the work for programs that assign or double strings without end.
const MOST_VARIABLES: usize = 64;
const LONGEST_VALUE: usize = 1024;

impl Reader {
    fn statements(&mut self, tokens: &[Token]) {
        for statement in tokens.split(|token| matches!(token, Token::Break)) {
            if let [Token::Name(name), Token::Operator("="), value @ ..] = statement
                && self.variables.len() < MOST_VARIABLES
            {
                self.variables.push(((*name).to_owned(), self.concatenate(value)));
            }
            let mut printing = false;
            for (at, token) in statement.iter().enumerate() {
                match token {
                    Token::Name("print" | "printf") => printing = true,
                    Token::Name("system") | Token::Operator("|" | "@") => {
                        self.findings.runs_commands = true;
                    }
                    Token::Operator(">" | ">>") if std::mem::take(&mut printing) => {
                        self.findings.written.push(self.concatenate(&statement[at + 1..]));
                    }
                    Token::Group(_, inner) => self.statements(inner),
                    _ => {}
                }
            }
        }
    }

    fn concatenate(&self, tokens: &[Token]) -> String {
        if let [Token::Name("sprintf"), Token::Group(_, inner)] = tokens {
            let format = inner.first().and_then(Token::literal).unwrap_or("%s");
            return super::methods::fill_template(format, '%', &super::value::Arguments::default());
        }
        let mut text = String::new();
        for token in tokens.iter().take_while(|token| !token.is("else")) {
            text += &match token {
                Token::Group(Bracket::Round, inner) => self.concatenate(inner),
                Token::Name(name) => {
                    let known = self.variables.iter().rfind(|(key, _)| key == name);
                    known.map_or_else(partial::unknown, |(_, value)| value.clone())
                }
                _ => token.literal().map_or_else(partial::unknown, str::to_owned),
            };
            if text.len() > LONGEST_VALUE {
                return partial::unknown();
            }
        }
        text
    }
}
