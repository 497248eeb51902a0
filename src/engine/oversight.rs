//! Checks what happened, not what was asked for: a delegate's own events say which model it is on.

use super::{Inquiry, Job, Outcome};
use crate::gate::event::Moment;
use crate::gate::model::{self, Tier};
use crate::gate::{self, Case};
use crate::host::Host;
use crate::session::{Told, Topic};
use crate::store::log::{self, Entry};
use crate::ui::text;

pub fn is_dear_delegate(inquiry: &Inquiry, case: &Case) -> bool {
    let caller = &case.event.caller;
    if caller.is_main() || caller.model.is_none() {
        return false;
    }
    // Most calls come from a delegate on the executor's usual model. Those are looked at once a round trip.
    let is_due = case.caller_tier() == Some(Tier::Top)
        || matches!(case.event.moment, Moment::RoundTrip(_) | Moment::AgentStart);
    let is_launched_by_us = || match inquiry.context.folders.host {
        Host::Claude => false,
        Host::Codex | Host::Agent => case.config.role(caller.name()).is_some(),
    };
    is_due && !is_launched_by_us() && gate::is_dear_delegate(case)
}

/// Logs each role that is on too dear a model, and tells the user of the session's first.
pub(super) fn check_delegate(inquiry: &Inquiry, case: &Case, told: &mut Told, out: &mut Outcome) {
    if !is_dear_delegate(inquiry, case) {
        return;
    }
    let role = case.event.caller.name();
    let model = case.event.caller.model.as_deref().unwrap_or_default();
    let what = format!(
        "{} ran on {}, which is dearer than the executor's model",
        text::printable(role),
        model::label(model)
    );
    if told.record(Topic::AnyDearDelegate, "told") {
        // The client does not show what a subagent's hook says.
        told.notices.push(format!("fable: {what}. `fable status` looks for the cause."));
    }
    if told.record(Topic::DearDelegate(role), model) {
        let entry = Entry::new(log::DEAR_DELEGATE, &case.event.session, "delegation");
        let entry = Entry { role: Some(role.into()), detail: Some(what), ..entry };
        out.jobs.push(Job::Log(entry.into()));
    }
}
