//! A user's own history, played through the engine under each preset, and what that would have
//! saved by the cost model. It changes nothing and runs nothing.

mod assumptions;
mod cost;
mod outcome;
mod play;
mod pricing;
mod recommendation;
pub mod view;
mod weeks;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, Result};

pub use outcome::Replay;
pub use recommendation::User;

use crate::config::{Config, Preset};
use crate::engine::{BlankMachine, Context, Inquiry};
use crate::gate::Facts;
use crate::gate::event::{Event, Moment};
use crate::host::Folders;
use crate::prices::Prices;
use crate::roles::Role;
use crate::roles::{self, EXECUTOR};
use crate::store;
use crate::transcript::Selection;
use crate::transcript::claude::{self, Options, Reading};
use crate::transcript::conversation::Conversation;
use crate::transcript::ledger::Ledger;
use crate::transcript::scan::scan;
use crate::usage::obedience;
use assumptions::Assumptions;
use play::{Played, Steps};
use pricing::Pricing;

pub struct Query {
    pub selection: Selection,
    pub as_main: Option<String>,
    pub lists_turns: bool,
    pub simulates_weeks: bool,
    pub user: User,
}

pub fn replay(folders: &Folders, query: &Query) -> Result<Replay> {
    let config = store::config::load(folders, Path::new(""));
    let prices = Prices::load(config.prices.clone())?;
    let stage = Stage {
        folders,
        config: &config,
        selection: &query.selection,
        options: Options { as_main: prices.priced(query.as_main.as_deref())?, all_calls: true },
        roles: installed_roles(folders),
    };
    let executor = &stage.roles[EXECUTOR].model;
    prices.priced(Some(executor)).context("the executor's model")?;
    let mut history = stage.play_all(0.0);
    let assumptions =
        Assumptions::learn(&history.ledger, history.readings.iter().map(|(reading, _)| reading));
    // A note that is followed changes what the gate sees after it.
    if assumptions.heeded.notes > 0.0 {
        history = stage.play_all(assumptions.heeded.notes);
    }
    let History { ledger, readings } = &history;
    let played = readings.iter().filter_map(|one| match one {
        (Reading::Main(conversation), Some(steps)) => Some(Played { conversation, steps }),
        _ => None,
    });
    let played: Vec<Played> = played.collect();
    let pricing = Pricing::new(&prices, &config, ledger, &query.selection, &assumptions, executor)?;
    let sums = outcome::add_up(&played, &pricing);
    let interventions =
        query.lists_turns.then(|| outcome::interventions(&played, &pricing, ledger));
    let weeks = query.simulates_weeks.then(|| weeks::simulate(&played, &pricing));
    let mut notes = unpriced_notes(&played, &prices);
    notes.extend(ledger.skipped());
    notes.extend(config.problems.iter().map(ToString::to_string));
    let of_today = |model: &str| pricing::of_today(model, &prices, &config);
    Ok(Replay {
        recommendation: recommendation::recommend(&sums, &query.user),
        sums,
        as_main: stage.options.as_main.as_deref().map(of_today),
        executor: of_today(executor),
        assumptions,
        notes,
        interventions,
        weeks,
    })
}

fn unpriced_notes(played: &[Played], prices: &Prices) -> Vec<String> {
    let models: BTreeSet<&str> =
        played.iter().map(|one| one.conversation.origin.model.as_str()).collect();
    let note = |model| {
        format!("{model} has no price, so its requests are left out; --as-main MODEL prices them.")
    };
    models.into_iter().filter(|model| prices.of(model).is_none()).map(note).collect()
}

fn installed_roles(folders: &Folders) -> BTreeMap<String, Role> {
    let context = Context::imagined(folders.clone());
    let event = Event::new(&folders.host.traits().client, "/", Moment::AgentStart);
    roles::core_names()
        .map(|name| (name.to_owned(), Inquiry::new(&context, &event).role(name)))
        .into()
}

struct History {
    ledger: Ledger,
    /// Each file, with its steps if it was played.
    readings: Vec<(Reading, Option<Steps>)>,
}

/// What every conversation is played against.
struct Stage<'s> {
    folders: &'s Folders,
    config: &'s Config,
    selection: &'s Selection,
    options: Options,
    roles: BTreeMap<String, Role>,
}

impl Stage<'_> {
    /// Each file is played as it is read, since all the calls of a long history would not fit in memory.
    fn play_all(&self, notes_heeded: f64) -> History {
        let (ledger, readings) =
            scan(&self.folders.transcripts(), &self.selection.period, |file, ledger| {
                let mut reading = claude::read(file, ledger, &self.options)?;
                let mut steps = None;
                if let Reading::Main(conversation) = &mut reading {
                    obedience::mark_reactions(conversation, self.config);
                    if !conversation.requests.is_empty()
                        && self.selection.includes_session(&conversation.origin)
                    {
                        steps = Some(self.play(conversation, ledger, notes_heeded));
                    }
                    conversation.calls = Vec::new();
                }
                Ok((reading, steps))
            });
        History { ledger, readings }
    }

    fn play(&self, conversation: &mut Conversation, ledger: &Ledger, notes_heeded: f64) -> Steps {
        let project = conversation.origin.project.clone();
        let folders = Folders { started_in: Some(project.clone()), ..self.folders.clone() };
        let context = |config: Config, roles: &BTreeMap<String, Role>| Context {
            config: config.into(),
            machine: Arc::new(BlankMachine),
            roles: roles.clone().into(),
            ..Context::imagined(folders.clone())
        };
        let plain = |preset: Preset| Config { gate: preset.gate(), ..Config::default() };
        let mut contexts =
            Vec::from(Preset::NAMES.map(|(_, preset)| context(plain(preset), &self.roles)));
        contexts.push(context(store::config::load(&folders, Path::new(&project)), &self.roles));
        // The gate stands aside for a main model that is no dearer than the executor's.
        let mut cheaper = self.roles.clone();
        if let Some(executor) = cheaper.get_mut(EXECUTOR) {
            "sonnet".clone_into(&mut executor.model);
        }
        contexts.push(context(plain(Preset::Saver), &cheaper));
        let mut gated = play::play(conversation, ledger, contexts, notes_heeded);
        Steps { with_sonnet: gated.pop().unwrap_or_default(), gated }
    }
}
