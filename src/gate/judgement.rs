//! What the gate answers.

use super::Turn;
use crate::shell::Analysis;

/// From mildest to strictest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Verdict {
    Pass,
    /// Passes, with a line for the model.
    Note,
    /// Would be denied, but `mode` is `warn`.
    Warn,
    /// Passes, on this model instead.
    Reroute(&'static str),
    Ask,
    Deny,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pass | Self::Note => "pass",
            Self::Warn => "warn",
            Self::Reroute(_) => "reroute",
            Self::Ask => "ask",
            Self::Deny => "deny",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Rule {
    Budget,
    ShellWrite,
    Delegation,
    Protection,
    Policy,
}

impl Rule {
    pub fn name(self) -> &'static str {
        match self {
            Self::Budget => "budget",
            Self::ShellWrite => "shell-write",
            Self::Delegation => "delegation",
            Self::Protection => "protection",
            Self::Policy => "policy",
        }
    }
}

pub struct Finding {
    pub rule: Rule,
    pub verdict: Verdict,
    pub file: Option<String>,
    /// What is wrong, as a clause.
    pub reason: String,
    /// What to do instead, as sentences.
    pub advice: String,
    pub for_user: Option<String>,
}

impl Finding {
    pub(super) fn deny(rule: Rule, reason: String, advice: String) -> Self {
        Self { rule, verdict: Verdict::Deny, file: None, reason, advice, for_user: None }
    }

    pub(super) fn about(self, file: &str) -> Self {
        Self { file: Some(file.to_owned()), ..self }
    }

    /// Warn mode covers the cost rules only: a project file can set it, and must not loosen the rest.
    pub(super) fn soften(&mut self) {
        if self.verdict == Verdict::Deny && !matches!(self.rule, Rule::Protection | Rule::Policy) {
            self.verdict = Verdict::Warn;
            self.for_user = Some(format!("fable (warn mode): {}.", self.reason));
        }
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

pub struct Judgement {
    /// Strictest first.
    pub findings: Vec<Finding>,
    /// The turn as it should now be stored, if it changed.
    pub turn: Option<Turn>,
    pub analysis: Analysis,
}

impl Judgement {
    pub fn verdict(&self) -> Verdict {
        self.findings.first().map_or(Verdict::Pass, |finding| finding.verdict)
    }
}
