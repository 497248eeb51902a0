//! Adds messages up into the figures of a report. Its serialised form is the `--json` output.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use serde::Serialize;

use super::Query;
use super::advice::Advice;
use super::handed_over::HandedOver;
use super::main_agent::MainAgent;
use super::side_requests::SIDE;
use crate::gate::model::Tier;
use crate::host::Folders;
use crate::prices::{HOW_TO_PRICE, Prices};
use crate::store::log;
use crate::transcript::Selection;
use crate::transcript::ledger::{Ledger, MAIN, Message, Name, Origin};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Grouping {
    Role,
    Model,
    Day,
    Week,
    Project,
    Session,
}

#[derive(Clone, Default, Serialize)]
pub struct Totals {
    pub messages: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
    /// Of the priced messages alone. Absent for a client without prices.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "rounded")]
    pub cost_usd: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unpriced_messages: Option<u64>,
}

/// Sums come out in a different order on each run, and so would their last digits.
#[expect(clippy::ref_option)]
fn rounded<S: serde::Serializer>(cost: &Option<f64>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64((cost.unwrap_or_default() * 1e9).round() / 1e9)
}

impl Totals {
    fn add(&mut self, message: &Message, cost: Option<f64>) {
        let tokens = message.bill.tokens;
        self.messages += 1;
        self.input_tokens += u64::from(tokens.input);
        self.output_tokens += u64::from(tokens.output);
        self.cache_read_tokens += u64::from(tokens.read);
        self.cache_write_tokens += u64::from(tokens.write_5m) + u64::from(tokens.write_1h);
        self.cost_usd = self.cost_usd.map(|sum| sum + cost.unwrap_or_default());
        self.unpriced_messages = self.unpriced_messages.map(|sum| sum + u64::from(cost.is_none()));
    }
}

#[derive(Serialize)]
pub struct Row {
    pub key: String,
    /// A session's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    pub models: BTreeSet<String>,
    #[serde(flatten)]
    pub totals: Totals,
}

#[derive(Serialize)]
pub struct Delegated {
    #[serde(flatten)]
    pub totals: Totals,
    /// The same tokens at the prices of each session's main model.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "rounded")]
    pub cost_at_main_usd: Option<f64>,
    /// The part of `cost_usd` that is left out of that, since its main model is unknown or unpriced.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "rounded")]
    pub uncompared_usd: Option<f64>,
}

impl Delegated {
    fn new(empty: &Totals, has_prices: bool) -> Self {
        let zero = has_prices.then_some(0.0);
        Self { totals: empty.clone(), cost_at_main_usd: zero, uncompared_usd: zero }
    }

    fn add(&mut self, message: &Message, cost: Option<f64>, at_main: Option<f64>) {
        self.totals.add(message, cost);
        let Some(cost) = cost else { return };
        match at_main {
            Some(at_main) => self.cost_at_main_usd = self.cost_at_main_usd.map(|sum| sum + at_main),
            None => self.uncompared_usd = self.uncompared_usd.map(|sum| sum + cost),
        }
    }
}

#[derive(Serialize)]
pub struct Day {
    #[serde(rename = "day")]
    pub date: String,
    pub total: Totals,
    pub main: Totals,
}

#[derive(Serialize)]
pub struct Report {
    pub host: &'static str,
    pub verdict: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub as_main: Option<String>,
    pub since: Option<String>,
    pub until: Option<String>,
    pub by: Grouping,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prices_as_of: Option<String>,
    pub total: Totals,
    pub rows: Vec<Row>,
    pub delegated: Delegated,
    /// Delegated work that ran on its session's main model, or a dearer one, by role.
    pub on_main_model: Vec<Row>,
    pub days: Vec<Day>,
    #[serde(flatten)]
    pub main_agent: Option<MainAgent>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub handed_over: Option<HandedOver>,
    pub advice: Vec<Advice>,
    pub denials: usize,
    pub reroutes: usize,
    pub unpriced_models: BTreeSet<String>,
    pub skipped_lines: usize,
    pub unreadable_files: usize,
    pub notes: Vec<String>,
    /// The same for each other client that has a history.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_hosts: Vec<Self>,
    #[serde(skip)]
    pub by_role_and_model: Vec<Row>,
    #[serde(skip)]
    pub files: usize,
    #[serde(skip)]
    pub is_since_reset: bool,
}

