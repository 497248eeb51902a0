//! Statements. Every branch is followed, except where a file's name decides the condition.

use std::rc::Rc;

use super::Language::{Perl, Python, Ruby};
use super::interpreter::{Interpreter, Tokens, is_modifier};
use super::lexer::{Bracket, Token};
use super::value::{Arguments, Class, Function, Test, Value};

/// How far to look for the `=` of an assignment. Unbounded, a long line would be quadratic.
const LONGEST_TARGET: usize = 24;

/// Takes the tokens before the first that `stop` accepts.
pub fn take_until<'t>(rest: &mut Tokens<'t>, stop: impl Fn(&Token) -> bool) -> Tokens<'t> {
    let (taken, after) = rest.split_at(rest.iter().position(stop).unwrap_or(rest.len()));
    *rest = after;
    taken
}

pub fn eat(rest: &mut Tokens, spelling: &str) -> bool {
    let found = rest.first().is_some_and(|token| token.is(spelling));
    *rest = &rest[usize::from(found)..];
    found
}

pub fn is_break(token: &Token) -> bool {
    matches!(token, Token::Break)
}

fn leaves_round(body: Tokens) -> bool {
    let last = body.split(is_break).rfind(|statement| !statement.is_empty());
    matches!(last, Some([Token::Keyword("continue" | "next" | "return"), ..]))
}

