//! A user's own history, played through the engine under each preset, and what that would have
//! saved by the cost model. It changes nothing and runs nothing.

mod cost;
mod outcome;
mod play;
mod recommendation;
pub mod view;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, Result};

pub use outcome::Replay;
use outcome::{Played, Pricing};
pub use recommendation::recommend;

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
use crate::transcript::scan::scan;
use cost::Sizes;

/// The user's own configuration, after the presets.
const OWN: &str = "yours";
/// Fewer hand-overs than this say little about the user's own sizes.
const ENOUGH_HANDOFFS: usize = 10;
const TOKENS_PER_BYTE: f64 = 0.33;

pub fn replay(
    folders: &Folders,
    selection: &Selection,
    as_main: Option<&str>,
    lists_turns: bool,
) -> Result<Replay> {
    let config = store::config::load(folders, Path::new(""));
    let prices = Prices::load(config.prices.clone())?;
    let options = Options { as_main: prices.priced(as_main)?, all_calls: true };
    let roles = installed_roles(folders);
    let (ledger, readings) =
        scan(&folders.transcripts(), &selection.period, |transcript, ledger| {
            let mut reading = claude::read(transcript, ledger, &options)?;
            let steps = match &mut reading {
                Reading::Main(conversation) if selection.includes(&conversation.origin) => {
                    let contexts = contexts(folders, &conversation.origin.project, &roles);
                    let mut steps = play::play(conversation, ledger, contexts.0);
                    steps.extend(contexts.1.map(|preset| steps[preset as usize].clone()));
                    steps
                }
                Reading::Main(conversation) => {
                    conversation.calls = Vec::new();
                    Vec::new()
                }
                Reading::Delegate(..) => Vec::new(),
            };
            Ok((reading, steps))
        });
    let (sizes, own_sizes) = sizes(readings.iter().map(|(reading, _)| reading));
    let played = readings.iter().filter_map(|(reading, steps)| match reading {
        Reading::Main(conversation) if !steps.is_empty() => Some(Played { conversation, steps }),
        _ => None,
    });
    let executor = prices
        .priced(Some(&roles[EXECUTOR].model))
        .context("the executor's model")?
        .unwrap_or_default();
    let mut replay =
        Pricing { prices: &prices, ledger: &ledger, selection, sizes, executor, lists_turns }
            .weigh(played)?;
    replay.as_main = options.as_main;
    replay.own_sizes = own_sizes;
    replay.notes.extend(config.problems.iter().map(ToString::to_string));
    Ok(replay)
}

fn installed_roles(folders: &Folders) -> BTreeMap<String, Role> {
    let context = Context::imagined(folders.clone());
    let event = Event::new(&folders.host.traits().client, "/", Moment::AgentStart);
    roles::core_names()
        .map(|name| (name.to_owned(), Inquiry::new(&context, &event).role(name)))
        .into()
}

/// One for each preset, then the user's own, unless that is just the preset given beside them.
fn contexts(
    folders: &Folders,
    project: &str,
    roles: &BTreeMap<String, Role>,
) -> (Vec<Context>, Option<Preset>) {
    let folders = Folders { started_in: Some(project.to_owned()), ..folders.clone() };
    let own = store::config::load(&folders, Path::new(project));
    let is_a_preset = own.sources.keys().all(|key| {
        key == "gate.preset" || !(key.starts_with("gate.") || key.starts_with("policy."))
    });
    let same_as = is_a_preset.then_some(own.gate.preset);
    let presets =
        Preset::NAMES.map(|(_, preset)| Config { gate: preset.gate(), ..Config::default() });
    let context = |config: Config| Context {
        config: config.into(),
        machine: Arc::new(BlankMachine),
        roles: roles.clone().into(),
        ..Context::imagined(folders.clone())
    };
    (presets.into_iter().chain((!is_a_preset).then_some(own)).map(context).collect(), same_as)
}

/// The central sizes, with the user's own medians where there are enough, and the names of those.
fn sizes<'r>(readings: impl Iterator<Item = &'r Reading>) -> (Sizes, Vec<&'static str>) {
    let [mut prefixes, mut reading, mut briefs, mut reports] = [const { Vec::new() }; 4];
    for one in readings {
        match one {
            Reading::Main(conversation) => {
                briefs.extend(&conversation.briefs);
                reports.extend(&conversation.reports);
            }
            Reading::Delegate(role, first)
                if role.ends_with(EXECUTOR) || role == "general-purpose" =>
            {
                prefixes.extend(first.first());
                reading.extend(first.get(4).map(|fifth| fifth.saturating_sub(first[0])));
            }
            Reading::Delegate(..) => {}
        }
    }
    let (mut sizes, mut own) = (Sizes::CENTRAL, Vec::new());
    for (name, size, mut samples, scale) in [
        ("prefix", &mut sizes.prefix, prefixes, 1.0),
        ("reading", &mut sizes.reading, reading, 1.0),
        ("brief", &mut sizes.brief, briefs, TOKENS_PER_BYTE),
        ("report", &mut sizes.report, reports, TOKENS_PER_BYTE),
    ] {
        if samples.len() >= ENOUGH_HANDOFFS {
            samples.sort_unstable();
            *size = (f64::from(samples[samples.len() / 2]) * scale).round();
            own.push(name);
        }
    }
    (sizes, own)
}
