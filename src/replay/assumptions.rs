//! What replay takes for granted, from the user's own history where that has enough to go by.

use serde::Serialize;

use super::cost::Sizes;
use crate::roles::EXECUTOR;
use crate::transcript::claude::Reading;
use crate::transcript::ledger::Ledger;
use crate::usage::TOKENS_PER_BYTE;
use crate::usage::obedience::Obedience;

/// Fewer hand-overs than this say little about the user's own sizes.
const ENOUGH_HANDOFFS: usize = 10;
/// The same for refusals, and for notes.
const ENOUGH_SIGNALS: usize = 20;
const OBEYED_AT_WORST: f64 = 0.8;

#[derive(Serialize)]
pub struct Assumptions {
    #[serde(rename = "handoff_tokens")]
    pub sizes: Sizes,
    /// Which of those sizes are the user's own.
    pub own_sizes: Vec<&'static str>,
    pub heeded: Heeded,
}

/// The shares of refusals and of notes that lead to a hand-over.
#[derive(Serialize)]
pub struct Heeded {
    pub refusals: f64,
    pub notes: f64,
    /// Whether the rate for refusals is the user's own. One above 0 for notes always is.
    pub is_own: bool,
}

impl Heeded {
    fn of(Obedience { denials, notes }: &Obedience) -> Self {
        let mut heeded = Self { refusals: 1.0, notes: 0.0, is_own: false };
        // A small fix is neither a hand-over nor a failure.
        let outcomes = denials.total() - denials.advised;
        if denials.total() >= ENOUGH_SIGNALS && outcomes > 0 {
            heeded.refusals = denials.delegated as f64 / outcomes as f64;
            heeded.is_own = true;
        }
        if notes.total() >= ENOUGH_SIGNALS {
            heeded.notes = notes.delegated as f64 / notes.total() as f64;
        }
        heeded
    }

    pub fn refusals_at_worst(&self) -> f64 {
        self.refusals.min(OBEYED_AT_WORST)
    }
}

impl Assumptions {
    pub fn learn<'r>(ledger: &Ledger, readings: impl Iterator<Item = &'r Reading>) -> Self {
        let mut obedience = Obedience::default();
        let mut prefixes = Vec::new();
        let mut reading = Vec::new();
        let mut briefs = Vec::new();
        let mut reports = Vec::new();
        for one in readings {
            match one {
                Reading::Main(conversation) => {
                    briefs.extend(&conversation.briefs);
                    reports.extend(&conversation.reports);
                    for request in &conversation.requests {
                        if let Some((_, true)) = conversation.usage(request, ledger) {
                            obedience.count(request);
                        }
                    }
                }
                Reading::Delegate(delegate)
                    if delegate.role.ends_with(EXECUTOR) || delegate.role == "general-purpose" =>
                {
                    let mut contexts =
                        delegate.messages(ledger).map(|one| one.bill.tokens.context());
                    let Some(first) = contexts.next() else { continue };
                    prefixes.push(first);
                    if let Some(fifth) = contexts.nth(3) {
                        reading.push(fifth.saturating_sub(first));
                    }
                }
                Reading::Delegate(_) => {}
            }
        }
        let mut sizes = Sizes::CENTRAL;
        let mut own_sizes = Vec::new();
        for (name, size, mut samples, scale) in [
            ("prefix", &mut sizes.prefix, prefixes, 1.0),
            ("reading", &mut sizes.reading, reading, 1.0),
            ("brief", &mut sizes.brief, briefs, TOKENS_PER_BYTE),
            ("report", &mut sizes.report, reports, TOKENS_PER_BYTE),
        ] {
            if samples.len() >= ENOUGH_HANDOFFS {
                samples.sort_unstable();
                *size = (f64::from(samples[samples.len() / 2]) * scale).round();
                own_sizes.push(name);
            }
        }
        Self { sizes, own_sizes, heeded: Heeded::of(&obedience) }
    }
}
