//! Quota as a client reports it. Its weekly figure covers all models: it is not the Fable limit,
//! which reaches no hook.

use serde::{Deserialize, Serialize};

use crate::sys::clock::{DAY, HOUR};
use crate::ui::text;

pub const WEEK: u64 = 7 * DAY;
/// Earlier in the week than this, one busy morning would pass for a pace.
const SETTLED: u64 = 12 * HOUR;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Window {
    /// A percentage.
    #[serde(alias = "used_percentage", alias = "used_percent")]
    pub used: f64,
    pub resets_at: Option<u64>,
}

impl Window {
    /// As a week's: `week 62%, runs out in 2d 3h at this pace`.
    pub fn as_week(&self, now: u64) -> String {
        let left =
            self.resets_at.and_then(|reset| reset.checked_sub(now)).filter(|left| *left <= WEEK);
        let pace = left.filter(|_| self.used < 100.0).and_then(|left| {
            let elapsed = WEEK - left;
            let lasts = elapsed as f64 * (100.0 - self.used) / self.used.max(0.0);
            if lasts >= left as f64 {
                (elapsed >= SETTLED).then(|| ", will last at this pace".to_owned())
            } else {
                (elapsed >= SETTLED || self.used >= 25.0)
                    .then(|| format!(", runs out in {} at this pace", text::duration(lasts)))
            }
        });
        format!("week {:.0}%{}", self.used, pace.unwrap_or_default())
    }
}