struct Table {
    rows: BTreeMap<(String, Option<String>), Row>,
    empty: Totals,
}

impl Table {
    fn new(empty: &Totals) -> Self {
        Self { rows: BTreeMap::new(), empty: empty.clone() }
    }

    fn add(
        &mut self,
        key: &str,
        per_model: bool,
        origin: &Origin,
        message: &Message,
        cost: Option<f64>,
    ) {
        let new = || Row {
            key: key.to_owned(),
            title: None,
            models: BTreeSet::new(),
            totals: self.empty.clone(),
        };
        let row = self
            .rows
            .entry((key.to_owned(), per_model.then(|| origin.model.clone())))
            .or_insert_with(new);
        if !row.models.contains(&origin.model) {
            row.models.insert(origin.model.clone());
        }
        row.totals.add(message, cost);
    }

    fn dearest_first(self) -> Vec<Row> {
        let mut rows: Vec<Row> = self.rows.into_values().collect();
        let weight = |row: &Row| row.totals.cost_usd.unwrap_or(row.totals.output_tokens as f64);
        rows.sort_by(|one, other| {
            (other.key == MAIN).cmp(&(one.key == MAIN)).then(weight(other).total_cmp(&weight(one)))
        });
        rows
    }
}

/// For each session, the times at which its main model changed.
struct MainModels<'o>(HashMap<&'o str, Vec<(u32, Name)>>);

impl<'o> MainModels<'o> {
    fn new(ledger: &Ledger, origins: &'o [Origin]) -> Self {
        let mut sessions: HashMap<&str, Vec<(u32, Name)>> = HashMap::new();
        ledger.for_each(|message| {
            let origin = &origins[message.origin as usize];
            if origin.role == MAIN {
                sessions.entry(&origin.session).or_default().push((message.time, message.origin));
            }
        });
        for changes in sessions.values_mut() {
            changes.sort_unstable();
            changes.dedup_by_key(|(_, origin)| *origin);
        }
        Self(sessions)
    }

    fn at(&self, session: &str, time: u32) -> Option<usize> {
        let changes = self.0.get(session)?;
        Some(
            changes[changes.partition_point(|(since, _)| *since <= time).saturating_sub(1)].1
                as usize,
        )
    }
}

pub fn is_as_dear(delegate: &Origin, main: &Origin) -> bool {
    main.model == delegate.model
        || Tier::of(&main.model).is_some_and(|tier| Tier::of(&delegate.model) >= Some(tier))
}

