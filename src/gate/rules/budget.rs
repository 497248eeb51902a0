//! The main agent may edit only so many distinct code files in a turn.

use std::collections::BTreeMap;

use super::{Case, Finding, Guards, Rule, Turn};
use crate::ui::text;

pub const RULE: Rule = Rule {
    name: "budget",
    guards: Guards::Labour,
    counts: true,
    way_out: Some("fable allow"),
    check,
};

/// A call with several files passes whole or not at all.
fn check(case: &Case, turn: &mut Turn) -> Option<Finding> {
    let writes = case.code_writes();
    if writes.is_empty() || writes.iter().any(|write| !write.spends_budget) {
        return None;
    }
    let mut seen: BTreeMap<String, Vec<String>> = BTreeMap::new();
    let mut is_new = |path: &String| {
        let alike = seen.entry(path.to_lowercase()).or_default();
        let is_new = !alike.iter().any(|known| known == path || case.facts.ignores_case(known));
        if is_new {
            alike.push(path.clone());
        }
        is_new
    };
    turn.files.iter().for_each(|path| _ = is_new(path));
    let new: Vec<String> = writes
        .iter()
        .filter_map(|write| Some(case.facts.real_path(write.path.known()?)))
        .filter(is_new)
        .collect();
    let first = new.first()?;
    let limit = case.config.gate.limit;
    let free = limit.saturating_sub(turn.files.len());
    let finding = match new.len().cmp(&(free + turn.granted)) {
        std::cmp::Ordering::Less => None,
        std::cmp::Ordering::Equal => Some(Finding::hint(format!(
            "that is this turn's last code file; for any other, {}",
            case.executor_call()
        ))),
        std::cmp::Ordering::Greater => {
            let used = if turn.files.is_empty() {
                String::new()
            } else {
                format!(" (used: {})", case.listed(&turn.files))
            };
            let reason = format!(
                "editing {} is over the main agent's limit of {} a turn{used}",
                case.listed(&new),
                text::count(limit, "code file")
            );
            Some(case.over_limit(reason, first))
        }
    };
    let granted = turn.granted;
    turn.granted = granted.saturating_sub(new.len().saturating_sub(free));
    if turn.granted < granted {
        turn.allowed.extend(new.iter().skip(free).cloned());
    }
    turn.files.extend(new);
    finding
}
