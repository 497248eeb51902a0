//! Carries a reading forward by what the transcripts show to have been spent since.
//!
//! The limit's size is not public. So the reading itself gives the rate: its percentage, over what
//! this machine had spent on Fable that week.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::pace::Rhythm;
use super::{Figure, Week, refresh};
use crate::config::Config;
use crate::host::quota::{Reading, WEEK};
use crate::host::{Folders, Host};
use crate::prices::Prices;
use crate::store::quota;
use crate::sys::clock::DAY;
use crate::sys::{clock, files, paths};
use crate::transcript::{spend, tail};

const FILE: &str = "state/.week-estimate";
const WEEKS_OF_RHYTHM: u64 = 3;
/// No week is used up by five dollars, so a higher rate means that the spending was elsewhere.
const HIGHEST_RATE: f64 = 20.0;

/// What only `fable week` finds out, kept for the hook and the status line.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Estimate {
    account: Option<String>,
    /// Readings that the client has given but not stored.
    pub(super) fable: Option<Reading>,
    pub(super) all_models: Option<Reading>,
    /// The reading that is carried, the percentage that it has come to, and when.
    from: Option<Reading>,
    used: f64,
    at: u64,
    /// Percentage points for each dollar, by the latest reading that could tell.
    rate: Option<f64>,
    pub(super) rhythm: Rhythm,
    /// The start of the week that the rhythm was found for.
    rhythm_before: u64,
}

impl Estimate {
    pub(super) fn load(folders: &Folders, account: Option<&str>) -> Self {
        let stored = quota::load::<Self>(folders, FILE);
        stored.filter(|one| one.account.as_deref() == account).unwrap_or_default()
    }

    fn move_on(&mut self, reading: Reading, spent: &[(u64, f64)], now: u64) {
        let (before, after) = spent.split_at(spent.partition_point(|one| one.0 <= reading.time));
        let dollars = |part: &[(u64, f64)]| part.iter().map(|(_, dollars)| dollars).sum::<f64>();
        let used = reading.week.used;
        let rate = used / dollars(before);
        // A reading is rounded to whole points, so a small one gives way to last week's rate.
        if rate > 0.0 && rate <= HIGHEST_RATE && (used >= 5.0 || self.rate.is_none()) {
            self.rate = Some(rate);
        }
        self.from = Some(reading);
        self.used = (used + dollars(after) * self.rate.unwrap_or(0.0)).min(100.0);
        // With no rate, nothing is known of the time since.
        self.at = if self.rate.is_some() || after.is_empty() { now } else { reading.time };
    }

    pub(super) fn carry(&self, reading: Reading) -> Figure {
        let figure = Figure::of(reading, true);
        if self.from != Some(reading) {
            return figure;
        }
        Figure { used: self.used.max(figure.used), known_at: self.at, ..figure }
    }
}

pub struct Update {
    pub week: Week,
    /// The time and list price of each of the week's requests to Fable.
    pub spent: Vec<(u64, f64)>,
    /// Why the client gave no fresh figure, if it was needed.
    pub trouble: Option<String>,
}

/// Brings the week up to date, through the client too if there is an `asking`.
pub fn update(folders: &Folders, config: &Config, asking: Option<refresh::Wait>) -> Result<Update> {
    let mut week = Week::read(folders, clock::now());
    let mut estimate = Estimate { account: week.record.account.clone(), ..week.estimate.clone() };
    let mut spent = Vec::new();
    let mut trouble = None;
    match folders.host {
        Host::Claude => {
            if let Some(wait) = asking
                && refresh::is_stale(&week)
            {
                match refresh::ask(folders, wait) {
                    Ok(usage) => {
                        estimate.fable = usage.fable;
                        estimate.all_models = usage.all_models;
                    }
                    Err(error) => trouble = Some(format!("{error:#}")),
                }
                week = Week::read(folders, clock::now());
                week.learn_of_fable(estimate.fable);
            }
            let known_at = week.fable.map_or(week.now.saturating_sub(WEEK), |one| one.reading.time);
            let hits = written_since(folders, known_at)
                .filter_map(|file| tail::fable_hit(&file, tail::FAR));
            if let Some(hit) =
                hits.filter(|hit| hit.time > week.record.since).max_by_key(|hit| hit.time)
            {
                week.learn_of_fable(Some(hit));
                estimate.fable = week.fable.map(|figure| figure.reading);
            }
            if let Some((figure, start)) = week.fable.and_then(|one| Some((one, one.start()?))) {
                let prices = Prices::load(config.prices.clone())?;
                spent = follow_spending(folders, &prices, start, &mut estimate);
                estimate.move_on(figure.reading, &spent, week.now);
            }
        }
        Host::Codex => {
            let rollouts = written_since(folders, week.now.saturating_sub(WEEK));
            let readings = rollouts.filter_map(|file| tail::codex_week(&file));
            estimate.all_models = readings.max_by_key(|reading| reading.time);
        }
        Host::Agent => {}
    }
    if estimate.at > 0 || estimate.fable.or(estimate.all_models).is_some() {
        quota::save(folders, FILE, &estimate)?;
    }
    Ok(Update { week: Week::read(folders, clock::now()), spent, trouble })
}

/// This week's spending. Once a week, the rhythm is found from the weeks before.
fn follow_spending(
    folders: &Folders,
    prices: &Prices,
    start: u64,
    estimate: &mut Estimate,
) -> Vec<(u64, f64)> {
    let has_rhythm = estimate.rhythm_before.abs_diff(start) < DAY;
    let since = if has_rhythm { start } else { start.saturating_sub(WEEKS_OF_RHYTHM * WEEK) };
    let mut spent = spend::on_fable(&folders.transcripts(), prices, since);
    if !has_rhythm {
        let times: Vec<u64> = spent.iter().map(|(time, _)| *time).collect();
        estimate.rhythm = Rhythm::of(&times, start);
        estimate.rhythm_before = start;
    }
    spent.retain(|(time, _)| *time >= start);
    spent
}

fn written_since(folders: &Folders, time: u64) -> impl Iterator<Item = String> {
    let entries = folders.transcripts().into_iter().flat_map(walkdir::WalkDir::new).flatten();
    let is_wanted = move |path: &PathBuf| {
        path.extension().is_some_and(|one| one == "jsonl") && files::modified(path) >= Some(time)
    };
    entries.map(walkdir::DirEntry::into_path).filter(is_wanted).map(|path| paths::text(&path))
}
