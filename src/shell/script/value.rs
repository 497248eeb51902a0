//! What the evaluator knows about a script's values.

use std::cell::RefCell;
use std::rc::Rc;

use super::lexer::Token;
use crate::shell::partial::{self, DOWNLOAD, MEMBER, OUTPUT};

/// Longer lists are cut, so that a loop cannot build one of exponential size.
const LONGEST_LIST: usize = 2048;

type Shared<T> = Rc<RefCell<Vec<T>>>;

#[derive(Clone)]
pub enum Value<'t> {
    /// A string, number or path, possibly with gaps.
    Text(Rc<str>),
    List(Shared<Value<'t>>),
    /// Also an object, with its attributes.
    Map(Shared<(Rc<str>, Value<'t>)>),
    /// An open file, with its path.
    File(Rc<str>),
    Regex(&'t str),
    Function(Rc<Function<'t>>),
    Class(Rc<Class<'t>>),
    /// A dotted name that the script did not define, such as `os.path.join`.
    Library(Rc<str>),
    Test(Rc<Test>),
}

/// Where an object keeps its class.
pub const CLASS_KEY: &str = "__class__";

pub struct Class<'t> {
    pub fields: Vec<String>,
    /// With those that it inherits.
    pub methods: std::collections::BTreeMap<&'t str, Value<'t>>,
}

pub struct Function<'t> {
    pub parameters: &'t [Token<'t>],
    pub body: &'t [Token<'t>],
}

/// A condition on a file's name: its answer if known, and what either answer says of the ending.
#[derive(Clone, Default)]
pub struct Test {
    pub answer: Option<bool>,
    pub if_true: Option<Vec<String>>,
    pub if_false: Option<Vec<String>>,
}

impl Test {
    pub fn ends_with(name: &str, endings: Vec<String>) -> Self {
        let decidable = endings.iter().all(|end| end.contains('.') && partial::is_known(end));
        if !decidable {
            Self::default()
        } else if name.ends_with(partial::is_gap) {
            Self { if_true: Some(endings), ..Self::default() }
        } else {
            let answer = endings.iter().any(|end| name.ends_with(end));
            // `*.ts` may yet turn out to be `*.d.ts`.
            let open = !answer
                && endings.iter().any(|end| partial::could_be(partial::file_name(name), end));
            Self { answer: (!open).then_some(answer), ..Self::default() }
        }
    }

    pub fn not(self) -> Self {
        Self { answer: self.answer.map(|yes| !yes), if_true: self.if_false, if_false: self.if_true }
    }

    pub fn and(self, other: Self) -> Self {
        let answer = match (self.answer, other.answer) {
            (Some(false), _) | (_, Some(false)) => Some(false),
            (Some(true), Some(true)) => Some(true),
            _ => None,
        };
        let either = self.if_false.zip(other.if_false).map(|(a, b)| [a, b].concat());
        Self { answer, if_true: self.if_true.or(other.if_true), if_false: either }
    }

    pub fn or(self, other: Self) -> Self {
        self.not().and(other.not()).not()
    }
}

impl Value<'_> {
    pub fn unknown() -> Self {
        partial::unknown().into()
    }

    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Self::List(Rc::new(RefCell::new(items.into_iter().take(LONGEST_LIST).collect())))
    }

    pub fn texts(items: impl IntoIterator<Item = impl Into<Rc<str>>>) -> Self {
        Self::list(items.into_iter().map(|item| Self::Text(item.into())))
    }

    pub fn map(entries: Vec<(Rc<str>, Self)>) -> Self {
        Self::Map(Rc::new(RefCell::new(entries)))
    }

    pub fn text(&self) -> Rc<str> {
        match self {
            Self::Text(text) | Self::File(text) => text.clone(),
            _ => partial::unknown().into(),
        }
    }

    pub fn is_unknown(&self) -> bool {
        match self {
            Self::Text(text) => !text.is_empty() && text.chars().all(partial::is_gap),
            Self::Library(_) | Self::Test(_) => true,
            _ => false,
        }
    }

    /// The value of a literal `True` or `false`.
    pub fn flag(&self) -> Option<bool> {
        let Self::Library(name) = self else { return None };
        name.to_lowercase().parse().ok()
    }

    pub fn test(&self) -> Test {
        match self {
            Self::Test(test) => Test::clone(test),
            _ => Test::default(),
        }
    }

    /// What a loop over this value sees.
    pub fn items(&self) -> Vec<Self> {
        match self {
            Self::List(items) => items.borrow().clone(),
            Self::Map(entries) => {
                entries.borrow().iter().map(|(key, _)| Self::Text(key.clone())).collect()
            }
            Self::Text(text) if text.contains([OUTPUT, DOWNLOAD, MEMBER, '\n']) => {
                let lines = text.replace([OUTPUT, DOWNLOAD], &MEMBER.to_string());
                lines.lines().take(LONGEST_LIST).map(|line| line.to_owned().into()).collect()
            }
            Self::File(_) => vec![MEMBER.to_string().into()],
            _ => vec![Self::unknown()],
        }
    }

    /// The items of a list, or else the value alone.
    pub fn spread(&self) -> Vec<Self> {
        match self {
            Self::List(items) => items.borrow().clone(),
            _ => vec![self.clone()],
        }
    }

    pub fn strings(&self) -> Vec<String> {
        self.spread().iter().map(|item| item.text().to_string()).collect()
    }

    pub fn get(&self, key: &str) -> Option<Self> {
        match self {
            Self::Map(entries) => {
                let entries = entries.borrow();
                entries.iter().rfind(|(name, _)| **name == *key).map(|(_, value)| value.clone())
            }
            Self::List(items) => {
                let items = items.borrow();
                let index = match key.strip_prefix('-') {
                    Some(back) => items.len().checked_sub(back.parse().ok()?)?,
                    None => key.parse().ok()?,
                };
                items.get(index).cloned()
            }
            _ => None,
        }
    }

    pub fn set(&self, key: Rc<str>, value: Self) {
        if let Self::Map(entries) = self
            && entries.borrow().len() < LONGEST_LIST
        {
            entries.borrow_mut().push((key, value));
        }
    }

    pub fn merge(&self, other: &Self) {
        if let Self::Map(entries) = other {
            let entries = entries.borrow().clone();
            entries.into_iter().for_each(|(key, value)| self.set(key, value));
        }
    }

    pub fn push(&self, more: Vec<Self>) {
        if let Self::List(items) = self {
            let room = LONGEST_LIST.saturating_sub(items.borrow().len());
            items.borrow_mut().extend(more.into_iter().take(room));
        }
    }
}

