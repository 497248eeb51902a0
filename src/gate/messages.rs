//! Wording that several rules share. The expensive model rereads every word on each later request.

use super::Case;
use crate::gate::event::Host;
use crate::gate::model;
use crate::ui::text;

impl Case<'_> {
    /// `"executor" (Opus)`.
    pub(super) fn role_named(&self, name: &str) -> String {
        let role = self.facts.role(name);
        format!("\"{}\" ({})", text::printable(&role.name), model::label(&role.model))
    }

    pub(super) fn executor_call(&self) -> String {
        let executor = self.role_named("executor");
        match self.event.host {
            Host::Claude => format!("call Agent with subagent_type {executor}"),
            Host::Codex => format!("call the fable server's delegate tool with role {executor}"),
        }
    }

    pub(super) fn how_to_delegate(&self, lead: &str) -> String {
        format!(
            "{lead}: {}, giving the goal, the files, the constraints and how to check the \
             result.\nHard reasoning goes to {}, commands and look-ups to {}.",
            self.executor_call(),
            self.role_named("deep-reasoner"),
            self.role_named("runner"),
        )
    }

    /// `a.py, b.py, c.py and 4 more`.
    pub(super) fn listed<'p>(&self, paths: impl ExactSizeIterator<Item = &'p String>) -> String {
        const MOST_NAMED: usize = 3;
        let more = paths.len().saturating_sub(MOST_NAMED);
        let named =
            paths.take(MOST_NAMED).map(|path| self.shown(path)).collect::<Vec<_>>().join(", ");
        if more > 0 { format!("{named} and {more} more") } else { named }
    }
}
