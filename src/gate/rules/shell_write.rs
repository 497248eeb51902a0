//! The main agent may not put content into a code file through the shell.

use super::{Case, Finding, Guards, Rule, Turn, handover};
use crate::gate::is_code;
use crate::ui::text::count;

pub const RULE: Rule = Rule {
    name: "shell-write",
    guards: Guards::Labour,
    counts: false,
    way_out: Some("fable allow"),
    check,
};

fn check(case: &Case, turn: &mut Turn) -> Option<Finding> {
    let refused =
        || case.code_writes().iter().filter(|write| !write.spends_budget).map(|write| &write.path);
    let first = refused().next()?;
    if turn.spend_grant() {
        turn.free(case.known_code_files());
        return None;
    }
    let named: Vec<_> = refused().filter(|path| is_code(path, case.config, case.facts)).collect();
    let files = if named.is_empty() {
        "files that it does not name, which may be code".to_owned()
    } else {
        case.listed(&named)
    };
    let left = if handover::is_due(case, turn) { 0 } else { case.config.gate.limit };
    let advice = match left {
        0 => case.how_to_delegate("The user asks you to delegate it"),
        limit => format!(
            "For a small fix use {} ({} a turn). {}",
            case.event.client.edit_tools,
            count(limit, "code file"),
            case.how_to_delegate("Otherwise the user asks you to delegate it")
        ),
    };
    let reason = format!(
        "the main agent may not write code through the shell, and this command writes {files}"
    );
    Some(Finding::deny(reason, advice).about(first).in_short("no shell command may write code"))
}
