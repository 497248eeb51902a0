//! A role without edit tools may build and test, but may not write code by other means.

use super::{Case, Finding, Guards, Rule, Turn};
use crate::config::role_key;
use crate::gate::event::Action;
use crate::gate::writes::code_writes;
use crate::roles::{self, Access};
use crate::shell::{Change, Means, PathPattern};
use crate::ui::text;

pub const RULE: Rule = Rule {
    name: "access",
    guards: Guards::Routing,
    counts: false,
    way_out: Some("fable pause"),
    check,
};

fn check(case: &Case, _: &mut Turn) -> Option<Finding> {
    let role = case.event.caller.role.as_ref()?;
    // One that calls an edit tool has been given it.
    if matches!(case.action, Action::Edit(edit) if !edit.is_foreign) {
        return None;
    }
    let is_scratch = |path: &PathPattern| {
        let folder = case.facts.real_path(path.known_folder());
        case.facts.places().is_temporary(&folder)
            && !crate::sys::paths::is_within(&case.facts.project(), &folder)
    };
    let is_generated = |path: &PathPattern| {
        case.changes().any(|change| matches!(change, Change::Write { path: one, means: Means::Generated } if one == path))
    };
    let write = code_writes(case)
        .into_iter()
        .find(|write| !is_scratch(&write.path) && !is_generated(&write.path))?;
    if may_edit(case, role) {
        return None;
    }
    let reason = format!(
        "{} has no edit tools, and this writes {}",
        text::printable(case.event.caller.name()),
        case.shown(&write.path)
    );
    let finding = Finding::deny(
        reason,
        "Report what needs changing instead. Scratch files in a temp folder are free.",
    );
    Some(finding.about(&write.path))
}

/// By the role's own file, or else by what fable or the client ships under that name.
fn may_edit(case: &Case, role: &str) -> bool {
    let name = role_key(case.event.caller.name());
    let as_shipped = || {
        let is_ours = roles::all().any(|one| one.name == name && one.access != Access::Edits);
        !is_ours && !matches!(name.as_str(), "explore" | "plan")
    };
    case.facts.agent(role).map_or_else(as_shipped, |agent| agent.access == Access::Edits)
}
