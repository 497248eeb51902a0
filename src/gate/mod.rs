//! The rules. Each has a file and reports findings; the strictest verdict wins.
//!
//! Nothing here touches the disk, the environment or the clock. Facts are asked for lazily, because
//! most calls need none, and changes to the turn are returned for the caller to commit.

mod budget;
mod class;
mod code;
mod delegation;
pub mod event;
mod facts;
mod judgement;
mod messages;
pub mod model;
mod policy;
mod protection;
mod shell_writes;

use std::sync::Arc;

pub use class::Class;
pub use facts::{Facts, Places, Role, SubagentModel, Turn};
pub use judgement::{Finding, Judgement, Rule, Verdict};
use model::Tier;

use crate::config::{Config, Mode, Subagents};
use crate::gate::event::{Action, Event, Host};
use crate::shell::{self, Analysis, Change, Effect, Means, partial};
use crate::sys::paths;

/// One tool call, with all that the rules may consult.
struct Case<'a> {
    event: &'a Event,
    action: &'a Action,
    config: &'a Config,
    facts: &'a dyn Facts,
    analysis: &'a Analysis,
}

pub fn judge(event: &Event, action: &Action, config: &Config, facts: &dyn Facts) -> Judgement {
    let analysis = match action {
        Action::Shell(command) => shell::analyze(command, &event.cwd, &facts.world()),
        Action::Edit(changes) => edits(changes, &event.cwd),
        _ => Analysis::default(),
    };
    let case = Case { event, action, config, facts, analysis: &analysis };
    let mut findings: Vec<Finding> = [protection::check, policy::check, delegation::check]
        .iter()
        .filter_map(|rule| rule(&case))
        .collect();
    let mut turn = None;
    let writes = shell_writes::code_writes(&case);
    if !writes.is_empty() && case.is_gated() {
        let (counted, refused): (Vec<_>, Vec<_>) =
            writes.into_iter().partition(|write| write.spends_budget);
        if refused.is_empty() {
            let (finding, spent) = budget::check(&case, &counted);
            findings.extend(finding);
            turn = spent;
        } else {
            findings.push(shell_writes::refuse(&case, &refused));
        }
    }
    if config.gate.mode == Mode::Warn {
        findings.iter_mut().for_each(Finding::soften);
    }
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.verdict));
    if let Some(denial) = findings.first_mut().filter(|finding| finding.verdict == Verdict::Deny) {
        // A call that is denied spends nothing.
        turn = budget::count_denial(&case, denial);
    }
    Judgement { findings, turn, analysis }
}

/// Whether a path is code, for `fable explain` to show beside each file.
pub fn is_code(path: &str, config: &Config, facts: &dyn Facts) -> bool {
    code::kind(path, config, facts) == code::Kind::Code
}

fn edits(changes: &[Change], cwd: &str) -> Analysis {
    let effect = |change: &Change| {
        let mut change = change.clone();
        if let Change::Write { path, .. } | Change::Remove { path, .. } = &mut change {
            *path = partial::join(cwd, path);
        }
        Effect { change, part: Arc::default(), reached: true }
    };
    Analysis { effects: changes.iter().map(effect).collect(), incomplete: None }
}

impl Case<'_> {
    /// Whether the edit rules apply to this caller.
    fn is_gated(&self) -> bool {
        let tier = self.event.caller.model.as_deref().and_then(Tier::of);
        match self.event.caller.role {
            Some(_) => {
                self.config.gate.subagents == Subagents::Cheaper
                    && tier > Some(self.executor_tier())
            }
            // Delegating from a model cheaper than the executor's would cost more.
            None => tier.is_none_or(|tier| {
                tier == Tier::Top
                    || Tier::of(&self.facts.role("executor").model)
                        .is_none_or(|executor| tier >= executor)
            }),
        }
    }

    fn executor_tier(&self) -> Tier {
        Tier::of(&self.facts.role("executor").model).unwrap_or(Tier::Large)
    }

    /// Under Codex, `apply_patch` is the edit tool even when it is called through the shell.
    fn is_edit_tool(&self, change: &Change) -> bool {
        let through_shell = matches!(self.action, Action::Shell(_));
        !through_shell
            || (self.event.host == Host::Codex
                && matches!(change, Change::Write { means: Means::EditTool, .. }))
    }

    fn shown(&self, path: &str) -> String {
        let cwd = &self.event.cwd;
        let from =
            if paths::is_within(cwd, path) { cwd.clone() } else { self.facts.real_path(cwd) };
        paths::shown_from(&from, path)
    }
}
