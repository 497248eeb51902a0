//! Where a week is heading, and which preset would make it last. Nothing here reads anything.

use serde::{Deserialize, Serialize};

use crate::config::Preset;
use crate::host::quota::WEEK;
use crate::sys::clock::{DAY, HOUR};

const PARTS: usize = 42;
const PART: u64 = WEEK / PARTS as u64;
/// How much of the work is expected at any hour, since no week is quite like the last.
const EVEN_SHARE: f64 = 0.25;
/// `auto` loosens only with this many percentage points to spare, so that it does not flap.
const MARGIN: f64 = 12.0;

/// What `classic`, `saver` and `strict` leave of a limit's use. They are modelled: the mean of
/// replay's figures for the two public sets.
#[derive(Clone, Copy)]
pub struct Shares([f64; 3]);

impl Shares {
    pub const OF_FABLE: Self = Self([1.0, 0.88, 0.77]);
    /// The executor spends the saving again.
    pub const OF_ALL_MODELS: Self = Self([1.0, 0.99, 1.0]);

    fn under(self, preset: Preset) -> f64 {
        match preset {
            Preset::Classic => self.0[0],
            Preset::Saver | Preset::Auto => self.0[1],
            Preset::Strict => self.0[2],
        }
    }
}

/// The hours that the user worked in each four-hour part of earlier weeks. Empty is an even pace.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Rhythm(Vec<u32>);

impl Rhythm {
    /// From the times of the requests made in the whole weeks before `start`, oldest first.
    pub fn of(times: &[u64], start: u64) -> Self {
        let mut hours: Vec<u64> = times
            .iter()
            .filter(|time| **time < start)
            .map(|time| (start - time - 1) / HOUR)
            .collect();
        hours.dedup();
        // Only a week that is known from its start can be told from one with quiet days.
        let weeks = hours.first().map_or(0, |oldest| (oldest * HOUR + 3 * DAY) / WEEK);
        hours.retain(|before| before * HOUR < weeks * WEEK);
        if hours.len() < 12 {
            return Self::default();
        }
        let mut parts = vec![0; PARTS];
        for before in hours {
            parts[PARTS - 1 - part_at(before * HOUR % WEEK)] += 1;
        }
        Self(parts)
    }

    fn share_of(&self, part: usize) -> f64 {
        let even = 1.0 / PARTS as f64;
        let all: u32 = self.0.iter().sum();
        match self.0.get(part) {
            Some(hours) if all > 0 => {
                EVEN_SHARE * even + (1.0 - EVEN_SHARE) * f64::from(*hours) / f64::from(all)
            }
            _ => even,
        }
    }

    /// The share of a week's work that is done this many seconds into it.
    fn done_by(&self, seconds: u64) -> f64 {
        let part = part_at(seconds.min(WEEK - 1));
        let within = (seconds.min(WEEK) - part as u64 * PART) as f64 / PART as f64;
        (0..part).map(|one| self.share_of(one)).sum::<f64>() + within * self.share_of(part)
    }

    /// The first second by which `share` is done.
    fn when_done(&self, share: f64) -> u64 {
        let mut range = 0..WEEK;
        while !range.is_empty() {
            let middle = range.start.midpoint(range.end);
            if self.done_by(middle) < share {
                range.start = middle + 1;
            } else {
                range.end = middle;
            }
        }
        range.start
    }
}

fn part_at(seconds: u64) -> usize {
    usize::try_from(seconds / PART).unwrap_or(PARTS)
}

/// What the week's work so far would have used under `classic`. Without it, a tighter preset would
/// pass for a quieter week, and be loosened again.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Demand {
    total: f64,
    /// The percentage that is counted in that.
    counted: f64,
    /// The one in force since.
    pub preset: Preset,
}

impl Demand {
    /// For a week in which nothing is counted yet.
    pub fn under(preset: Preset) -> Self {
        Self { preset, ..Self::default() }
    }

    pub fn up_to(self, used: f64, shares: Shares) -> Self {
        let total = self.total + (used - self.counted) / shares.under(self.preset);
        Self { total: total.max(used), counted: used, ..self }
    }
}

pub struct Pace<'a> {
    /// A percentage.
    pub used: f64,
    /// Seconds from the week's start to when `used` was known, and to now.
    pub known_at: u64,
    pub now: u64,
    pub rhythm: &'a Rhythm,
    pub demand: Demand,
    pub shares: Shares,
}

impl Pace<'_> {
    /// Earlier in the week, one busy morning would pass for a pace.
    pub fn is_settled(&self) -> bool {
        self.known_at >= 12 * HOUR || self.used >= 25.0
    }

    /// What a whole week like this one uses under a preset.
    fn weekly(&self, preset: Preset, least_done: f64) -> f64 {
        let demand = self.demand.up_to(self.used, self.shares).total;
        demand * self.shares.under(preset) / self.rhythm.done_by(self.known_at).max(least_done)
    }

    fn still_to_use(&self, weekly: f64) -> f64 {
        weekly * (1.0 - self.rhythm.done_by(self.now))
    }

    /// The percentage used by the reset, with a preset from now on.
    pub fn at_reset(&self, preset: Preset) -> f64 {
        self.used + self.still_to_use(self.weekly(preset, 0.001))
    }

    /// Seconds from the week's start, under the preset in force. `None` if it lasts.
    pub fn runs_out(&self) -> Option<u64> {
        let more = (100.0 - self.used) / self.weekly(self.demand.preset, 0.001);
        let share = self.rhythm.done_by(self.now) + more;
        (share < 1.0 - 1e-9).then(|| self.rhythm.when_done(share))
    }

    /// The loosest preset under which the week lasts.
    pub fn lasts_under(&self) -> Option<Preset> {
        let mut presets = Preset::NAMES.into_iter().map(|(_, preset)| preset);
        presets.find(|preset| self.used < 100.0 && self.at_reset(*preset) <= 100.0 + 1e-6)
    }

    /// What `auto` is to stand for, after `earlier`.
    pub fn choose(&self, earlier: Option<Preset>) -> Preset {
        let fits = |preset: &Preset| {
            let loosens = earlier.is_some_and(|earlier| *preset < earlier);
            // A day's work may all come in its first hours.
            let at_reset = self.used + self.still_to_use(self.weekly(*preset, 1.0 / 7.0));
            at_reset <= if loosens { 100.0 - MARGIN } else { 100.0 }
        };
        [Preset::Classic, Preset::Saver].into_iter().find(fits).unwrap_or(Preset::Strict)
    }
}
