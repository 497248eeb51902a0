//! Checks what happened, not what was asked for: a delegate's own events say which model it is on.

use anyhow::Result;

use super::Inquiry;
use crate::gate;
use crate::gate::event::Moment;
use crate::gate::model::{self, Tier};
use crate::host::Host;
use crate::store::log::{self, Entry};
use crate::ui::text;

/// Logs each role that is on too dear a model, and tells the user of the session's first.
pub fn check_delegate(inquiry: &Inquiry) -> Result<()> {
    let (context, event, caller) = (inquiry.context, inquiry.event, &inquiry.event.caller);
    let Some(model) = caller.model.as_deref().filter(|_| caller.role.is_some()) else {
        return Ok(());
    };
    // Most calls come from a delegate on the executor's usual model. Those are looked at once a round trip.
    let is_due = Tier::of(model) == Some(Tier::Top)
        || matches!(event.moment, Moment::RoundTrip(_) | Moment::AgentStart);
    let is_launched_by_us = || match context.folders.host {
        Host::Claude => false,
        Host::Codex | Host::Agent => inquiry.config().role(caller.name()).is_some(),
    };
    if !is_due || is_launched_by_us() || !gate::is_dear_delegate(event, inquiry.config(), inquiry) {
        return Ok(());
    }
    let mut session = context.sessions.open(&event.session)?;
    let what = format!(
        "{} ran on {}, which is dearer than the executor's model",
        text::printable(caller.name()),
        model::label(model)
    );
    if session.state.is_news(&format!("{}:{}", log::DEAR_DELEGATE, caller.name()), model) {
        let entry = Entry::new(log::DEAR_DELEGATE, &event.session, "delegation");
        log::append(
            &context.folders,
            Entry { role: Some(caller.name().into()), detail: Some(what.clone()), ..entry },
        );
    }
    if session.state.is_news(log::DEAR_DELEGATE, "told") {
        // The client does not show what a subagent's hook says.
        session.state.notices.push(format!("fable: {what}. `fable status` looks for the cause."));
    }
    session.save().map(drop)
}