impl From<String> for Value<'_> {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl From<&str> for Value<'_> {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<Test> for Value<'_> {
    fn from(test: Test) -> Self {
        Self::Test(Rc::new(test))
    }
}

/// The arguments of one call.
#[derive(Default)]
pub struct Arguments<'t> {
    pub positional: Vec<Value<'t>>,
    pub named: Vec<(Rc<str>, Value<'t>)>,
}

impl<'t> Arguments<'t> {
    pub fn of(positional: Vec<Value<'t>>) -> Self {
        Self { positional, named: Vec::new() }
    }

    /// The same arguments, with `first` put before them.
    pub fn after(&self, first: Value<'t>) -> Self {
        Self {
            positional: [&[first], self.positional.as_slice()].concat(),
            named: self.named.clone(),
        }
    }

    /// A keyword argument, or the same key in an options object.
    pub fn named(&self, name: &str) -> Option<Value<'t>> {
        let keyword = self.named.iter().find(|(key, _)| **key == *name);
        let in_options = || self.positional.last().and_then(|options| options.get(name));
        keyword.map(|(_, value)| value.clone()).or_else(in_options)
    }

    pub fn get(&self, index: usize, name: &str) -> Option<Value<'t>> {
        self.named(name).or_else(|| self.positional.get(index).cloned())
    }

    pub fn at(&self, index: usize) -> Value<'t> {
        self.positional.get(index).cloned().unwrap_or_else(Value::unknown)
    }

    pub fn text(&self, index: usize) -> Rc<str> {
        self.at(index).text()
    }

    pub fn strings(&self) -> Vec<String> {
        self.positional.iter().flat_map(Value::strings).collect()
    }
}
