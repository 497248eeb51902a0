//! Lets an inline script, or another dialect, act on the same files and variables as the command around it.

use super::Machine;
use super::flow::Reach;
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
    /// Names the part of the command that the next effects come from.
    pub fn is_at(&mut self, part: &str) {
        self.part = part.chars().take_while(|c| *c != '\n').take(120).collect::<String>().into();
    }

    /// Sets whether what follows is known not to run, and returns whether it was so before.
    pub fn rule_out(&mut self, is_ruled_out: bool) -> bool {
        let reach = if is_ruled_out { Reach::Never } else { Reach::Certain };
        std::mem::replace(&mut self.reach, reach) == Reach::Never
    }

    pub fn export(&mut self, name: &str, value: &str) {
        self.variables.set_scalar(name, value);
        self.check_assigned(name, value);
    }

    /// What a program prints, and whether all of that is its own output.
    pub fn run_native(&mut self, words: &[String], input: &str) -> (String, bool) {
        let retypings = self.retypings;
        let output = self.with_input(input, |this| this.run_program(words, input));
        (output, self.retypings == retypings)
    }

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
