//! Will the week last? The client's readings of its limits, carried forward, and what follows.
//!
//! Only `estimate` and `refresh` are slow. The hook leaves those to a detached `fable week`.

pub mod chart;
pub mod estimate;
pub mod pace;
pub mod refresh;
mod review;
mod words;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::config::Preset;
use crate::host::claude::usage::{self, Usage};
use crate::host::quota::{Reading, WEEK};
use crate::host::{Folders, Host};
use crate::store::quota::{self, Steering};
use crate::sys::clock::DAY;
use estimate::Estimate;
use pace::{Demand, Pace, Shares};

/// What the hook keeps from one prompt to the next.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Record {
    #[serde(flatten)]
    steering: Steering,
    account: Option<String>,
    /// When the user changed to that account. Anything older is another's.
    since: u64,
    /// When the Fable limit was last hit.
    hit: Option<Reading>,
    /// The end of the week that `demand` and `told` are of.
    resets_at: u64,
    demand: Option<Demand>,
    /// When each notice was given.
    told: BTreeMap<String, u64>,
    /// When an update was last started in the background.
    updated_at: u64,
}

/// One weekly limit, as well as it is known.
#[derive(Clone, Copy)]
pub struct Figure {
    pub reading: Reading,
    /// The reading's percentage, plus an estimate for what has been spent since.
    pub used: f64,
    known_at: u64,
    is_fables: bool,
}

pub struct Week {
    pub host: Host,
    pub now: u64,
    pub fable: Option<Figure>,
    pub all_models: Option<Figure>,
    has_credits: bool,
    /// The all-models week as a session last reported it, which has a file of its own.
    reported: Option<Reading>,
    /// Those of past weeks too.
    known_resets: Vec<u64>,
    estimate: Estimate,
    record: Record,
    as_stored: Record,
}

impl Figure {
    fn of(reading: Reading, is_fables: bool) -> Self {
        Self { reading, used: reading.week.used, known_at: reading.time, is_fables }
    }

    pub fn is_estimated(&self) -> bool {
        self.used > self.reading.week.used
    }

    pub fn is_hit(&self) -> bool {
        self.reading.week.used >= 100.0
    }

    pub fn start(&self) -> Option<u64> {
        self.reading.week.resets_at?.checked_sub(WEEK)
    }
}

impl Week {
    pub fn read(folders: &Folders, now: u64) -> Self {
        let stored = match folders.host {
            Host::Claude => usage::stored(folders, now),
            Host::Codex | Host::Agent => Usage::default(),
        };
        let as_stored: Record = quota::load(folders, quota::RECORD).unwrap_or_default();
        let mut record = as_stored.clone();
        if stored.is_readable && stored.account != record.account {
            if record.account.is_some() {
                record = Record { since: now, ..Record::default() };
            }
            record.account = stored.account;
        }
        let estimate = Estimate::load(folders, record.account.as_deref());
        let reported = quota::reported(folders).filter(|reading| reading.time > record.since);
        let readings = [stored.fable, stored.all_models, estimate.fable, reported];
        let resets = readings.into_iter().flatten().filter_map(|reading| reading.week.resets_at);
        let known_resets = resets.chain([record.resets_at]).collect();
        let mut week = Self {
            host: folders.host,
            now,
            fable: None,
            all_models: None,
            has_credits: stored.has_credits,
            reported,
            known_resets,
            estimate,
            record,
            as_stored,
        };
        let noted = week.record.steering.all_models;
        for reading in [noted, week.estimate.all_models, stored.all_models, reported] {
            week.learn_of_all_models(reading);
        }
        for reading in [week.estimate.fable, stored.fable, week.record.hit] {
            week.learn_of_fable(reading);
        }
        week
    }

    /// Takes a reading up, if it is the newest.
    pub fn learn_of_all_models(&mut self, reading: Option<Reading>) {
        let readings = [self.all_models.map(|figure| figure.reading), reading];
        self.all_models = Reading::latest(&readings, self.now).map(|one| Figure::of(one, false));
    }

    fn learn_of_fable(&mut self, mut reading: Option<Reading>) {
        if let Some(Reading { week, time }) = &mut reading {
            // The two limits reset together, and a week apart.
            let next = self.known_resets.iter().filter(|end| **end > *time).min();
            week.resets_at =
                week.resets_at.or(next.map(|end| *time + (end - *time - 1) % WEEK + 1));
        }
        let readings = [self.fable.map(|figure| figure.reading), reading];
        self.fable = Reading::latest(&readings, self.now).map(|one| self.estimate.carry(one));
    }

    /// Whether the client has said that there are none, with no limit near that would offer them.
    pub fn rules_out_credits(&self) -> bool {
        !self.has_credits && self.fable.is_some_and(|figure| figure.used < 50.0)
    }

    /// Whether the other models can carry on when Fable cannot.
    fn has_other_models(&self) -> bool {
        !self.all_models.is_some_and(|figure| figure.is_hit())
    }

    pub fn is_on_subscription(&self) -> bool {
        self.record.account.is_some() || self.fable.or(self.all_models).is_some()
    }

    pub fn start(&self) -> Option<u64> {
        self.fable.iter().chain(&self.all_models).find_map(Figure::start)
    }

    /// The limit that the presets are there to spare.
    pub fn steered(&self) -> Option<Figure> {
        match self.host {
            Host::Claude => self.fable,
            Host::Codex | Host::Agent => self.all_models,
        }
    }

    pub fn steering(&self) -> &Steering {
        &self.record.steering
    }

    fn choice(&self) -> Option<Preset> {
        self.record.steering.choice
    }

    fn is_recorded_week(&self, figure: &Figure) -> bool {
        figure.reading.week.resets_at.is_none_or(|end| end.abs_diff(self.record.resets_at) < DAY)
    }

    /// `None` if the week's end is not known.
    pub fn pace(&self, figure: &Figure) -> Option<Pace<'_>> {
        let start = figure.start()?;
        let is_steered = self.steered().is_some_and(|one| one.is_fables == figure.is_fables);
        let demand = self.record.demand.unwrap_or_default();
        let is_counted = is_steered && self.is_recorded_week(figure);
        Some(Pace {
            used: figure.used,
            known_at: figure.known_at.saturating_sub(start),
            now: self.now.checked_sub(start)?,
            rhythm: &self.estimate.rhythm,
            demand: if is_counted { demand } else { Demand::under(demand.preset) },
            shares: if figure.is_fables { Shares::OF_FABLE } else { Shares::OF_ALL_MODELS },
        })
    }

    /// `None` if it lasts, or if it is too early to tell.
    pub fn runs_out_at(&self, figure: &Figure) -> Option<u64> {
        if figure.is_hit() {
            return Some(figure.reading.time);
        }
        let pace = self.pace(figure).filter(Pace::is_settled)?;
        Some(figure.start()? + pace.runs_out()?)
    }

    pub fn save(&self, folders: &Folders) -> anyhow::Result<()> {
        if self.record == self.as_stored {
            return Ok(());
        }
        quota::save(folders, quota::RECORD, &self.record)
    }
}
