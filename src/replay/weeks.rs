//! A history played as quota weeks, under each preset and under `auto` with the hook's own forecast.
//! Every week holds all the sessions, in a new order, spread over five working days.

use serde::Serialize;

use super::cost::Spend;
use super::play::{Played, Step};
use super::pricing::Pricing;
use crate::config::Preset;
use crate::host::quota::WEEK;
use crate::sys::clock::{DAY, HOUR};
use crate::transcript::ledger::key_of;
use crate::week::pace::{Demand, Pace, Rhythm, Shares};

/// What the work would cost with no gate, as a multiple of the Fable limit.
const DEMANDS: [f64; 3] = [0.8, 1.2, 1.5];
/// The limit resets at each of this many evenly spaced times of the calendar week.
pub const WEEKS: u64 = 56;
const WORKING_DAYS: u64 = 5;
const WORKING_HOURS: std::ops::Range<u64> = 9..18;

/// Means over the weeks.
#[derive(Default, Serialize)]
pub struct Weeks {
    pub demand: f64,
    pub preset: &'static str,
    /// The share of weeks in which Fable lasted.
    pub lasted: f64,
    /// How many of the five it covered.
    pub working_days: f64,
    /// A share of the turns that ran on Fable.
    pub turns_interrupted: f64,
    pub preset_changes: f64,
}

struct Turn {
    /// With no gate.
    ungated: f64,
    under: [Gated; Preset::NAMES.len()],
}

#[derive(Clone, Copy)]
struct Gated {
    cost: f64,
    is_interrupted: bool,
}

/// Nothing if no request ran on Fable.
pub fn simulate(played: &[Played], pricing: &Pricing) -> Vec<Weeks> {
    let sessions: Vec<(&str, Vec<Turn>)> = played
        .iter()
        .map(|one| (one.conversation.origin.session.as_str(), turns(one, pricing)))
        .collect();
    let ungated: f64 = sessions.iter().flat_map(|(_, turns)| turns).map(|turn| turn.ungated).sum();
    if ungated <= 0.0 {
        return Vec::new();
    }
    let calendars: Vec<Calendar> =
        (0..WEEKS).map(|number| Calendar::new(&sessions, number)).collect();
    let mut rows = Vec::new();
    for demand in DEMANDS {
        for preset in [Preset::Classic, Preset::Saver, Preset::Strict, Preset::Auto] {
            let runs: Vec<Run> =
                calendars.iter().map(|week| week.run(preset, ungated / demand)).collect();
            let mean =
                |figure: &dyn Fn(&Run) -> f64| runs.iter().map(figure).sum::<f64>() / WEEKS as f64;
            let turns = calendars[0].turns.len();
            rows.push(Weeks {
                demand,
                preset: preset.name(),
                lasted: mean(&|run| f64::from(run.served == turns)),
                working_days: mean(&|run| WORKING_DAYS as f64 * run.served as f64 / turns as f64),
                turns_interrupted: mean(&|run| run.interrupted as f64 / run.served as f64),
                preset_changes: mean(&|run| run.changes as f64),
            });
        }
    }
    rows
}

/// Those on Fable. Each preset's costs are from a whole session under it.
fn turns(Played { conversation, steps }: &Played, pricing: &Pricing) -> Vec<Turn> {
    let requests = pricing.observe(conversation);
    let ungated = pricing.unchanged(&requests);
    let gated = Preset::NAMES.map(|(_, preset)| {
        let steps = &steps.gated[preset as usize];
        (steps, pricing.central(&requests, steps))
    });
    let turn = |(number, (_, span)): (usize, (_, std::ops::Range<usize>))| Turn {
        ungated: Spend::sum(&ungated[span.clone()]).fable,
        under: gated.each_ref().map(|(steps, spends)| {
            let from = steps.partition_point(|step| step.turn < number);
            let mut in_turn = steps[from..].iter().take_while(|step| step.turn == number);
            Gated {
                cost: Spend::sum(&spends[span.clone()]).fable,
                is_interrupted: in_turn.any(Step::interrupts),
            }
        }),
    };
    conversation.spans().enumerate().map(turn).filter(|turn| turn.ungated > 0.0).collect()
}

/// One week's work.
struct Calendar<'t> {
    /// Each with its seconds from the reset.
    turns: Vec<(u64, &'t Turn)>,
    rhythm: Rhythm,
}

#[derive(Default)]
struct Run {
    /// Turns that began before Fable ran out.
    served: usize,
    interrupted: usize,
    changes: usize,
}

impl<'t> Calendar<'t> {
    fn new(sessions: &'t [(&str, Vec<Turn>)], number: u64) -> Self {
        let reset = number * WEEK / WEEKS;
        let is_working = |time: &u64| {
            let since_monday = (reset + time) % WEEK;
            since_monday / DAY < WORKING_DAYS
                && WORKING_HOURS.contains(&(since_monday % DAY / HOUR))
        };
        let minutes: Vec<u64> = (0..WEEK).step_by(60).filter(is_working).collect();
        let mut shuffled: Vec<_> = sessions.iter().collect();
        shuffled.sort_by_key(|(id, _)| key_of((id, number)));
        let turns: Vec<&Turn> = shuffled.into_iter().flat_map(|(_, turns)| turns).collect();
        let timed = turns
            .iter()
            .enumerate()
            .map(|(at, turn)| (minutes[at * minutes.len() / turns.len()], *turn));
        // The forecast has seen one earlier week with the same hours.
        Self { turns: timed.collect(), rhythm: Rhythm::of(&minutes, WEEK) }
    }

    fn run(&self, named: Preset, limit: f64) -> Run {
        let mut run = Run::default();
        let mut spent = 0.0;
        let mut demand = Demand::default();
        let mut choice = None;
        for (now, turn) in &self.turns {
            // The client gives whole percentages.
            let used = (100.0 * spent / limit).floor();
            if used >= 100.0 {
                break;
            }
            let mut preset = named;
            if named == Preset::Auto {
                let shares = Shares::OF_FABLE;
                demand = demand.up_to(used, shares);
                let pace =
                    Pace { used, known_at: *now, now: *now, rhythm: &self.rhythm, demand, shares };
                preset = pace.choose(choice);
                run.changes += usize::from(choice.is_some_and(|earlier| earlier != preset));
                choice = Some(preset);
                demand.preset = preset;
            }
            let Gated { cost, is_interrupted } = turn.under[preset as usize];
            spent += cost;
            run.served += 1;
            run.interrupted += usize::from(is_interrupted);
        }
        run
    }
}
