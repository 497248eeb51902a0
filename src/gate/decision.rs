//! What the gate answers.

use std::rc::Rc;

use crate::config::Policy;
use crate::shell::Analysis;

/// From mildest to strictest.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Verdict {
    /// Passes, perhaps with a line for the model.
    #[default]
    Pass,
    /// Passes, with a line for the model that is worth a line in the log.
    Note,
    /// Would be stopped, but `mode` is `warn`.
    Warn,
    /// Passes, rewritten.
    Reroute,
    Ask,
    /// A prompt is not sent.
    Hold,
    Deny,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Note => "note",
            Self::Warn => "warn",
            Self::Hold => "hold",
            Self::Reroute => "reroute",
            Self::Ask => "ask",
            Self::Deny => "deny",
        }
    }
}

/// What a delegate is to run on instead.
#[derive(Clone, Default)]
pub struct Rewrite {
    pub model: Option<&'static str>,
    pub effort: Option<String>,
}

/// What one rule makes of an event.
#[derive(Default)]
pub struct Finding {
    /// Filled in by the gate.
    pub rule: &'static str,
    pub verdict: Verdict,
    pub file: Option<String>,
    /// What is wrong, as a clause.
    pub reason: String,
    /// The same in a few words, for a model that has heard it before.
    pub in_short: String,
    /// What to do instead, as sentences.
    pub advice: String,
    pub for_user: Option<String>,
    pub rewrite: Rewrite,
    /// Of a policy's question: the strictest policy that would not ask it.
    #[cfg_attr(not(feature = "agent"), expect(dead_code))]
    pub allowed_by: Option<Policy>,
    /// Whether it refuses work that the executor is to take over.
    pub is_labour: bool,
    /// Of a question: the code files that are free for the turn once the user says yes.
    pub lets_through: Option<Vec<String>>,
}

impl Finding {
    pub(super) fn deny(reason: impl Into<String>, advice: impl Into<String>) -> Self {
        Self { verdict: Verdict::Deny, advice: advice.into(), ..Self::hint(reason.into()) }
    }

    pub(super) fn ask(reason: String) -> Self {
        Self { verdict: Verdict::Ask, ..Self::hint(reason) }
    }

    pub(super) fn reroute(reason: String, rewrite: Rewrite) -> Self {
        Self { verdict: Verdict::Reroute, rewrite, ..Self::hint(reason) }
    }

    pub(super) fn note(reason: String) -> Self {
        Self { verdict: Verdict::Note, ..Self::hint(reason) }
    }

    pub(super) fn hold(reason: String) -> Self {
        Self { verdict: Verdict::Hold, ..Self::hint(reason) }
    }

    pub(super) fn advising(self, advice: impl Into<String>) -> Self {
        Self { advice: advice.into(), ..self }
    }

    pub(super) fn in_short(self, reason: impl Into<String>) -> Self {
        Self { in_short: reason.into(), ..self }
    }

    pub(super) fn hint(reason: String) -> Self {
        Self { reason, ..Self::default() }
    }

    pub(super) fn about(self, file: &(impl ToString + ?Sized)) -> Self {
        Self { file: Some(file.to_string()), ..self }
    }

    pub fn message(&self) -> String {
        let Self { reason, advice, .. } = self;
        match self.verdict {
            Verdict::Deny => format!("fable: refused by policy, not a fault: {reason}.\n{advice}"),
            Verdict::Warn if !advice.is_empty() => {
                format!("fable: let through in warn mode, but {reason}. Next time:\n{advice}")
            }
            Verdict::Hold => format!("fable: {reason}.\n{advice}"),
            _ => format!("fable: {reason}."),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Audience {
    Model,
    User,
}

#[derive(Default)]
pub struct Decision {
    /// Those that take effect, strictest first. A denial is alone.
    pub findings: Vec<Finding>,
    pub notes: Vec<(Audience, String)>,
    pub rewrite: Rewrite,
    pub analysis: Rc<Analysis>,
    /// What could not be done, so that the call passed unchecked or unsaved: the part, and why.
    pub faults: Vec<(&'static str, String)>,
}

impl Decision {
    pub(super) fn of(findings: Vec<Finding>) -> Self {
        let mut decision = Self::default();
        for finding in &findings {
            if let Some(line) = &finding.for_user {
                decision.tell(Audience::User, line.clone());
            }
            let is_for_user_alone = finding.verdict == Verdict::Warn && finding.advice.is_empty();
            if finding.verdict < Verdict::Reroute && !is_for_user_alone {
                decision.tell(Audience::Model, finding.message());
            }
            decision.rewrite.model = decision.rewrite.model.or(finding.rewrite.model);
            decision.rewrite.effort =
                decision.rewrite.effort.or_else(|| finding.rewrite.effort.clone());
        }
        Self { findings, ..decision }
    }

    pub fn verdict(&self) -> Verdict {
        self.findings.first().map_or(Verdict::Pass, |finding| finding.verdict)
    }

    /// The words of a denial, a hold or a question.
    pub fn reason(&self) -> Option<String> {
        self.findings.first().filter(|first| first.verdict >= Verdict::Ask).map(Finding::message)
    }

    /// The same, if this is the verdict.
    pub fn reason_for(&self, verdict: Verdict) -> Option<String> {
        if self.verdict() == verdict { self.reason() } else { None }
    }

    pub fn tell(&mut self, audience: Audience, note: String) {
        self.notes.push((audience, note));
    }

    /// All the notes for one audience, as one text.
    pub fn told(&self, audience: Audience) -> Option<String> {
        let notes = self.notes.iter().filter(|(whom, _)| *whom == audience);
        notes.map(|(_, text)| text.clone()).reduce(|all, next| all + "\n" + &next)
    }

    /// Adds what was decided next about the same payload.
    pub fn absorb(&mut self, mut next: Self) {
        next.notes.splice(..0, self.notes.drain(..));
        next.faults.splice(..0, self.faults.drain(..));
        next.findings.append(&mut self.findings);
        *self = next;
    }

    /// Keeps a failure as a fault, and carries on.
    pub fn survive<T>(&mut self, part: &'static str, result: anyhow::Result<T>) -> Option<T> {
        result.map_err(|error| self.faults.push((part, format!("{error:#}")))).ok()
    }
}
