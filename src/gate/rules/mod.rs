//! Every rule, a file each.

mod budget;
mod delegation;
mod policy;
mod protection;
pub mod shell_write;

use super::{Case, Finding, Tab};

pub struct Rule {
    /// As the log and `fable explain` show it.
    pub name: &'static str,
    pub guards: Guards,
    /// May spend from the turn; the gate takes that back if the call is denied.
    pub check: fn(&Case, &mut Tab) -> Option<Finding>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Guards {
    /// The user's own say, which warn mode does not soften.
    User,
    /// What the main agent types. Its denials are counted.
    Typing,
    /// Other ways to spend the quota.
    Spending,
}

/// The first denial stands.
pub const RULES: &[Rule] =
    &[protection::RULE, policy::RULE, delegation::RULE, shell_write::RULE, budget::RULE];