pub fn summarize(
    folders: &Folders,
    ledger: &Ledger,
    prices: Option<&Prices>,
    query: &Query,
) -> Result<Report> {
    let origins = ledger.origins();
    let main_models = MainModels::new(ledger, &origins);
    let price_of: Vec<_> = origins.iter().map(|origin| prices?.of(&origin.model)).collect();
    let selected: Vec<bool> =
        origins.iter().map(|origin| query.selection.includes(origin)).collect();
    let has_costs = prices.is_some() || !folders.host.is_hooked;
    let empty = Totals {
        cost_usd: has_costs.then_some(0.0),
        unpriced_messages: has_costs.then_some(0),
        ..Totals::default()
    };
    let mut rows = Table::new(&empty);
    let mut detailed = Table::new(&empty);
    let mut on_main = Table::new(&empty);
    let mut total = empty.clone();
    let mut delegated = Delegated::new(&empty, prices.is_some());
    let mut days = BTreeMap::new();
    let mut unpriced_models = BTreeSet::new();
    let by = query.by.unwrap_or(Grouping::Role);
    let period = &query.selection.period;
    ledger.for_each_with_cost(|message, billed| {
        let at = message.origin as usize;
        if !selected[at] || !period.contains(message.time.into()) {
            return;
        }
        let origin = &origins[at];
        let cost_as = |at: usize| Some(prices?.cost(price_of[at]?, &message.bill));
        let cost = billed.or_else(|| cost_as(at));
        let date = period.day_of(message.time.into());
        let day = days.entry(date).or_insert_with(|| Day {
            date: date.to_string(),
            total: empty.clone(),
            main: empty.clone(),
        });
        let key = match by {
            Grouping::Role => &origin.role,
            Grouping::Model => &origin.model,
            Grouping::Day => &day.date,
            Grouping::Week => &period.week_of(message.time.into(), query.reset).to_string(),
            Grouping::Project => &origin.project,
            Grouping::Session => &origin.session,
        };
        rows.add(key, false, origin, message, cost);
        detailed.add(&origin.role, true, origin, message, cost);
        total.add(message, cost);
        day.total.add(message, cost);
        if prices.is_some() && cost.is_none() {
            unpriced_models.insert(origin.model.clone());
        }
        if origin.role == MAIN || origin.role == SIDE {
            return day.main.add(message, cost);
        }
        let main = main_models.at(&origin.session, message.time);
        delegated.add(message, cost, main.and_then(cost_as));
        if main.is_some_and(|main| is_as_dear(origin, &origins[main])) {
            on_main.add(&origin.role, false, origin, message, cost);
        }
    });
    let events = gate_events(folders, &origins, query)?;
    Ok(Report {
        host: folders.host.key,
        verdict: String::new(),
        as_main: None,
        main_agent: None,
        handed_over: None,
        advice: Vec::new(),
        other_hosts: Vec::new(),
        since: period.start.map(|start| period.day_of(start).to_string()),
        until: period.end.map(|end| period.day_of(end - 1).to_string()),
        by,
        prices_as_of: prices.map(|prices| prices.date.clone()),
        total,
        rows: if matches!(by, Grouping::Day | Grouping::Week) {
            rows.rows.into_values().collect()
        } else {
            rows.dearest_first()
        },
        delegated,
        on_main_model: on_main.dearest_first(),
        days: days.into_values().collect(),
        denials: events.iter().filter(|entry| entry.event == "deny").count(),
        reroutes: events.iter().filter(|entry| entry.event == "reroute").count(),
        notes: unpriced_note(&unpriced_models).into_iter().chain(ledger.skipped()).collect(),
        unpriced_models,
        skipped_lines: ledger.skipped_lines.load(Relaxed),
        unreadable_files: ledger.unreadable_files.load(Relaxed),
        by_role_and_model: detailed.dearest_first(),
        files: ledger.files,
        is_since_reset: query.reset.is_some_and(|reset| period.start == Some(reset.cast_signed())),
    })
}

fn gate_events(folders: &Folders, origins: &[Origin], query: &Query) -> Result<Vec<log::Entry>> {
    let selected = origins.iter().filter(|origin| query.selection.includes(origin));
    let sessions: BTreeSet<&str> = selected.map(|origin| origin.session.as_str()).collect();
    let Selection { project, session, model, .. } = &query.selection;
    let is_unfiltered = project.is_none() && session.is_none() && model.is_none();
    let mut events = log::read(folders)?;
    events.retain(|entry| {
        query.selection.period.contains(entry.time.as_second())
            && (is_unfiltered || sessions.contains(entry.session.as_str()))
    });
    Ok(events)
}

fn unpriced_note(models: &BTreeSet<String>) -> Option<String> {
    let names = models.iter().cloned().reduce(|all, next| all + ", " + &next)?;
    Some(format!("Unpriced, so counted in tokens only: {names}. To add a price: {HOW_TO_PRICE}"))
}
