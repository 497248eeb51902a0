//! What the gate answers.

use crate::shell::Analysis;

/// From mildest to strictest.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Verdict {
    /// Passes, perhaps with a line for the model.
    #[default]
    Pass,
    /// Would be stopped, but `mode` is `warn`.
    Warn,
    /// Passes, rewritten.
    Reroute,
    Ask,
    Deny,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Warn => "warn",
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
    /// What to do instead, as sentences.
    pub advice: String,
    pub for_user: Option<String>,
    pub rewrite: Rewrite,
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
            Verdict::Warn => {
                format!("fable: let through in warn mode, but {reason}. Next time:\n{advice}")
            }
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
    pub analysis: Analysis,
    /// What could not be done, so that the call passed unchecked or unsaved: the part, and why.
    pub faults: Vec<(&'static str, String)>,
}

impl Decision {
    pub(super) fn of(findings: Vec<Finding>) -> Self {
        let mut decision = Self::default();
        for finding in &findings {
            decision.tell(Audience::User, finding.for_user.clone());
            if finding.verdict < Verdict::Reroute {
                decision.tell(Audience::Model, Some(finding.message()));
            }
            decision.rewrite.model = decision.rewrite.model.or(finding.rewrite.model);
        }
        Self { findings, ..decision }
    }

    pub fn verdict(&self) -> Verdict {
        self.findings.first().map_or(Verdict::Pass, |finding| finding.verdict)
    }

    /// The words of a denial or a question.
    pub fn reason(&self) -> Option<String> {
        self.findings.first().filter(|first| first.verdict >= Verdict::Ask).map(Finding::message)
    }

    pub fn tell(&mut self, audience: Audience, note: Option<String>) {
        self.notes.extend(note.map(|text| (audience, text)));
    }

    /// All the notes for one audience, as one text.
    pub fn told(&self, audience: Audience) -> Option<String> {
        let notes = self.notes.iter().filter(|(whom, _)| *whom == audience);
        notes.map(|(_, text)| text.clone()).reduce(|all, next| all + "\n" + &next)
    }

    /// Keeps a failure as a fault, and carries on.
    pub fn survive<T>(&mut self, part: &'static str, result: anyhow::Result<T>) -> Option<T> {
        result.map_err(|error| self.faults.push((part, format!("{error:#}")))).ok()
    }
}
