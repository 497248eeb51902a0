//! Approval policies. They are opt-in, and only ever tighten what the client would allow.

use super::{Case, Finding, Guards, Rule, Turn};
use crate::config::Policy;
use crate::gate::Class;
use crate::gate::event::{Action, Resource};
use crate::shell::{Change, PathPattern};
use crate::sys::paths::{below, is_absolute, is_within};
use crate::ui::text;

pub const RULE: Rule = Rule {
    name: "policy",
    guards: Guards::User,
    counts: false,
    way_out: Some("fable policy"),
    check,
};

fn check(case: &Case, _: &mut Turn) -> Option<Finding> {
    chosen(case).or_else(|| runner_patch(case))
}

/// Codex's runner needs a writable sandbox to build, so only the hook can keep it from editing.
fn runner_patch(case: &Case) -> Option<Finding> {
    let is_runner = case.event.client.patches && case.event.caller.name() == crate::roles::RUNNER;
    let change = case.changes().find(|change| is_runner && case.is_edit_tool(change))?;
    let finding =
        Finding::deny("the runner does not edit files", "Report what needs changing instead.");
    Some(finding.about(change.paths().next()?))
}

fn chosen(case: &Case) -> Option<Finding> {
    let policy = case.config.policy.of(case.event.caller.name());
    if policy == Policy::Host
        || !matches!(case.action, Action::Edit(_) | Action::Shell(_) | Action::Uses(_))
    {
        return None;
    }
    if let Action::Uses(resource) = case.action {
        let (what, asks_from) = use_of(case, resource)?;
        return verdict(case, policy, &what, asks_from, Class::Other);
    }
    let changes = || case.changes();
    let is_patch = |change: &Change| {
        case.is_edit_tool(change)
            || matches!(change, Change::Run { program, .. } if program == "apply_patch")
    };
    let is_edit = case.analysis.incomplete.is_none()
        && changes().any(|change| case.is_edit_tool(change))
        && changes().all(is_patch);
    let class = if is_edit { Class::Other } else { Class::of(&case.analysis, case.facts.places()) };
    let filled = changes().filter_map(|change| match change {
        Change::Fill { folder } => Some(folder),
        _ => None,
    });
    let placed: Vec<(Place, &PathPattern)> = changes()
        .flat_map(Change::paths)
        .chain(filled)
        .map(|path| (place_of(case, path), path))
        .collect();
    let first_in =
        |wanted: Place| placed.iter().find(|(place, _)| *place == wanted).map(|(_, path)| *path);
    let outside = first_in(Place::Outside);
    let temporary = first_in(Place::Temporary);
    let file = outside.or(temporary).or_else(|| changes().flat_map(Change::paths).next());
    let shown = || file.map(|file| case.shown(file)).unwrap_or_default();
    let (what, asks_from) = match class {
        Class::ReadOnly => return None,
        Class::Dangerous(harm) => (format!("a command that {harm}"), Policy::Auto),
        Class::Other if outside.is_some() => {
            (format!("a write outside the project ({})", shown()), Policy::Auto)
        }
        Class::Other if temporary.is_some() => {
            (format!("a write to a temp folder ({})", shown()), Policy::AutoEdit)
        }
        Class::Other if is_edit => (format!("a file edit ({})", shown()), Policy::OnRequest),
        Class::Other => ("a command that is not read-only".to_owned(), Policy::AutoEdit),
    };
    let finding = verdict(case, policy, &what, asks_from, class)?;
    Some(Finding { file: file.map(ToString::to_string), ..finding })
}

/// What it is called, and the loosest policy that asks about it.
fn use_of(case: &Case, resource: &Resource) -> Option<(String, Policy)> {
    Some(match resource {
        Resource::Path(path) => match place_of(case, &PathPattern::exact(path)) {
            Place::Free => return None,
            Place::Temporary => {
                (format!("a look into a temp folder ({})", case.shown(path)), Policy::AutoEdit)
            }
            Place::Outside => {
                (format!("a look outside the project ({})", case.shown(path)), Policy::Auto)
            }
        },
        Resource::Secret(path) => {
            (format!("reading a file that may hold secrets ({})", case.shown(path)), Policy::Auto)
        }
        Resource::Git => ("an edit inside .git".to_owned(), Policy::Auto),
        Resource::Network => ("network access".to_owned(), Policy::AutoEdit),
        Resource::McpTool => ("an MCP tool".to_owned(), Policy::AutoEdit),
        Resource::Memory => ("a change to memory".to_owned(), Policy::OnRequest),
    })
}

fn verdict(
    case: &Case,
    policy: Policy,
    what: &str,
    asks_from: Policy,
    class: Class,
) -> Option<Finding> {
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
        Finding::deny(format!("{subject} forbids {what}"), advice)
    } else if case.event.client.can_ask {
        let question = Finding::ask(format!("{subject} needs approval for {what}"));
        Finding { allowed_by: Some(asks_from.next_looser()), ..question }
    } else {
        Finding::deny(
            format!("{subject} needs approval for {what}, and a Codex hook cannot ask for it"),
            advice,
        )
    };
    Some(finding)
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// In the project, or else left to the client's own permissions.
    Free,
    Temporary,
    Outside,
}

fn place_of(case: &Case, path: &PathPattern) -> Place {
    if !is_absolute(path.start()) {
        return Place::Free;
    }
    let places = case.facts.places();
    let path = path.moved_to(&case.facts.real_path(path.known_folder())).to_string();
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
    let is_temporary = places.is_temporary(&path);
    if in_project || (case.event.client.has_permissions && (is_clients_own || is_temporary)) {
        Place::Free
    } else if is_temporary {
        Place::Temporary
    } else {
        Place::Outside
    }
}
