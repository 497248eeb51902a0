//! Approval policies. They are opt-in, and only ever tighten what the client would allow.

use super::{Case, Class, Finding, Rule, Verdict};
use crate::config::Policy;
use crate::gate::event::{Action, Host};
use crate::shell::{Change, partial};
use crate::sys::paths::{below, is_within};
use crate::ui::text;

pub fn check(case: &Case) -> Option<Finding> {
    let policy = case.config.policy.of(case.event.caller.name());
    if policy == Policy::Host || !matches!(case.action, Action::Edit(_) | Action::Shell(_)) {
        return None;
    }
    let changes = || case.analysis.effects.iter().map(|effect| &effect.change);
    let is_patch = |change: &Change| {
        case.is_edit_tool(change)
            || matches!(change, Change::Run { program, .. } if program == "apply_patch")
    };
    let is_edit = case.analysis.incomplete.is_none()
        && changes().any(|change| case.is_edit_tool(change))
        && changes().all(is_patch);
    let class = if is_edit { Class::Other } else { Class::of(case.analysis, case.facts.places()) };
    let filled = changes().filter_map(|change| match change {
        Change::Fill { folder } => Some(folder.as_str()),
        _ => None,
    });
    let outside =
        changes().flat_map(Change::paths).chain(filled).find(|path| is_outside(case, path));
    let file = outside.or_else(|| changes().flat_map(Change::paths).next());
    let shown = || case.shown(file.unwrap_or_default());
    let (what, asks_from) = match class {
        Class::ReadOnly => return None,
        Class::Dangerous(harm) => (format!("a command that {harm}"), Policy::Auto),
        Class::Other if outside.is_some() => {
            (format!("a write outside the project ({})", shown()), Policy::Auto)
        }
        Class::Other if is_edit => (format!("a file edit ({})", shown()), Policy::OnRequest),
        Class::Other => ("a command that is not read-only".to_owned(), Policy::AutoEdit),
    };
    if policy < asks_from {
        return None;
    }
    let subject = format!(
        "the \"{}\" policy for {}",
        policy.name(),
        text::printable(case.event.caller.name())
    );
    let advice =
        "Do not retry by another route. Say what you needed, and leave it to the user.".to_owned();
    let finding = if policy == Policy::Never || class != Class::Other {
        Finding::deny(Rule::Policy, format!("{subject} forbids {what}"), advice)
    } else if case.event.host == Host::Codex {
        Finding::deny(
            Rule::Policy,
            format!("{subject} needs approval for {what}, and a Codex hook cannot ask for it"),
            advice,
        )
    } else {
        Finding {
            verdict: Verdict::Ask,
            ..Finding::deny(Rule::Policy, format!("{subject} needs approval for {what}"), advice)
        }
    };
    Some(Finding { file: file.map(str::to_owned), ..finding })
}

fn is_outside(case: &Case, path: &str) -> bool {
    if !path.starts_with('/') {
        return false;
    }
    let places = case.facts.places();
    let (known, rest) = partial::split_at_gap(path);
    let path = case.facts.real_path(known) + rest;
    let is_clients_own =
        places.clients.iter().filter_map(|client| below(client, &path)).any(|rest| {
            let parts: Vec<&str> = rest.split('/').collect();
            matches!(
                parts.as_slice(),
                ["plans" | "agent-memory" | "memories", ..] | ["projects", _, "memory", ..]
            )
        });
    let in_project =
        is_within(&case.facts.project(), &path) || is_within(&case.facts.worktree(), &path);
    !(in_project || is_clients_own || places.is_temporary(&path))
}
