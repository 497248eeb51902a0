//! What Claude Code has spent lately, request by request.

use std::path::PathBuf;

use jiff::tz::TimeZone;

use super::claude::{self, Options};
use super::period::Period;
use super::scan::scan;
use crate::gate::model::Tier;
use crate::prices::Prices;

/// The time and list price of each request to Fable from `since` on, oldest first.
pub fn on_fable(roots: &[PathBuf], prices: &Prices, since: u64) -> Vec<(u64, f64)> {
    let period = Period { start: Some(since.cast_signed()), end: None, zone: TimeZone::UTC };
    let options = Options::default();
    let (ledger, _) =
        scan(roots, &period, |file, ledger| claude::read(file, ledger, &options).map(drop));
    let price_of = |model: &str| match Tier::of(model) {
        // A version that is newer than the price list draws on the limit all the same.
        Some(tier @ Tier::Top) => prices.of(model).or_else(|| prices.of(tier.alias())),
        _ => None,
    };
    let by_origin: Vec<_> = ledger.origins().iter().map(|origin| price_of(&origin.model)).collect();
    let mut spent = Vec::new();
    ledger.for_each(|message| {
        if let Some(price) = by_origin[message.origin as usize]
            && period.contains(message.time.into())
        {
            spent.push((u64::from(message.time), prices.cost(price, &message.bill)));
        }
    });
    spent.sort_by_key(|(time, _)| *time);
    spent
}
