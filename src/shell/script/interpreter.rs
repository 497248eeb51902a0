//! The evaluator's state: variables, the calls in progress, and its bounds.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::lexer::{Bracket, Token};
use super::value::{Arguments, Function, Value};
use super::{Language, System};
use crate::shell::partial;

/// Nested expressions, blocks and calls beyond this are not followed.
const DEEPEST: usize = 120;
/// The price of one evaluation step, in the units of [`System::spend`].
const STEP: usize = 16;

pub type Tokens<'t> = &'t [Token<'t>];

pub struct Interpreter<'t, 'w> {
    pub language: Language,
    pub system: &'w mut dyn System,
    pub arguments: Vec<String>,
    pub input: Rc<str>,
    pub files_read: BTreeSet<Rc<str>>,
    /// The endings that the enclosing conditions allow for a list's items.
    pub endings: Option<Vec<String>>,
    /// Set when a condition on the file's name certainly skips the rest of this round.
    pub skipping: bool,
    pub frames: Vec<Frame<'t>>,
    variables: BTreeMap<&'t str, Value<'t>>,
    /// The methods of every class by name, for a receiver whose class is not known.
    pub methods: BTreeMap<&'t str, Value<'t>>,
    depth: usize,
}

#[derive(Default)]
pub struct Frame<'t> {
    /// `None` for a comprehension, which is a scope but not a call.
    function: Option<Rc<Function<'t>>>,
    globals: Vec<&'t str>,
    shadowed: Vec<(&'t str, Option<Value<'t>>)>,
    pub returned: Option<Value<'t>>,
    pub yielded: Vec<Value<'t>>,
}

impl<'t, 'w> Interpreter<'t, 'w> {
    pub fn new(
        language: Language,
        arguments: &[String],
        input: &str,
        system: &'w mut dyn System,
    ) -> Self {
        let mut variables = BTreeMap::new();
        if matches!(language, Language::Perl | Language::Ruby) {
            variables.insert("ARGV", Value::texts(arguments.iter().map(String::as_str)));
        }
        system.spend(input.len());
        Self {
            language,
            system,
            arguments: arguments.to_vec(),
            input: input.into(),
            files_read: BTreeSet::new(),
            endings: None,
            skipping: false,
            frames: Vec::new(),
            variables,
            methods: BTreeMap::new(),
            depth: 0,
        }
    }

