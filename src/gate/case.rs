//! One event with all that the rules may consult, and the wording that they share. The expensive
//! model rereads every word on each later request.

use std::cell::OnceCell;
use std::fmt::Display;
use std::rc::Rc;

use super::event::{Action, Event, Moment};
use super::model::{self, Tier};
use super::writes::{self, CodeWrite};
use super::{Facts, Finding};
use crate::config::{Config, Subagents};
use crate::roles::{DEEP_REASONER, EXECUTOR, RUNNER};
use crate::shell::{self, Analysis, Change, Effect, Means, PathPattern, Typed};
use crate::sys::paths;
use crate::ui::text;

pub struct Case<'a> {
    pub event: &'a Event,
    /// The call that is about to be made, if this is such a moment.
    pub action: &'a Action,
    pub config: &'a Config,
    pub facts: &'a dyn Facts,
    pub analysis: Rc<Analysis>,
    code_writes: OnceCell<Vec<CodeWrite>>,
}

impl<'a> Case<'a> {
    pub fn new(event: &'a Event, config: &'a Config, facts: &'a dyn Facts) -> Self {
        let is_listed = |tool: &str| {
            config.gate.edit_tools.cover(tool, tool)
                || tool
                    .rsplit("__")
                    .next()
                    .is_some_and(|name| config.gate.edit_tools.cover(name, name))
        };
        let action = match &event.moment {
            Moment::BeforeTool(Action::Opaque(Some((tool, edit)))) if is_listed(tool) => edit,
            Moment::BeforeTool(action) => action,
            _ => &Action::Other,
        };
        let effect = |change: &Change<String>| Effect {
            change: change.clone().map(|path| PathPattern::exact(paths::join(&event.cwd, &path))),
            part: "".into(),
            reached: true,
        };
        let analyze = || match action {
            Action::Shell(command) => shell::analyze(command, &event.cwd, &facts.world()),
            Action::Edit(edit) => Analysis {
                effects: edit.changes.iter().map(effect).collect(),
                ..Analysis::default()
            },
            _ => Analysis::default(),
        };
        let analysis = event.analysis.get_or_init(|| analyze().into()).clone();
        Self { event, action, config, facts, analysis, code_writes: OnceCell::new() }
    }

    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.analysis.effects.iter().map(|effect| &effect.change)
    }

    pub fn typed(&self) -> &[Typed] {
        if let Action::Edit(edit) = self.action { &edit.typed } else { &self.analysis.typed }
    }

    /// None for a caller whom the edit rules do not apply to.
    pub(super) fn code_writes(&self) -> &[CodeWrite] {
        self.code_writes.get_or_init(|| {
            if !self.event.caller.is_main() && self.config.gate.subagents == Subagents::Pass {
                return Vec::new();
            }
            let writes = writes::code_writes(self);
            // Spares most edits a look at the executor's file. A finding is checked in full.
            let is_on_top = self.event.caller.is_main() && self.caller_tier() == Some(Tier::Top);
            if writes.is_empty() || is_on_top || self.is_gated() { writes } else { Vec::new() }
        })
    }

    /// Those of `code_writes` that can be named, as real paths.
    pub(super) fn known_code_files(&self) -> Vec<String> {
        let known = self.code_writes().iter().filter_map(|write| write.path.known());
        known.map(|path| self.facts.real_path(path)).collect()
    }

    fn is_gated(&self) -> bool {
        if self.event.caller.is_main() {
            return !self.has_no_cheaper_model();
        }
        self.config.gate.subagents == Subagents::Cheaper
            && self.caller_tier() > Some(self.executor_tier())
    }

    /// Whether delegating would save nothing, as when the user has moved to the executor's model.
    pub fn has_no_cheaper_model(&self) -> bool {
        self.caller_tier().is_some_and(|tier| {
            Tier::of(&self.facts.role(EXECUTOR).model).is_some_and(|executor| tier <= executor)
        })
    }

    /// Where this is false, a refusal would leave the work undone or cost more. It may read files,
    /// so it is asked last.
    pub(super) fn can_hand_over(&self) -> bool {
        self.is_gated() && !self.event.is_planning && self.facts.has_agent_tool()
    }

    /// The same for each call of one reply, if that can be told.
    pub(super) fn reply(&self) -> Option<String> {
        // Where the client reports a reply's end, that is what parts one from the next.
        if self.facts.reports_batches() { Some(String::new()) } else { self.facts.response() }
    }

    /// Whether this event's response is another than the `last`, which it then becomes.
    pub(super) fn is_new_response(&self, last: &mut Option<String>) -> bool {
        let earlier = std::mem::replace(last, self.facts.response());
        last.is_none() || *last != earlier
    }

    pub fn can_ask(&self) -> bool {
        self.event.client.can_ask && self.event.is_attended
    }

    pub fn caller_tier(&self) -> Option<Tier> {
        Tier::of(self.event.caller.model.as_deref()?)
    }

    pub fn executor_tier(&self) -> Tier {
        Tier::of(&self.facts.role(EXECUTOR).model).unwrap_or(Tier::Large)
    }

    pub fn is_edit_tool(&self, change: &Change) -> bool {
        !matches!(self.action, Action::Shell(_))
            || (self.event.client.patches
                && matches!(change, Change::Write { means: Means::EditTool, .. }))
    }

    pub fn shown(&self, path: &(impl Display + ?Sized)) -> String {
        let cwd = &self.event.cwd;
        let path = path.to_string();
        let from =
            if paths::is_within(cwd, &path) { cwd.clone() } else { self.facts.real_path(cwd) };
        text::shown_from(&from, &path)
    }

    /// `"executor" (Opus)`.
    pub fn role_named(&self, name: &str) -> String {
        let role = self.facts.role(name);
        let model = role.pinned_model().unwrap_or("the session's model");
        format!("\"{}\" ({})", text::printable(&role.name), model::label(model))
    }

    pub fn executor_call(&self) -> String {
        format!("{} {}", self.event.client.delegate_call, self.role_named(EXECUTOR))
    }

    pub fn how_to_delegate(&self, lead: &str) -> String {
        format!(
            "{lead}: {}, giving the goal, the files, the constraints and how to check the \
             result.\nHard reasoning goes to {}, wide searches to {}.",
            self.executor_call(),
            self.role_named(DEEP_REASONER),
            self.role_named(RUNNER),
        )
    }

    pub(super) fn over_limit(&self, reason: String, file: &str) -> Finding {
        let denial =
            Finding::deny(reason, self.how_to_delegate("The user asks you to delegate it"))
                .about(file);
        denial.in_short(format!("{} is over the limit too", self.shown(file)))
    }

    /// `a.py, b.py, c.py and 4 more`.
    pub fn listed(&self, paths: &[impl Display]) -> String {
        const MOST_NAMED: usize = 3;
        let more = paths.len().saturating_sub(MOST_NAMED);
        let named = paths
            .iter()
            .take(MOST_NAMED)
            .map(|path| self.shown(path))
            .collect::<Vec<_>>()
            .join(", ");
        if more > 0 { format!("{named} and {more} more") } else { named }
    }
}
