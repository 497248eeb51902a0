//! The lexer's other half: strings, heredocs and regexes, whose contents must not be read as code.

use super::Language::{Awk, JavaScript, Perl, Python, Ruby};
use super::lexer::{Bracket, DEEPEST, Lexer, Piece, Token};

#[derive(Clone, Copy)]
struct Style {
    escapes: bool,
    interpolates: bool,
}

const RAW: Style = Style { escapes: false, interpolates: false };
const ESCAPED: Style = Style { escapes: true, interpolates: false };
const INTERPOLATED: Style = Style { escapes: true, interpolates: true };

impl<'s> Lexer<'s> {
    /// Reads the quoted construct that starts here, if there is one.
    pub fn quoted(&mut self, operand: bool) -> Option<Token<'s>> {
        match (self.language, *self.rest.as_bytes().first()?) {
            (Python, _) => self.python_string(),
            (_, b'/') if operand => Some(Token::Regex(self.delimited())),
            (JavaScript | Awk, b'"' | b'\'') => Some(self.string(1, ESCAPED)),
            (_, b'"' | b'`') => Some(self.string(1, INTERPOLATED)),
            (_, b'\'') => Some(self.string(1, RAW)),
            (Ruby | Perl, b'<') => self.heredoc().or_else(|| self.angle_glob(operand)),
            (Ruby, b'%') => self.quote_operator(&["%w", "%q", "%Q", "%r", "%i"]),
            (Perl, _) if !self.follows_member_access() => {
                self.quote_operator(&["qw", "qq", "qr", "q", "m", "s", "tr", "y"])
            }
            _ => None,
        }
    }

    fn python_string(&mut self) -> Option<Token<'s>> {
        let letters = self.rest.bytes().take(2).take_while(|b| b"rbfuRBFU".contains(b)).count();
        let (prefix, after) = self.rest.split_at(letters);
        if !after.starts_with(['"', '\'']) {
            return None;
        }
        self.take(letters);
        let triple = after.starts_with("\"\"\"") || after.starts_with("'''");
        let style = Style {
            escapes: !prefix.contains(['r', 'R']),
            interpolates: prefix.contains(['f', 'F']),
        };
        Some(self.string(if triple { 3 } else { 1 }, style))
    }

    fn string(&mut self, quote_bytes: usize, style: Style) -> Token<'s> {
        let quote = self.take(quote_bytes);
        self.string_body(Some(quote), style)
    }

    fn string_body(&mut self, quote: Option<&str>, style: Style) -> Token<'s> {
        let mut pieces = Vec::new();
        let mut literal = String::new();
        loop {
            literal += self.take_while(|c| !matches!(c, '\\' | '"' | '\'' | '`' | '{' | '$' | '#'));
            if self.rest.is_empty() || quote.is_some_and(|quote| self.rest.starts_with(quote)) {
                self.take(quote.map_or(0, str::len));
                pieces.push(Piece::Literal(literal));
                return Token::Text(pieces);
            }
            if self.rest.starts_with('\\') {
                self.take(1);
                match self.take(1) {
                    "n" if style.escapes => literal.push('\n'),
                    "t" if style.escapes => literal.push('\t'),
                    "0" if style.escapes => literal.push('\0'),
                    "\n" if style.escapes => {}
                    same @ ("\\" | "\"" | "'" | "`" | "$") if style.escapes => literal += same,
                    other => literal.extend(["\\", other]),
                }
            } else if let Some(code) = style.interpolates.then(|| self.interpolation()).flatten() {
                pieces.push(Piece::Literal(std::mem::take(&mut literal)));
                pieces.push(Piece::Code(code));
            } else {
                literal += self.take(1);
            }
        }
    }

    fn interpolation(&mut self) -> Option<Vec<Token<'s>>> {
        let opener = match self.language {
            Python if self.rest.starts_with("{{") => {
                self.take(1);
                return None;
            }
            Python => "{",
            Ruby => "#{",
            _ => "${",
        };
        if self.depth >= DEEPEST {
            return None;
        }
        if let Some(code) = self.rest.strip_prefix(opener) {
            // In a format spec such as `{n:#x}` or `{s:'>9}`, `#` and quotes are not code.
            let simple =
                code.find(['}', '{', '(', '[', '\n']).filter(|end| code[*end..].starts_with('}'));
            let spec = simple.filter(|end| self.language == Python && code[..*end].contains(':'));
            if let Some(end) = spec {
                self.rest = &code[end + 1..];
                return Some(vec![Token::Name(code[..end].split(':').next()?)]);
            }
            let mut inner = Lexer::new(self.language, code, self.depth + 1);
            let tokens = inner.run(true);
            self.rest = inner.rest;
            return Some(tokens);
        }
        if self.language != Perl {
            return None;
        }
        let name = self.rest.strip_prefix('$')?;
        let length = name.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(name.len());
        if length == 0 {
            return None;
        }
        let mut tokens = vec![Token::Name(self.take(length + 1))];
        if self.rest.starts_with(['[', '{']) {
            let index = Lexer::new(Perl, self.delimited(), self.depth + 1).run(false);
            tokens.push(Token::Group(Bracket::Square, index));
        }
        Some(tokens)
    }

    /// Reads from the delimiter here to its partner, and returns what lies between.
    fn delimited(&mut self) -> &'s str {
        let opener = self.take(1).chars().next().unwrap_or('/');
        self.up_to_partner(opener)
    }

    fn up_to_partner(&mut self, opener: char) -> &'s str {
        let closer = "([{<".find(opener).map_or(opener, |at| b")]}>"[at].into());
        let mut depth = 1;
        let mut escaped = false;
        let mut in_class = false;
        let body = self.take_while(|c| {
            if std::mem::take(&mut escaped) {
                return true;
            }
            match c {
                '\\' => escaped = true,
                '[' | ']' if opener == '/' => in_class = c == '[',
                _ if c == closer && !in_class => depth -= 1,
                _ if c == opener && opener != closer => depth += 1,
                _ => {}
            }
            depth > 0
        });
        self.take(1);
        body
    }

    fn quote_operator(&mut self, operators: &[&str]) -> Option<Token<'s>> {
        let delimiters = ['(', '[', '{', '<', '/', '|', '!', '#', '~'];
        let starts =
            |op: &&&str| self.rest.strip_prefix(**op).is_some_and(|r| r.starts_with(delimiters));
        let operator = *operators.iter().find(starts)?;
        self.take(operator.len());
        let opener = self.rest.chars().next()?;
        let body = self.delimited();
        let text = |text: &str| Token::Text(vec![Piece::Literal(text.to_owned())]);
        Some(match operator {
            "qw" | "%w" | "%i" => {
                let items = body.split_whitespace().flat_map(|w| [text(w), Token::Operator(",")]);
                Token::Group(Bracket::Square, items.collect())
            }
            "q" | "%q" => text(body),
            "qq" | "%Q" => self.nested(body).string_body(None, INTERPOLATED),
            "s" | "tr" | "y" if "([{<".contains(opener) => {
                self.take_while(char::is_whitespace);
                Token::Regex(self.delimited())
            }
            "s" | "tr" | "y" => Token::Regex(self.up_to_partner(opener)),
            _ => Token::Regex(body),
        })
    }

    fn nested(&self, source: &'s str) -> Self {
        Lexer::new(self.language, source, self.depth + 1)
    }

    fn heredoc(&mut self) -> Option<Token<'s>> {
        let marker = self.rest.strip_prefix("<<")?.trim_start_matches(['~', '-']);
        let name = marker.trim_start_matches(['"', '\'']);
        let length = name.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')?;
        if !name.starts_with(|c: char| c.is_ascii_uppercase()) {
            return None;
        }
        let after = name.get(length + marker.len() - name.len()..)?;
        let body = after.get(after.find('\n')? + 1 + self.heredoc_bytes..)?;
        let lines = body.split_inclusive('\n');
        let text: String = lines.take_while(|line| line.trim() != &name[..length]).collect();
        self.heredoc_bytes +=
            text.len() + body[text.len()..].find('\n').unwrap_or(body.len() - text.len());
        self.rest = after;
        Some(Token::Text(vec![Piece::Literal(text)]))
    }

    /// Perl's `<src/*.c>`, as the call to `glob` that it stands for.
    fn angle_glob(&mut self, operand: bool) -> Option<Token<'s>> {
        let inside = self.rest[1..].split(['>', '<', '\n', ';']).next()?;
        if self.language != Perl || !operand || !inside.contains('*') {
            return None;
        }
        let pattern = self.delimited();
        let pattern = self.nested(pattern).string_body(None, INTERPOLATED);
        let call = vec![Token::Name("glob"), Token::Group(Bracket::Round, vec![pattern])];
        Some(Token::Group(Bracket::Round, call))
    }
}
