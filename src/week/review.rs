//! What the hook makes of the week at a prompt and at the end of a turn. It changes the record in
//! memory, and writes nothing.

use super::pace::Demand;
use super::{Figure, Week};
use crate::config::{Config, Preset};
use crate::host::Host;
use crate::host::quota::{Reading, WEEK, Window};
use crate::ui::text;

/// A figure moves little in this time.
const BETWEEN_UPDATES: u64 = 300;

impl Week {
    pub fn hit_fable_limit(&mut self, reading: Option<Reading>) {
        let is_known = self.fable.is_some_and(|known| known.is_hit() && known.start().is_some());
        if !is_known && reading.is_some_and(|reading| reading.time >= self.record.since) {
            self.learn_of_fable(reading);
            self.record.hit = self.fable.filter(Figure::is_hit).map(|figure| figure.reading);
        }
    }

    /// Counts the use so far against the preset that was in force, and notes the figures for the
    /// calls to come. `named` is the preset in the config.
    pub fn count(&mut self, named: Preset) {
        let noted = |figure: Figure| Reading {
            week: Window { used: figure.used, ..figure.reading.week },
            ..figure.reading
        };
        self.record.steering.fable = self.fable.map(noted);
        self.record.steering.all_models =
            self.all_models.map(noted).filter(|reading| Some(*reading) != self.reported);
        let Some(figure) = self.steered() else { return };
        if self.record.demand.is_none() && named != Preset::Auto {
            self.record.demand = Some(Demand::under(named));
        }
        self.record.demand =
            self.pace(&figure).map(|pace| pace.demand.up_to(pace.used, pace.shares));
        if !self.is_recorded_week(&figure) {
            self.record.resets_at = figure.reading.week.resets_at.unwrap_or_default();
            let start = self.record.resets_at.saturating_sub(WEEK);
            self.record.told.retain(|_, time| *time > start);
        }
    }

    /// Decides what `auto` stands for, and returns whether that has changed.
    pub fn steer(&mut self) -> bool {
        let earlier = self.choice();
        let choose = |figure: Figure| match self.pace(&figure) {
            _ if figure.is_hit() => Some(Preset::Strict),
            pace => Some(pace?.choose(earlier)),
        };
        self.record.steering.choice = self.steered().and_then(choose);
        self.choice().unwrap_or(Preset::Saver) != earlier.unwrap_or(Preset::Saver)
    }

    /// What is used from here on is used under this preset.
    pub fn go_on_under(&mut self, preset: Preset) {
        if let Some(demand) = &mut self.record.demand {
            demand.preset = preset;
        }
    }

    /// For a forecast between two prompts. With the switch off, no preset holds anything back, and
    /// the loosest is the nearest to that.
    pub fn bring_up_to(&mut self, config: &Config, is_on: bool) {
        self.count(config.quota.named);
        self.go_on_under(if is_on { config.preset_in_force() } else { Preset::Classic });
    }

    /// What the user has yet to hear this week, in any session. `start` is how they type a command.
    pub fn notices(&mut self, is_paying: bool, start: &str) -> Vec<String> {
        let mut due = Vec::new();
        let ending = self.fable.into_iter().chain(self.all_models);
        let ending = ending.filter_map(|figure| Some((self.runs_out_at(&figure)?, figure)));
        if let Some((end, figure)) = ending.min_by_key(|(end, _)| *end) {
            let is_steered = self.steered().is_some_and(|one| one.is_fables == figure.is_fables);
            let [limit, short] =
                if is_steered { ["limit", "short"] } else { ["all-limit", "all-short"] };
            let name = self.name_of(&figure);
            let resets = figure.reading.week.resets_at.map(|end| self.time_until(end));
            if figure.is_hit() {
                let resets =
                    resets.map(|left| format!(" It resets in {left}.")).unwrap_or_default();
                let next = match self.host {
                    _ if !self.has_other_models() => "",
                    Host::Claude if self.has_credits => {
                        " Further Fable requests are paid for with credits; /model opus avoids that."
                    }
                    Host::Claude => " /model opus carries on meanwhile.",
                    Host::Codex | Host::Agent => "",
                };
                due.push((limit, format!("the {name} is used up.{resets}{next}")));
            } else if let Some(resets) = resets {
                let left = self.time_until(end);
                let line = format!(
                    "at this pace the {name} runs out in {left}, and it resets in {resets}. \
                     {start}fable week says what would make it last."
                );
                due.push((short, line));
            }
        }
        if is_paying {
            let line = "Fable is now being paid for with credits. /model opus avoids that.";
            due.push(("credits", line.to_owned()));
        }
        let now = self.now;
        self.record.told.retain(|_, time| *time + WEEK > now);
        due.retain(|(topic, _)| !self.record.told.contains_key(*topic));
        self.record.told.extend(due.iter().map(|(topic, _)| ((*topic).to_owned(), now)));
        due.into_iter().map(|(_, line)| format!("fable: {line}")).collect()
    }

    /// Whether to start an update in the background now. `may_ask` is whether that may run the client.
    pub fn begin_update(&mut self, may_ask: bool) -> bool {
        let is_stale = |figure: Figure| self.now >= figure.known_at + BETWEEN_UPDATES;
        let is_wanted = match self.host {
            Host::Claude => self.fable.map_or(may_ask, is_stale),
            Host::Codex | Host::Agent => false,
        };
        let is_due = is_wanted && self.now.abs_diff(self.record.updated_at) >= BETWEEN_UPDATES;
        if is_due {
            self.record.updated_at = self.now;
        }
        is_due
    }

    pub(super) fn time_until(&self, time: u64) -> String {
        text::duration(time.saturating_sub(self.now) as f64)
    }
}
