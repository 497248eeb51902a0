//! The main agent may edit only so many distinct code files in a turn.

use std::collections::BTreeSet;

use super::shell_writes::CodeWrite;
use super::{Case, Finding, Rule, Turn, Verdict};
use crate::ui::text;

/// From this denial in a turn on, the message is short.
const INSISTENT: usize = 3;

/// A call with several files passes whole or not at all.
pub fn check(case: &Case, writes: &[CodeWrite]) -> (Option<Finding>, Option<Turn>) {
    let Some(mut turn) = case.facts.turn() else {
        return (None, None);
    };
    let mut seen: BTreeSet<String> = turn.files.iter().cloned().collect();
    let new: Vec<String> = writes
        .iter()
        .map(|write| case.facts.real_path(&write.path))
        .filter(|path| seen.insert(path.clone()))
        .collect();
    if new.is_empty() {
        return (None, None);
    }
    let limit = case.config.gate.limit;
    let free = limit.saturating_sub(turn.files.len());
    let finding = match new.len().cmp(&(free + turn.granted)) {
        std::cmp::Ordering::Less => None,
        std::cmp::Ordering::Equal => {
            let reason = format!(
                "that is this turn's last code file; for any other, {}",
                case.executor_call()
            );
            Some(Finding {
                verdict: Verdict::Note,
                ..Finding::deny(Rule::Budget, reason, String::new())
            })
        }
        std::cmp::Ordering::Greater => {
            let used = if turn.files.is_empty() {
                String::new()
            } else {
                format!(" (used: {})", case.listed(turn.files.iter()))
            };
            let reason = format!(
                "editing {} is over the main agent's limit of {} a turn{used}",
                case.listed(new.iter()),
                text::count(limit, "code file")
            );
            Some(
                Finding::deny(Rule::Budget, reason, case.how_to_delegate("Delegate it"))
                    .about(&new[0]),
            )
        }
    };
    turn.granted = turn.granted.saturating_sub(new.len().saturating_sub(free));
    turn.files.extend(new);
    (finding, Some(turn))
}

/// A model that keeps trying variants gets fewer and firmer words, and the user hears of it once.
pub fn count_denial(case: &Case, denial: &mut Finding) -> Option<Turn> {
    if !matches!(denial.rule, Rule::Budget | Rule::ShellWrite) {
        return None;
    }
    let mut turn = case.facts.turn()?;
    turn.denials = turn.denials.saturating_add(1);
    let is_over_budget = denial.rule == Rule::Budget;
    if turn.denials >= INSISTENT {
        let file = case.shown(denial.file.as_deref().unwrap_or_default());
        denial.reason = if is_over_budget {
            format!("{file} is over the limit too")
        } else {
            "no shell command may write code".to_owned()
        };
        denial.advice = format!("Stop trying variants and delegate: {}.", case.executor_call());
    }
    if turn.denials == INSISTENT {
        let way_out = if is_over_budget {
            "To let the main model go on, type: ! fable allow 3"
        } else {
            "The main model must delegate or use its edit tools; `! fable allow 3` grants it more files."
        };
        denial.for_user = Some(format!("fable has refused {INSISTENT} edits this turn. {way_out}"));
    }
    Some(turn)
}
