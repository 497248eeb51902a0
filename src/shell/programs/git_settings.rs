//! git's aliases, and its settings that are commands.

use super::{Call, Machine};
use crate::shell::is_among;
use crate::shell::partial::{self, UNKNOWN};

const COMMAND_SETTINGS: &str =
    "core.pager core.editor core.fsmonitor sequence.editor diff.external";

/// A name that no file has, under which the command's own alias is remembered.
fn place_of_alias(name: &str) -> String {
    format!("{UNKNOWN}/alias.{}", name.to_lowercase())
}

pub fn configure(machine: &mut Machine, key: &str, value: &str) {
    let key = key.to_lowercase();
    if let Some(name) = key.strip_prefix("alias.") {
        machine.fill(&place_of_alias(name), value.to_owned());
    } else if is_among(COMMAND_SETTINGS, &key) {
        machine.run_shell(value, &[], "");
    }
}

pub fn run_alias(machine: &mut Machine, git: &Call) -> Option<String> {
    let place = place_of_alias(git.operand(0));
    let meaning = machine.peek(&place);
    if meaning.is_empty() || meaning.starts_with(partial::is_gap) {
        return None;
    }
    let line = meaning.strip_prefix('!').map_or_else(|| format!("git {meaning}"), str::to_owned);
    // An alias cannot stand for itself.
    machine.fill(&place, String::new());
    let output = machine.run_shell(&format!("{line} \"$@\""), &git.operands, git.input);
    machine.fill(&place, meaning);
    Some(output)
}