    /// Runs `step` one level deeper, unless the depth or the work budget is used up.
    pub fn bounded(&mut self, step: impl FnOnce(&mut Self) -> Value<'t>) -> Option<Value<'t>> {
        if self.depth >= DEEPEST || !self.system.spend(STEP) {
            return None;
        }
        self.depth += 1;
        let value = step(self);
        self.depth -= 1;
        let size = match &value {
            Value::Text(text) => text.len(),
            Value::List(items) => items.borrow().len(),
            _ => 0,
        };
        self.system.spend(size).then_some(value)
    }

    /// Perl writes one variable as `@a`, `$a[0]` and `${a}`.
    fn key(&self, name: &'t str) -> &'t str {
        match name.strip_prefix(['$', '@']) {
            Some(bare) if self.language == Language::Perl && name != "@_" => bare,
            _ => name,
        }
    }

    pub fn lookup(&self, name: &'t str) -> Option<Value<'t>> {
        self.variables.get(self.key(name)).cloned()
    }

    pub fn set(&mut self, name: &'t str, value: Value<'t>) {
        let key = self.key(name);
        // A flag that is set twice is no constant, and either branch may be the one taken.
        let is_reset =
            is_constant(name) && value.flag().is_some() && self.variables.contains_key(key);
        let old = self.variables.insert(key, if is_reset { Value::unknown() } else { value });
        if let Some(frame) = self.frames.last_mut().filter(|frame| !frame.globals.contains(&key)) {
            frame.shadowed.push((key, old));
        }
    }

    pub fn make_global(&mut self, names: Tokens<'t>) {
        let names = names
            .iter()
            .take(64)
            .filter_map(|token| if let Token::Name(name) = token { Some(*name) } else { None });
        if let Some(frame) = self.frames.last_mut() {
            frame.globals.extend(names);
        }
    }

    /// Assigns to a name, an attribute, an element, or a pattern such as `a, (b, c)` or `{a, b}`.
    pub fn bind(&mut self, pattern: Tokens<'t>, value: Value<'t>) {
        let skip = pattern.iter().take_while(|token| is_modifier(token) || token.is("*")).count();
        let pattern = &pattern[skip..];
        if pattern.iter().any(|token| token.is(",")) {
            return self.bind_each(pattern, &value);
        }
        match pattern {
            [Token::Group(Bracket::Curly, fields), ..] => {
                for field in fields.split(|token| token.is(",") || matches!(token, Token::Break)) {
                    if let (Some(Token::Name(key)), Some(Token::Name(name))) =
                        (field.first(), field.last())
                    {
                        let member = self.attribute(&value, key);
                        self.set(name, member);
                    }
                }
            }
            [Token::Group(_, inner), ..] => self.bind_each(inner, &value),
            [Token::Name(name), Token::Group(_, key)] => {
                let key = self.evaluate(key).text();
                self.lookup(name).inspect(|map| map.set(key, value));
            }
            [object @ .., dot, Token::Name(name)] if dot.is(".") => {
                self.evaluate(object).set((*name).into(), value);
            }
            [Token::Name(name), ..] => self.set(name, value),
            _ => {}
        }
    }

    fn bind_each(&mut self, patterns: Tokens<'t>, value: &Value<'t>) {
        for (index, pattern) in patterns.split(|token| token.is(",")).enumerate() {
            let item = value.get(&index.to_string()).unwrap_or_else(Value::unknown);
            self.bind(pattern, item);
        }
    }

    /// Runs `body`, then takes back the variables that it set.
    pub fn scope(
        &mut self,
        function: Option<Rc<Function<'t>>>,
        body: impl FnOnce(&mut Self),
    ) -> Frame<'t> {
        self.frames.push(Frame { function, ..Frame::default() });
        body(self);
        let mut frame = self.frames.pop().unwrap_or_default();
        for (name, old) in frame.shadowed.drain(..).rev() {
            match old {
                Some(old) => self.variables.insert(name, old),
                None => self.variables.remove(name),
            };
        }
        frame
    }

    pub fn invoke(&mut self, function: &Rc<Function<'t>>, arguments: &Arguments<'t>) -> Value<'t> {
        let mut last = Value::unknown();
        if self
            .frames
            .iter()
            .flat_map(|frame| &frame.function)
            .any(|active| Rc::ptr_eq(active, function))
        {
            return last;
        }
        let frame = self.scope(Some(function.clone()), |this| {
            this.bind_parameters(function.parameters, arguments);
            last = this.round(|this| this.block(function.body));
        });
        if frame.yielded.is_empty() {
            frame.returned.unwrap_or(last)
        } else {
            Value::list(frame.yielded)
        }
    }

    /// Calls a method of the script's own. In Python, `object` is its first argument.
    pub fn invoke_on(
        &mut self,
        object: &Value<'t>,
        method: &Value<'t>,
        arguments: &Arguments<'t>,
    ) -> Value<'t> {
        let count = |function: &Function| function.parameters.split(|token| token.is(",")).count();
        let is_static = matches!((object, method), (Value::Class(_), Value::Function(function)) if count(function) == arguments.positional.len());
        if self.language == Language::Python && !is_static {
            self.call(method, &arguments.after(object.clone()))
        } else {
            self.call(method, arguments)
        }
    }

    fn bind_parameters(&mut self, parameters: Tokens<'t>, arguments: &Arguments<'t>) {
        match self.language {
            Language::Perl => {
                self.set("@_", Value::list(arguments.positional.iter().flat_map(Value::spread)));
            }
            Language::Ruby => self.set("_1", arguments.at(0)),
            _ => {}
        }
        let declared = parameters.split(|token| token.is(","));
        for (index, parameter) in declared.enumerate() {
            let mut halves = parameter.splitn(2, |token| token.is("="));
            let pattern = halves.next().unwrap_or_default();
            let given = match pattern.first() {
                Some(Token::Operator("*" | "...")) => {
                    Some(Value::list(arguments.positional.iter().skip(index).cloned()))
                }
                Some(Token::Name(name))
                    if arguments.named.iter().any(|(key, _)| **key == **name) =>
                {
                    arguments.named(name)
                }
                _ => arguments.positional.get(index).cloned(),
            };
            let value = given.unwrap_or_else(|| self.evaluate(halves.next().unwrap_or_default()));
            self.bind(pattern, value);
        }
    }

    /// One round of a loop or one call: conditions met inside it do not outlive it.
    pub fn round(&mut self, body: impl FnOnce(&mut Self) -> Value<'t>) -> Value<'t> {
        let endings = self.endings.clone();
        let value = body(self);
        (self.endings, self.skipping) = (endings, false);
        value
    }

    /// A list's item, made as exact as the enclosing conditions allow.
    pub fn narrowed(&self, value: Value<'t>) -> Vec<Value<'t>> {
        match (&value, &self.endings) {
            (Value::Text(text), Some(endings)) if text.ends_with(partial::MEMBER) => {
                partial::narrow(text, endings).into_iter().map(Value::from).collect()
            }
            _ => vec![value],
        }
    }
}

/// By convention, as `DRY_RUN` is.
pub fn is_constant(name: &str) -> bool {
    !name.contains(char::is_lowercase)
}

/// Words that change nothing about which file is meant.
pub fn is_modifier(token: &Token) -> bool {
    matches!(
        token,
        Token::Keyword(
            "const" | "let" | "var" | "my" | "our" | "local" | "await" | "async" | "new" | "export"
        ) | Token::Operator("...")
    )
}
