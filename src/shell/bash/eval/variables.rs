//! Shell variables. A subshell rolls changes back, where copying them all would be quadratic.

use std::collections::BTreeMap;
use std::rc::Rc;

/// Keys and values. A scalar is an array whose one key is `0`, as in bash.
pub type Elements = Rc<[(String, String)]>;

#[derive(Default)]
pub struct Variables {
    values: BTreeMap<String, Elements>,
    history: Vec<(String, Option<Elements>)>,
    /// For each function being followed, its locals and what they hide.
    frames: Vec<Vec<(String, Option<Elements>)>>,
}

impl Variables {
    pub fn get(&self, name: &str) -> Option<Elements> {
        self.values.get(name).cloned()
    }

    pub fn scalar(&self, name: &str) -> Option<&str> {
        Some(&self.values.get(name)?.first()?.1)
    }

    pub fn list(&self, name: &str) -> Option<Vec<String>> {
        Some(self.values.get(name)?.iter().map(|(_, value)| value.clone()).collect())
    }

    pub fn set(&mut self, name: &str, elements: Option<Elements>) {
        let old = self.store(name.to_owned(), elements);
        self.history.push((name.to_owned(), old));
    }

    pub fn set_scalar(&mut self, name: &str, value: &str) {
        self.set_list(name, [value.to_owned()]);
    }

    pub fn set_list(&mut self, name: &str, values: impl IntoIterator<Item = String>) {
        let elements = values.into_iter().enumerate().map(|(key, value)| (key.to_string(), value));
        self.set(name, Some(elements.collect()));
    }

    fn store(&mut self, name: String, elements: Option<Elements>) -> Option<Elements> {
        match elements {
            Some(elements) => self.values.insert(name, elements),
            None => self.values.remove(&name),
        }
    }

    pub fn mark(&self) -> usize {
        self.history.len()
    }

    pub fn roll_back(&mut self, mark: usize) {
        for (name, old) in self.history.split_off(mark).into_iter().rev() {
            self.store(name, old);
        }
    }

    pub fn enter_frame(&mut self) {
        self.frames.push(Vec::new());
    }

    /// Makes the next assignments to `name` last only until the frame is left.
    pub fn make_local(&mut self, name: &str) {
        let hidden = self.get(name);
        if let Some(frame) = self.frames.last_mut() {
            frame.push((name.to_owned(), hidden));
        }
    }

    pub fn leave_frame(&mut self) {
        for (name, hidden) in self.frames.pop().into_iter().flatten().rev() {
            self.set(&name, hidden);
        }
    }
}
