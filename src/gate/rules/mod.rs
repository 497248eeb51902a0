//! Every rule, a file each.

mod access;
mod budget;
mod ceiling;
mod cold_cache;
pub mod delegation;
mod fan_out;
mod handover;
mod lines;
mod policy;
mod protection;
mod routes;
mod shell_write;
mod steps;

use super::{Case, Finding, Turn, Verdict};

pub struct Rule {
    /// As the log and `fable explain` show it.
    pub name: &'static str,
    pub guards: Guards,
    /// Whether it needs the turn. If there is none, such a rule passes.
    pub counts: bool,
    /// The command by which the user lets a denied call through.
    pub way_out: Option<&'static str>,
    /// May spend from the turn; the gate takes that back if the call is denied.
    pub check: fn(&Case, &mut Turn) -> Option<Finding>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Guards {
    /// The user's own say, which warn mode does not soften.
    User,
    /// What the main agent does itself. Its denials are counted, and it stands aside where there is
    /// nobody to hand the work to.
    Labour,
    /// That delegates are cheaper at all. Warn mode still moves them, and no grant lifts this.
    Routing,
    /// Other ways to spend the quota. A grant lets one call through.
    Spending,
}

impl Rule {
    /// Whether warn mode makes a warning of this verdict. A project file can set that mode, so it
    /// must not loosen more than the cost rules.
    pub fn softens(&self, verdict: Verdict) -> bool {
        match self.guards {
            Guards::User => false,
            Guards::Labour | Guards::Routing => verdict == Verdict::Deny,
            Guards::Spending => verdict > Verdict::Note,
        }
    }
}

/// The first denial stands.
pub const RULES: &[Rule] = &[
    protection::RULE,
    policy::RULE,
    delegation::RULE,
    access::RULE,
    routes::RULE,
    ceiling::RULE,
    fan_out::RULE,
    shell_write::RULE,
    budget::RULE,
    lines::RULE,
    // After those, so that the grant which frees a file lifts this too.
    handover::RULE,
    steps::RULE,
    cold_cache::RULE,
];
