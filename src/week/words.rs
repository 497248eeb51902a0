//! The week in words. Each figure says which week it is of.

use super::pace::Pace;
use super::{Figure, Week};
use crate::config::Preset;
use crate::host::Host;
use crate::sys::clock;
use crate::ui::text;

/// `Wed 21:40`.
fn weekday_time(time: u64) -> String {
    let zoned = clock::timestamp(time).to_zoned_datetime(jiff::tz::TimeZone::system());
    zoned.strftime("%a %H:%M").to_string()
}

fn percentage(figure: &Figure) -> String {
    format!("{}{:.0}%", if figure.is_estimated() { "~" } else { "" }, figure.used)
}

impl Week {
    pub(super) fn name_of(&self, figure: &Figure) -> &'static str {
        match self.host {
            _ if figure.is_fables => "Fable week",
            Host::Claude | Host::Agent => "all-models week",
            Host::Codex => "Codex week",
        }
    }

    fn age_of(&self, figure: &Figure) -> String {
        text::duration(self.now.saturating_sub(figure.reading.time) as f64)
    }

    /// Nothing has carried it forward for so long that it can promise nothing.
    fn is_old(&self, figure: &Figure) -> bool {
        figure.is_fables && figure.known_at + 12 * clock::HOUR < self.now
    }

    /// For the status line and `fable status`: `Fable week 62%, runs out in 2d 3h at this pace`.
    pub fn in_short(&self) -> Vec<String> {
        let figures = || self.fable.iter().chain(&self.all_models);
        let all_last = figures().all(|figure| self.runs_out_at(figure).is_none());
        let mut parts = Vec::new();
        for figure in figures() {
            let is_settled = self.pace(figure).is_some_and(|pace| pace.is_settled());
            let outlook = match (self.runs_out_at(figure), figure.reading.week.resets_at) {
                (_, Some(end)) if figure.is_hit() => {
                    format!(", resets in {}", self.time_until(end))
                }
                (Some(end), Some(_)) => {
                    format!(", runs out in {} at this pace", self.time_until(end))
                }
                _ if self.is_old(figure) => format!(", {} ago", self.age_of(figure)),
                _ if all_last && is_settled && parts.is_empty() => {
                    ", will last at this pace".into()
                }
                _ => String::new(),
            };
            parts.push(format!("{} {}{outlook}", self.name_of(figure), percentage(figure)));
        }
        parts
    }

    /// A line for each figure.
    pub fn figures(&self) -> Vec<Vec<String>> {
        let row = |figure: &Figure| {
            let resets =
                figure.reading.week.resets_at.map(|end| {
                    format!("resets {}, in {}", weekday_time(end), self.time_until(end))
                });
            let age = self.age_of(figure);
            let source = if figure.is_estimated() {
                format!("an estimate, from {:.0}% read {age} ago", figure.reading.week.used)
            } else {
                format!("read {age} ago")
            };
            let used = format!("{} used", percentage(figure));
            vec![self.name_of(figure).to_owned(), used, resets.unwrap_or_default(), source]
        };
        self.fable.iter().chain(&self.all_models).map(row).collect()
    }

    /// Whether each limit lasts, and what would make it. `named` is the preset in the config.
    pub fn forecast(&self, named: Preset) -> Vec<String> {
        let mut lines = Vec::new();
        for figure in self.fable.iter().chain(&self.all_models) {
            let name = self.name_of(figure);
            let pace = self.pace(figure).filter(Pace::is_settled);
            let is_first = lines.is_empty();
            lines.push(match (pace, self.runs_out_at(figure)) {
                _ if figure.is_hit() && figure.is_fables && self.has_other_models() => {
                    format!("The {name} is used up. /model opus carries on until it resets.")
                }
                _ if figure.is_hit() => format!("The {name} is used up."),
                (Some(pace), Some(end)) => {
                    let early = figure.reading.week.resets_at.unwrap_or(end).saturating_sub(end);
                    format!(
                        "At this pace the {name} runs out {}, {} before it resets. {}",
                        weekday_time(end),
                        text::duration(early as f64),
                        self.remedy(figure, &pace, named)
                    )
                }
                _ if !is_first => continue,
                _ if self.is_old(figure) => {
                    format!("The figure is too old to tell whether the {name} will last.")
                }
                (Some(pace), None) => {
                    let spare = 100.0 - pace.at_reset(pace.demand.preset);
                    let looser = pace.lasts_under().filter(|one| *one < pace.demand.preset);
                    let looser =
                        looser.map(|one| format!(" It would last under {} too.", one.name()));
                    format!(
                        "At this pace the {name} will last, with {:.0}% to spare.{}",
                        spare.max(0.0),
                        looser.unwrap_or_default()
                    )
                }
                (None, _) if figure.start().is_none() => {
                    format!(
                        "The client has not said when the {name} resets, so there is no forecast."
                    )
                }
                (None, _) => format!("It is too early to tell whether the {name} will last."),
            });
        }
        lines
    }

    fn remedy(&self, figure: &Figure, pace: &Pace, named: Preset) -> String {
        let flag = self.host.flag;
        let to_come = pace.at_reset(Preset::Strict) - pace.used;
        // In twentieths, since the forecast is no finer.
        let excess = ((1.0 - (100.0 - pace.used) / to_come) * 20.0).ceil() / 20.0;
        match pace.lasts_under() {
            Some(preset) if named == Preset::Auto => {
                format!(
                    "Under {} it would last, and auto moves to that if the pace holds.",
                    preset.name()
                )
            }
            Some(preset) => format!(
                "Under {0} it would last (modelled): `fable preset {0}{flag}`, or `fable preset \
                 auto{flag}` to have it chosen for you.",
                preset.name()
            ),
            None if figure.is_fables => format!(
                "No preset would make it last by itself. Under strict it would, with about {} of \
                 the work on Opus: use /model opus for routine sessions. /autocompact 200k \
                 helps a little too.",
                text::percent(excess)
            ),
            None => format!(
                "No preset would make it last, since delegates draw on it too. A cheaper executor \
                 would help: `fable roles set executor --model MODEL{flag}`."
            ),
        }
    }

    /// Why `auto` stands for what it does, in one line.
    pub fn choice_in_words(&self) -> String {
        let (Some(preset), Some(figure)) = (self.choice(), self.steered()) else {
            return "auto is saver while there is no figure for the week and its reset.".to_owned();
        };
        let lasts = self.pace(&figure).is_some_and(|pace| pace.at_reset(preset) <= 100.0);
        let outlook = match lasts {
            _ if figure.is_hit() => "",
            true => ", and is forecast to last under it",
            false if preset == Preset::Strict => ", and may run out even so",
            false => "",
        };
        let name = self.name_of(&figure);
        format!(
            "auto is now {}: the {name} is {} used{outlook}.",
            preset.name(),
            percentage(&figure)
        )
    }
}