impl<'t> Interpreter<'t, '_> {
    /// Runs the statements and returns the value of the last.
    pub fn block(&mut self, tokens: Tokens<'t>) -> Value<'t> {
        self.hoist_functions(tokens);
        let mut rest = tokens;
        let mut last = Value::unknown();
        while !rest.is_empty() && !self.skipping {
            let before = rest.len();
            // A comma here parts the declarations of `const a = 1, b = 2`.
            if !is_break(&rest[0]) && !rest[0].is(",") {
                match self.bounded(|this| this.statement(&mut rest)) {
                    Some(value) => last = value,
                    None => break,
                }
            }
            rest = &rest[usize::from(rest.len() == before)..];
        }
        last
    }

    fn hoist_functions(&mut self, tokens: Tokens<'t>) {
        self.system.spend(tokens.len());
        for (at, token) in tokens.iter().enumerate() {
            if matches!(token, Token::Keyword("function" | "sub")) {
                self.define(&mut &tokens[at + 1..]);
            }
        }
    }

    fn statement(&mut self, rest: &mut Tokens<'t>) -> Value<'t> {
        let start = *rest;
        *rest = &start[1..];
        match &start[0] {
            token if is_modifier(token) => {}
            Token::Keyword("def" | "function" | "sub") => return self.define(rest),
            Token::Keyword("class") => self.class(rest),
            Token::Keyword("import" | "from") if self.language == Python => {
                self.import(start, rest);
            }
            Token::Keyword("import")
                if !matches!(rest.first(), Some(Token::Group(Bracket::Round, _))) =>
            {
                self.import_module(rest);
            }
            Token::Keyword("for" | "foreach") => self.for_loop(rest),
            Token::Keyword(word @ ("if" | "elif" | "elsif" | "unless" | "while")) => {
                self.branch(rest, *word == "unless");
            }
            Token::Keyword("with") => self.with(rest),
            Token::Keyword("global" | "nonlocal") => self.make_global(take_until(rest, is_break)),
            Token::Keyword("else" | "try" | "except" | "finally" | "catch" | "do" | "eval") => {
                if !rest.first().is_some_and(|token| token.is("if")) {
                    self.header(rest);
                    let body = self.body(rest);
                    self.block(body);
                }
            }
            Token::Keyword(word @ ("return" | "yield")) => self.hand_back(rest, *word == "yield"),
            Token::Keyword("next") if matches!(self.language, Perl | Ruby) => {
                let negated = eat(rest, "unless") || !eat(rest, "if");
                let test = self.expression(rest).test();
                self.guarded(if negated { test.not() } else { test }, &start[..1]);
            }
            Token::Group(Bracket::Curly | Bracket::Block, inner)
                if !rest.first().is_some_and(|t| t.is("=")) =>
            {
                return self.block(inner);
            }
            _ => {
                *rest = start;
                return self.simple_statement(rest);
            }
        }
        Value::unknown()
    }

    fn simple_statement(&mut self, rest: &mut Tokens<'t>) -> Value<'t> {
        if self.language == Perl {
            let line =
                take_until(&mut { *rest }, |t| is_break(t) || t.is("for") || t.is("foreach"));
            if let [Token::Keyword(_), after @ ..] = &rest[line.len()..] {
                *rest = after;
                let list = self.evaluate(take_until(rest, is_break));
                self.each(&[Token::Name("$_")], &list, line);
                return Value::unknown();
            }
            self.system.spend(line.len());
        }
        let ends_target = |token: &Token| {
            is_break(token)
                || matches!(token, Token::Operator("=" | "+=" | "/=" | ".=" | "||=" | "=>"))
        };
        let near = rest.iter().take(LONGEST_TARGET).position(ends_target);
        let adjacent =
            |pair: &[Token]| matches!(pair, [Token::Name(_), Token::Name(_) | Token::Text(_)]);
        let Some((target, [Token::Operator(operator), after @ ..])) =
            near.map(|at| rest.split_at(at))
        else {
            return self.expression(rest);
        };
        if *operator == "=>" || target.windows(2).any(adjacent) {
            return self.expression(rest);
        }
        *rest = after;
        let is_chained = matches!(after, [Token::Name(_), Token::Operator("="), ..]);
        let chained =
            is_chained.then(|| self.bounded(|this| this.simple_statement(rest))).flatten();
        let mut value = chained.unwrap_or_else(|| self.tuple(rest));
        if let Some(binary) = operator.strip_suffix('=').filter(|binary| !binary.is_empty()) {
            let old = self.evaluate(target);
            value = self.combine(&old, binary, &value);
        }
        if matches!(target, [Token::Name(name)] if name.starts_with('@')) && self.language == Perl {
            value = Value::list(value.spread().iter().flat_map(Value::spread));
        }
        self.bind(target, value.clone());
        value
    }

    /// One expression, or in Python and Ruby several with commas between.
    fn tuple(&mut self, rest: &mut Tokens<'t>) -> Value<'t> {
        let mut items = vec![self.expression(rest)];
        while matches!(self.language, Python | Ruby) && eat(rest, ",") {
            items.push(self.expression(rest));
        }
        if items.len() == 1 { items.remove(0) } else { Value::list(items) }
    }

    fn hand_back(&mut self, rest: &mut Tokens<'t>, yields: bool) {
        let many = eat(rest, "from") || eat(rest, "*");
        let value = self.tuple(rest);
        let items = if many { value.items() } else { self.narrowed(value.clone()) };
        match self.frames.last_mut() {
            Some(frame) if yields => frame.yielded.extend(items),
            Some(frame) if frame.returned.as_ref().is_none_or(Value::is_unknown) => {
                frame.returned = Some(value);
            }
            _ => {}
        }
    }

    /// What stands between a keyword and its body.
    fn header(&self, rest: &mut Tokens<'t>) -> Tokens<'t> {
        match (self.language, *rest) {
            (Python, _) => take_until(rest, |token| token.is(":") || is_break(token)),
            (Ruby, _) => take_until(rest, |token| token.is("then") || is_break(token)),
            (_, [Token::Group(Bracket::Round, inner), after @ ..]) => {
                *rest = after;
                inner
            }
            _ => &[],
        }
    }

    fn body(&self, rest: &mut Tokens<'t>) -> Tokens<'t> {
        if self.language == Ruby {
            return take_until(rest, |token| token.is("else") || token.is("elsif"));
        }
        let one_line = eat(rest, ":");
        if !one_line {
            take_until(rest, |token| !is_break(token));
        }
        match *rest {
            [Token::Group(Bracket::Curly | Bracket::Block, inner), after @ ..] => {
                *rest = after;
                inner
            }
            _ => take_until(rest, is_break),
        }
    }

    pub fn define(&mut self, rest: &mut Tokens<'t>) -> Value<'t> {
        eat(rest, "*");
        let name = match *rest {
            [Token::Name(name), after @ ..] => {
                *rest = after;
                Some(*name)
            }
            _ => None,
        };
        let parameters = match self.header(rest) {
            [Token::Group(Bracket::Round, inner), ..] if matches!(self.language, Python | Ruby) => {
                inner
            }
            bare => bare,
        };
        if self.language != Python && eat(rest, ":") {
            take_until(rest, |token| {
                matches!(token, Token::Group(Bracket::Curly, _) | Token::Break)
            });
        }
        let function = Value::Function(Rc::new(Function { parameters, body: self.body(rest) }));
        if let Some(name) = name {
            self.methods.insert(name, function.clone());
            self.set(name, function.clone());
        }
        function
    }

    /// Without a constructor, a class is taken for a dataclass of its annotated fields.
    fn class(&mut self, rest: &mut Tokens<'t>) {
        let header = self.header(rest);
        let body = self.body(rest);
        let mut outer = std::mem::take(&mut self.methods);
        if let Some(Token::Group(Bracket::Round, bases)) = header.get(1) {
            for base in bases.iter().rev() {
                if let Token::Name(name) = base
                    && let Some(Value::Class(base)) = self.lookup(name)
                {
                    self.methods.extend(base.methods.clone());
                }
            }
        }
        self.block(body);
        outer.extend(self.methods.clone());
        let methods = std::mem::replace(&mut self.methods, outer);
        let field = |line: Tokens| match line {
            [Token::Name(name), Token::Operator(":"), ..] => Some((*name).to_owned()),
            _ => None,
        };
        let class = Class { fields: body.split(is_break).filter_map(field).collect(), methods };
        self.bind(header.get(..1).unwrap_or_default(), Value::Class(Rc::new(class)));
    }

    fn import(&mut self, start: Tokens<'t>, rest: &mut Tokens<'t>) {
        let dotted = |tokens: Tokens| -> String {
            let spelling = |token: &Token| match token {
                Token::Name(text) | Token::Operator(text) => (*text).to_owned(),
                _ => String::new(),
            };
            tokens.iter().map(spelling).collect()
        };
        let mut module = String::new();
        if start[0].is("from") {
            module = dotted(take_until(rest, |token| token.is("import") || is_break(token))) + ".";
            eat(rest, "import");
        }
        let names = match take_until(rest, is_break) {
            [Token::Group(_, inner)] => inner,
            names => names,
        };
        for mut item in names.split(|token| token.is(",")) {
            let original = take_until(&mut item, |token| token.is("as"));
            if let ([_, Token::Name(name)], _) | ([], [Token::Name(name)]) = (item, original) {
                self.set(name, Value::Library(format!("{module}{}", dotted(original)).into()));
            }
        }
    }

    /// JavaScript's `import a, * as b, { c as d } from "module"`.
    fn import_module(&mut self, rest: &mut Tokens<'t>) {
        let mut line = take_until(rest, is_break);
        let bindings = take_until(&mut line, |token| token.is("from"));
        let module = line.get(1).and_then(Token::literal).unwrap_or_default();
        for binding in bindings.split(|token| token.is(",")).filter(|binding| !binding.is_empty()) {
            self.bind(
                &binding[binding.len() - 1..],
                Value::Library(module.trim_start_matches("node:").into()),
            );
        }
    }

    fn with(&mut self, rest: &mut Tokens<'t>) {
        let items = match self.header(rest) {
            [Token::Group(Bracket::Round, inner)] => inner,
            items => items,
        };
        let mut managers = Vec::new();
        for mut item in items.split(|token| token.is(",")) {
            let value = self.evaluate(take_until(&mut item, |token| token.is("as")));
            self.bind(item.get(1..).unwrap_or_default(), value.clone());
            managers.push(value);
        }
        let body = self.body(rest);
        self.block(body);
        for manager in managers.iter().filter(|manager| matches!(manager, Value::Map(_))) {
            self.method(manager, "__exit__", &Arguments::default());
        }
    }

    fn for_loop(&mut self, rest: &mut Tokens<'t>) {
        let before = match self.language {
            Python | Ruby => &[],
            _ => take_until(rest, |token| matches!(token, Token::Group(..) | Token::Break)),
        };
        let mut header = self.header(rest);
        let (pattern, list) = if self.language == Perl {
            let list = self.sequence(header).iter().flat_map(Value::spread).collect::<Vec<_>>();
            (if before.is_empty() { &[Token::Name("$_")] } else { before }, Value::list(list))
        } else {
            let pattern = take_until(&mut header, |token| token.is("in") || token.is("of"));
            (pattern, self.tuple(&mut header.get(1..).unwrap_or_default()))
        };
        let body = self.body(rest);
        self.each(pattern, &list, body);
    }

    fn each(&mut self, pattern: Tokens<'t>, list: &Value<'t>, body: Tokens<'t>) {
        // A list that looks empty was filled in a way that we did not follow.
        let items = Some(list.items()).filter(|items| !items.is_empty());
        for item in items.unwrap_or_else(|| vec![Value::unknown()]) {
            self.bind(pattern, item);
            self.round(|this| this.block(body));
        }
    }

    fn branch(&mut self, rest: &mut Tokens<'t>, negated: bool) {
        let header = self.header(rest);
        let test = self.block(header).test();
        let test = if negated { test.not() } else { test };
        let body = self.body(rest);
        let taken = test.answer == Some(true);
        self.guarded(test, body);
        if taken {
            self.skip_alternatives(rest);
        }
    }

    fn skip_alternatives(&self, rest: &mut Tokens<'t>) {
        loop {
            let mut after = *rest;
            take_until(&mut after, |token| !is_break(token));
            if !["else", "elif", "elsif"].iter().any(|word| eat(&mut after, word)) {
                return;
            }
            eat(&mut after, "if");
            self.header(&mut after);
            self.body(&mut after);
            *rest = after;
        }
    }

    fn guarded(&mut self, test: Test, body: Tokens<'t>) {
        if test.answer == Some(false) {
            return;
        }
        let outer = self.endings.clone();
        self.endings = test.if_true.or_else(|| outer.clone());
        if !matches!(body, [Token::Keyword("next")]) {
            self.block(body);
        }
        self.endings = outer;
        if leaves_round(body) {
            self.skipping |= test.answer == Some(true);
            self.endings = test.if_false.or(self.endings.take());
        }
    }
}
