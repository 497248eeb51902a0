//! A prompt that would write a large context to the cache again is held once, with the price.

use super::{Case, Finding, Guards, Rule, Turn};
use crate::gate::event::Moment;
use crate::gate::model::Tier;
use crate::ui::text::{self, dollars};

pub const RULE: Rule = Rule {
    name: "cold-cache",
    guards: Guards::Spending,
    counts: true,
    way_out: Some("fable allow"),
    check,
};

fn check(case: &Case, turn: &mut Turn) -> Option<Finding> {
    let is_typed = matches!(case.event.moment, Moment::Prompt { typed: Some(_) });
    if !is_typed || !case.event.is_attended || turn.granted > 0 {
        return None;
    }
    let most = case.config.gate.cold_tokens?;
    let cold = case.facts.cold_cache().filter(|cold| cold.tokens > most)?;
    let cost = cold.costs.map(|(cold, warm)| {
        format!(": about {} at list price, against {} while warm", dollars(cold), dollars(warm))
    });
    let cheaper = if Tier::of(&cold.model) == Some(Tier::Top) {
        "/model opus sends it on a cheaper model; "
    } else {
        ""
    };
    let reason = format!(
        "the prompt cache expired {} ago, so this prompt resends {} tokens{}",
        text::duration(cold.seconds_ago as f64),
        text::tokens(cold.tokens),
        cost.unwrap_or_default()
    );
    let choices = format!(
        "Send it again to go ahead. Or: /clear starts afresh for almost nothing; {cheaper}/compact reads it all once more, and makes later requests small."
    );
    Some(Finding::hold(reason).advising(choices))
}
