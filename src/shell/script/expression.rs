//! Expressions: literals, operators, comprehensions, and the syntax of calls.

use std::rc::Rc;

use super::Language::{JavaScript, Perl, Python, Ruby};
use super::interpreter::{Interpreter, Tokens, is_constant, is_modifier};
use super::lexer::{Bracket, Piece, Token};
use super::methods::fill_template;
use super::statement::{eat, is_break, take_until};
use super::value::{Arguments, Function, Test, Value};
use crate::shell::partial;

/// Whether a token ends the arguments of a call without brackets.
fn ends_arguments(token: &Token) -> bool {
    match token {
        Token::Keyword(_) => !is_modifier(token),
        Token::Group(Bracket::Curly, inner) => inner.first().is_some_and(|first| first.is("|")),
        _ => is_break(token),
    }
}

impl<'t> Interpreter<'t, '_> {
    pub fn evaluate(&mut self, mut tokens: Tokens<'t>) -> Value<'t> {
        self.expression(&mut tokens)
    }

    pub fn expression(&mut self, rest: &mut Tokens<'t>) -> Value<'t> {
        self.bounded(|this| this.conditional(rest)).unwrap_or_else(|| {
            *rest = &[];
            Value::unknown()
        })
    }

    fn conditional(&mut self, rest: &mut Tokens<'t>) -> Value<'t> {
        let mut value = self.binary(rest, 0);
        let has_else =
            |rest: Tokens| rest.iter().take(32).take_while(|t| !is_break(t)).any(|t| t.is("else"));
        if self.language == Python && has_else(rest) && eat(rest, "if") {
            self.binary(rest, 0);
            eat(rest, "else");
        } else if eat(rest, "?") {
            value = self.expression(rest);
            eat(rest, ":");
        } else {
            return value;
        }
        let other = self.expression(rest);
        self.combine(&value, "||", &other)
    }

    fn precedence(&self, token: &Token) -> Option<usize> {
        match token {
            Token::Keyword("or") | Token::Operator("||" | "??") => Some(0),
            Token::Keyword("and") | Token::Operator("&&") => Some(1),
            Token::Keyword("in" | "not" | "is" | "eq" | "ne")
            | Token::Operator(
                "==" | "===" | "!=" | "!==" | "=~" | "!~" | "<" | ">" | "<=" | ">=",
            ) => Some(2),
            Token::Operator(".") if self.language == Perl => Some(3),
            Token::Operator("+" | "-") => Some(3),
            Token::Operator("/" | "%" | "*") => Some(4),
            _ => None,
        }
    }

    fn binary(&mut self, rest: &mut Tokens<'t>, weakest: usize) -> Value<'t> {
        let mut left = if weakest <= 2 && eat(rest, "not") {
            self.bounded(|this| this.binary(rest, 2))
                .map(|v| v.test().not())
                .unwrap_or_default()
                .into()
        } else {
            self.operand(rest)
        };
        while let [token @ (Token::Keyword(operator) | Token::Operator(operator)), after @ ..] =
            *rest
        {
            let Some(level) = self.precedence(token).filter(|level| *level >= weakest) else {
                break;
            };
            *rest = after;
            if *operator == "not" {
                eat(rest, "in");
            }
            let right = self.binary(rest, level + 1);
            left = self.combine(&left, operator, &right);
        }
        left
    }

    pub fn combine(&mut self, left: &Value<'t>, operator: &str, right: &Value<'t>) -> Value<'t> {
        if !self.system.spend(left.text().len() + right.text().len()) {
            return Value::unknown();
        }
        let tests = matches!(left, Value::Test(_)) || matches!(right, Value::Test(_));
        match (operator, left, right) {
            ("or" | "||", ..) if tests => left.test().or(right.test()).into(),
            ("and" | "&&", ..) => left.test().and(right.test()).into(),
            ("or" | "||" | "??", ..) => if left.is_unknown() { right } else { left }.clone(),
            ("+", Value::List(_), _) => Value::list(left.items().into_iter().chain(right.items())),
            ("-", Value::List(_), _) => left.clone(),
            ("in", Value::Text(part), Value::Text(name))
                if part.starts_with('.') && name.ends_with(partial::MEMBER) =>
            {
                extension_test(right, left).into()
            }
            ("+" | ".", ..) => format!("{}{}", left.text(), right.text()).into(),
            ("/", ..) => partial::join(&left.text(), &right.text()).into(),
            ("%", ..) => fill_template(&left.text(), '%', &Arguments::of(right.spread())).into(),
            ("=~", _, Value::Regex(regex)) => regex_test(regex, &left.text()).into(),
            ("!~", _, Value::Regex(regex)) => regex_test(regex, &left.text()).not().into(),
            ("==" | "===" | "eq", _, Value::Text(_)) => same_name(left, right).into(),
            ("!=" | "!==" | "ne", _, Value::Text(_)) => same_name(left, right).not().into(),
            ("==" | "===" | "eq" | "in", ..) => extension_test(left, right).into(),
            ("!=" | "!==" | "ne" | "not", ..) => extension_test(left, right).not().into(),
            _ => Value::unknown(),
        }
    }

    fn operand(&mut self, rest: &mut Tokens<'t>) -> Value<'t> {
        let prefixes = take_until(rest, |token| !is_modifier(token) && !token.is("!"));
        let primary = self.primary(rest);
        let value = self.postfix(primary, rest);
        let negations = prefixes.iter().filter(|token| token.is("!")).count();
        if negations % 2 == 1 { value.test().not().into() } else { value }
    }

    fn primary(&mut self, rest: &mut Tokens<'t>) -> Value<'t> {
        let start = *rest;
        let Some((first, after)) =
            start.split_first().filter(|(first, _)| !is_break(first) && !first.is(","))
        else {
            return Value::unknown();
        };
        *rest = after;
        if self.language == JavaScript && eat(rest, "=>") {
            let parameters = if let Token::Group(_, inner) = first { inner } else { &start[..1] };
            return self.lambda(parameters, rest);
        }
        match first {
            Token::Number(digits) => (*digits).into(),
            Token::Regex(regex) => Value::Regex(regex),
            Token::Text(pieces) => {
                let mut text = self.interpolate(pieces);
                while let [Token::Text(pieces), after @ ..] = *rest {
                    text += &self.interpolate(pieces);
                    *rest = after;
                }
                text.into()
            }
            Token::Group(bracket, inner) => self.collection(*bracket, inner),
            Token::Keyword("function" | "sub") => self.define(rest),
            Token::Keyword("lambda") => {
                let parameters = take_until(rest, |token| token.is(":"));
                eat(rest, ":");
                self.lambda(parameters, rest)
            }
            Token::Name(name) if eat(rest, ":=") => {
                let value = self.expression(rest);
                self.set(name, value.clone());
                value
            }
            Token::Name(name) => {
                let value = self.lookup(name).unwrap_or_else(|| self.library_value(name));
                let is_variable = name.starts_with(['$', '@']);
                match value {
                    _ if is_constant(name) && value.flag().is_some() => {
                        Test { answer: value.flag(), ..Test::default() }.into()
                    }
                    Value::Library(_) | Value::Function(_) if !is_variable => {
                        self.bare_call(value, rest)
                    }
                    _ => value,
                }
            }
            Token::Operator("-") => match *rest {
                [Token::Number(digits), after @ ..] => {
                    *rest = after;
                    format!("-{digits}").into()
                }
                _ => Value::unknown(),
            },
            Token::Keyword("import") => Value::Library("import".into()),
            Token::Keyword(_) | Token::Operator(_) | Token::Break => Value::unknown(),
        }
    }

    fn interpolate(&mut self, pieces: &'t [Piece<'t>]) -> String {
        let mut text = String::new();
        for piece in pieces {
            match piece {
                Piece::Literal(literal) => text += literal,
                Piece::Code(code) => text += &self.evaluate(code).text(),
            }
        }
        text
    }

    fn lambda(&self, parameters: Tokens<'t>, rest: &mut Tokens<'t>) -> Value<'t> {
        let body = match *rest {
            [Token::Group(Bracket::Curly, inner), after @ ..] if self.language == JavaScript => {
                *rest = after;
                inner
            }
            _ => take_until(rest, |token| token.is(",") || is_break(token)),
        };
        Value::Function(Rc::new(Function { parameters, body }))
    }

    /// Ruby and Perl call without brackets: `open F, ">x"`.
    fn bare_call(&mut self, callee: Value<'t>, rest: &mut Tokens<'t>) -> Value<'t> {
        let is_argument =
            |token: &Token| matches!(token, Token::Name(_) | Token::Text(_)) || is_modifier(token);
        if !matches!(self.language, Ruby | Perl) || !rest.first().is_some_and(is_argument) {
            return callee;
        }
        let tokens = take_until(rest, ends_arguments);
        let arguments = self.arguments_with_block(tokens, rest);
        self.call(&callee, &arguments)
    }

    fn postfix(&mut self, mut value: Value<'t>, rest: &mut Tokens<'t>) -> Value<'t> {
        loop {
            value = match *rest {
                [
                    Token::Operator(dot @ ("." | "?." | "::" | "->")),
                    Token::Name(name),
                    after @ ..,
                ] if self.language != Perl || *dot != "." => {
                    *rest = after;
                    self.member(&value, name, rest)
                }
                [Token::Group(Bracket::Round, inner), after @ ..] => {
                    *rest = after;
                    let arguments = self.arguments_with_block(inner, rest);
                    self.call(&value, &arguments)
                }
                [Token::Group(bracket, inner), after @ ..]
                    if *bracket == Bracket::Square
                        || (self.language == Perl && *bracket == Bracket::Curly) =>
                {
                    *rest = after;
                    self.subscript(&value, inner)
                }
                _ => return value,
            };
        }
    }

    fn member(&mut self, value: &Value<'t>, name: &'t str, rest: &mut Tokens<'t>) -> Value<'t> {
        let inner: Tokens = match *rest {
            [Token::Group(Bracket::Round, inner), after @ ..] => {
                *rest = after;
                inner
            }
            _ if self.language == Ruby && !matches!(value, Value::Library(_)) => &[],
            _ => {
                let attribute = self.attribute(value, name);
                return self.bare_call(attribute, rest);
            }
        };
        let arguments = self.arguments_with_block(inner, rest);
        self.method(value, name, &arguments)
    }

    fn arguments_with_block(&mut self, tokens: Tokens<'t>, rest: &mut Tokens<'t>) -> Arguments<'t> {
        let mut arguments = self.arguments(tokens);
        if let (Ruby, [Token::Group(Bracket::Curly, inner), after @ ..]) = (self.language, *rest) {
            *rest = after;
            let mut body = inner.as_slice();
            let mut parameters: Tokens = &[];
            if eat(&mut body, "|") {
                parameters = take_until(&mut body, |token| token.is("|"));
                eat(&mut body, "|");
            }
            arguments.positional.push(Value::Function(Rc::new(Function { parameters, body })));
        }
        arguments
    }

    fn arguments(&mut self, mut rest: Tokens<'t>) -> Arguments<'t> {
        if self.language == Python && rest.iter().any(|token| token.is("for")) {
            return Arguments::of(vec![self.collection(Bracket::Square, rest)]);
        }
        let mut arguments = Arguments::default();
        while !rest.is_empty() {
            if let [Token::Name(name), Token::Operator("=" | ":"), after @ ..] = rest {
                rest = after;
                arguments.named.push(((*name).into(), self.expression(&mut rest)));
            } else if let [Token::Operator("*"), Token::Operator("*"), after @ ..] = rest {
                rest = after;
                if let Value::Map(entries) = self.expression(&mut rest) {
                    arguments.named.extend(entries.borrow().iter().cloned());
                }
            } else if eat(&mut rest, "*") || eat(&mut rest, "...") {
                arguments.positional.extend(self.expression(&mut rest).items());
            } else {
                arguments.positional.push(self.expression(&mut rest));
            }
            self.block(take_until(&mut rest, |token| token.is(",")));
            eat(&mut rest, ",");
        }
        arguments
    }

    pub fn sequence(&mut self, tokens: Tokens<'t>) -> Vec<Value<'t>> {
        self.arguments(tokens).positional
    }

    fn collection(&mut self, bracket: Bracket, inner: Tokens<'t>) -> Value<'t> {
        let has = |spelling: &str| inner.iter().any(|token| token.is(spelling));
        if self.language == Python && has("for") {
            let mut clauses = inner;
            let element = take_until(&mut clauses, |token| token.is("for"));
            let results = if element.iter().any(|token| token.is(":")) {
                Value::map(Vec::new())
            } else {
                Value::list([])
            };
            self.scope(None, |this| this.comprehension(element, clauses, &results));
            return results;
        }
        match bracket {
            Bracket::Block => self.block(inner),
            Bracket::Round if !has(",") => self.block(inner),
            Bracket::Round if self.language == Perl && has("=>") => self.dictionary(inner),
            Bracket::Curly if self.language != Python || has(":") || inner.is_empty() => {
                self.dictionary(inner)
            }
            _ => Value::list(self.sequence(inner)),
        }
    }

    fn dictionary(&mut self, inner: Tokens<'t>) -> Value<'t> {
        let map = Value::map(Vec::new());
        for mut entry in
            inner.split(|token| token.is(",") || is_break(token)).filter(|entry| !entry.is_empty())
        {
            let key = take_until(&mut entry, |token| token.is(":") || token.is("=>"));
            let value = self.evaluate(entry.get(1..).unwrap_or(key));
            match key {
                [Token::Name(name)] if self.language != Python => map.set((*name).into(), value),
                _ if entry.is_empty() => {}
                _ => map.set(self.evaluate(key).text(), value),
            }
        }
        map
    }

    fn comprehension(&mut self, element: Tokens<'t>, mut clauses: Tokens<'t>, results: &Value<'t>) {
        let next_clause = |token: &Token| token.is("for") || token.is("if");
        let go_on = |this: &mut Self, clauses| {
            this.bounded(|this| {
                this.comprehension(element, clauses, results);
                Value::unknown()
            })
            .unwrap_or_else(Value::unknown)
        };
        if eat(&mut clauses, "for") {
            let pattern = take_until(&mut clauses, |token| token.is("in"));
            eat(&mut clauses, "in");
            for item in self.evaluate(take_until(&mut clauses, next_clause)).items() {
                self.bind(pattern, item);
                self.round(|this| go_on(this, clauses));
            }
        } else if eat(&mut clauses, "if") {
            let test = self.evaluate(take_until(&mut clauses, next_clause)).test();
            if test.answer != Some(false) {
                self.endings = test.if_true.or(self.endings.take());
                go_on(self, clauses);
            }
        } else if let Value::Map(_) = results {
            results.merge(&self.dictionary(element));
        } else {
            let value = self.evaluate(element);
            results.push(self.narrowed(value));
        }
    }

    fn subscript(&mut self, value: &Value<'t>, inner: Tokens<'t>) -> Value<'t> {
        if let Some(colon) = inner.iter().position(|token| token.is(":")) {
            let from = self.evaluate(&inner[..colon]).text().parse().unwrap_or(0);
            return match value {
                Value::List(_) => Value::list(value.items().into_iter().skip(from)),
                _ => Value::unknown(),
            };
        }
        let key = match inner {
            [Token::Name(bare)] if self.language == Perl && !bare.starts_with('$') => {
                (*bare).into()
            }
            _ => self.block(inner),
        };
        match value {
            Value::Library(name) if &**name == "Dir" => {
                self.method(value, "glob", &Arguments::of(vec![key]))
            }
            Value::Library(_) => self.library_member(value, &key.text()),
            // Only a `defaultdict` survives the look-up of a key that it lacks.
            Value::Map(_)
                if self.language == Python
                    && (!key.is_unknown() || key.text().contains(partial::MEMBER))
                    && value.get(&key.text()).is_none() =>
            {
                let default = Value::list([]);
                value.set(key.text(), default.clone());
                default
            }
            Value::List(_) if key.is_unknown() => value.get("0").unwrap_or_else(Value::unknown),
            _ => value.get(&key.text()).unwrap_or_else(Value::unknown),
        }
    }
}

pub fn regex_test(regex: &str, name: &str) -> Test {
    partial::endings_of_regex(regex)
        .map(|endings| Test::ends_with(name, endings))
        .unwrap_or_default()
}

/// Decided only for the names of files: other values may come from a branch that was not taken.
fn same_name(left: &Value, right: &Value) -> Test {
    let one = left.text();
    let other = right.text();
    let is_file = partial::split_extension(&one).1.ends_with(char::is_alphabetic)
        && !one.contains(char::is_whitespace);
    // `resolve()` and `relative_to()` are not followed, so a difference in the folders proves nothing.
    let is_plain = one == other || partial::file_name(&one) != partial::file_name(&other);
    if is_file && is_plain && partial::is_known(&one) && partial::is_known(&other) {
        Test { answer: Some(one == other), ..Test::default() }
    } else {
        extension_test(left, right)
    }
}

/// `p.suffix == ".py"` and `name in ("a.md", …)`. Other comparisons are left undecided.
pub fn extension_test(extension: &Value, allowed: &Value) -> Test {
    let allowed: Vec<String> = match allowed {
        Value::Map(_) => Value::list(allowed.items()).strings(),
        _ => allowed.strings(),
    };
    let text = extension.text();
    let all = |test: fn(&String) -> bool| !allowed.is_empty() && allowed.iter().all(test);
    let is_extension = text.starts_with('.') && all(|one| one.starts_with('.'));
    if is_extension || (text.ends_with(partial::MEMBER) && all(|one| one.contains('.'))) {
        Test::ends_with(&text, allowed)
    } else {
        Test::default()
    }
}
