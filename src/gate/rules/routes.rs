//! A role may hand a task on only along its routes, and roles nest once.

use super::{Case, Finding, Guards, Rule, Turn};
use crate::config::role_key;
use crate::gate::event::Action;
use crate::roles;
use crate::ui::text;

pub const RULE: Rule = Rule {
    name: "routes",
    guards: Guards::Spending,
    counts: false,
    way_out: Some("fable allow"),
    check,
};

fn check(case: &Case, _: &mut Turn) -> Option<Finding> {
    if !case.config.gate.routes {
        return None;
    }
    let caller = case.event.caller.role.as_deref()?;
    let target = match case.action {
        Action::Delegate(call) => call.agent_type.as_deref().unwrap_or("general-purpose"),
        Action::Workflow(_) => "a workflow",
        _ => return None,
    };
    let routes =
        roles::core(&role_key(caller)).map_or(&[][..], |role| role.routes_at(case.facts.depth()));
    let letters = |name: &str| role_key(name).replace('-', "");
    if routes.iter().any(|route| letters(route) == letters(target)) {
        return None;
    }
    let shown = |name: &str| text::printable(&text::shorten(name, 60));
    let named: Vec<String> = routes.iter().map(|route| case.role_named(route)).collect();
    let others = if named.is_empty() {
        String::new()
    } else {
        format!(" You may start only {}.", named.join(" or "))
    };
    Some(Finding::deny(
        format!("this {} may not start {}", shown(case.event.caller.name()), shown(target)),
        format!("Do the work yourself, or say in your report what is needed.{others}"),
    ))
}
