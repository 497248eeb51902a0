//! Lets an inline script act on the same files and variables as the command around it.

use super::Machine;
use crate::shell::Means;
use crate::shell::script::System;

impl System for Machine<'_> {
    fn write(&mut self, path: &str, rewritten: bool) {
        Machine::write(self, path, if rewritten { Means::InPlace } else { Means::Direct });
    }

    fn copy(&mut self, from: &str, to: &str, moved: bool) {
        Machine::copy(self, from, to, moved);
    }

    fn remove(&mut self, path: &str, recursive: bool) {
        Machine::remove(self, path, recursive);
    }

    fn change_folder(&mut self, path: &str) {
        Machine::change_folder(self, path);
    }

    fn run_shell(&mut self, command: &str, input: &str) -> String {
        self.as_a_step(|this| Machine::run_shell(this, command, &[], input))
    }

    fn run_program(&mut self, words: &[String], input: &str) -> String {
        self.as_a_step(|this| Machine::run_program(this, words, input))
    }

    fn glob(&mut self, pattern: &str) -> Vec<String> {
        self.glob_text(pattern)
    }

    fn variable(&mut self, name: &str) -> String {
        Machine::variable(self, name)
    }

    fn temporary_name(&mut self) -> String {
        Machine::temporary_name(self)
    }

    fn spend(&mut self, units: usize) -> bool {
        Machine::spend(self, units)
    }
}

impl Machine<'_> {
    /// A script's own recursion shares our stack, so what it starts counts as much deeper.
    fn as_a_step(&mut self, body: impl FnOnce(&mut Self) -> String) -> String {
        const WEIGHT: usize = 24;
        let part = self.part.clone();
        self.depth += WEIGHT;
        let output = body(self);
        self.depth -= WEIGHT;
        self.part = part;
        output
    }
}
