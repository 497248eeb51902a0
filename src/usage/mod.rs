//! Where the tokens went, read offline from a client's own transcripts.

mod advice;
mod carried;
mod comparison;
pub mod csv;
mod handed_over;
mod main_agent;
pub mod obedience;
mod side_requests;
mod sources;
mod summary;
pub mod view;

use std::path::Path;

use anyhow::Result;

pub use sources::TOKENS_PER_BYTE;
pub use summary::{Grouping, Report};

use crate::config::{Config, Section};
use crate::host::{Folders, Host};
use crate::prices::{Price, Prices};
use crate::store;
use crate::transcript::claude::{self, Options, Reading};
use crate::transcript::conversation::{Conversation, Delegate};
use crate::transcript::ledger::{Ledger, Message, Origin};
use crate::transcript::scan::scan;
use crate::transcript::{Selection, agent, codex};

pub struct Query {
    pub selection: Selection,
    pub as_main: Option<String>,
    pub by: Option<Grouping>,
    /// When the quota's week began, if that is known.
    pub reset: Option<u64>,
}

/// Claude Code's history, with the part of it that is asked about.
struct History<'h> {
    ledger: Ledger,
    conversations: Vec<Conversation>,
    delegates: Vec<Delegate>,
    origins: Vec<Origin>,
    prices: &'h Prices,
    selection: &'h Selection,
    /// For each origin, since messages are many.
    price_of: Vec<Option<&'h Price>>,
    selected: Vec<bool>,
}

impl<'h> History<'h> {
    fn read(
        folders: &Folders,
        config: &Config,
        options: &Options,
        prices: &'h Prices,
        selection: &'h Selection,
    ) -> Self {
        let (ledger, readings) = scan(&folders.transcripts(), &selection.period, |file, ledger| {
            let mut reading = claude::read(file, ledger, options)?;
            if let Reading::Main(conversation) = &mut reading {
                obedience::mark_reactions(conversation, config);
                conversation.calls = Vec::new();
            }
            Ok(reading)
        });
        let mut conversations = Vec::new();
        let mut delegates = Vec::new();
        for reading in readings {
            match reading {
                Reading::Main(conversation) => conversations.push(*conversation),
                Reading::Delegate(delegate) => delegates.push(delegate),
            }
        }
        let origins = ledger.origins();
        let price_of = origins.iter().map(|origin| prices.of(&origin.model)).collect();
        let selected = origins.iter().map(|origin| selection.includes(origin)).collect();
        Self { ledger, conversations, delegates, origins, prices, selection, price_of, selected }
    }

    fn origin(&self, message: &Message) -> &Origin {
        &self.origins[message.origin as usize]
    }

    fn price(&self, message: &Message) -> Option<&Price> {
        self.price_of[message.origin as usize]
    }

    fn is_selected(&self, message: &Message) -> bool {
        self.selected[message.origin as usize]
            && self.selection.period.contains(message.time.into())
    }
}

pub fn report(folders: &Folders, query: &Query) -> Result<Report> {
    let config = store::config::load(folders, Path::new(""));
    let period = &query.selection.period;
    let roots = folders.transcripts();
    let without_prices = |ledger: Ledger| summary::summarize(folders, &ledger, None, query);
    let mut report = match folders.host {
        Host::Codex => without_prices(codex::read_all(&roots, period))?,
        Host::Agent => without_prices(scan(&roots, period, agent::read).0)?,
        Host::Claude => of_claude(folders, &config, query)?,
    };
    report.verdict = advice::verdict(&report);
    let bears_on_prices = |section| matches!(section, Section::Prices | Section::WholeFile);
    report.notes.extend(
        config.problems.iter().filter(|one| bears_on_prices(one.section)).map(ToString::to_string),
    );
    Ok(report)
}

fn of_claude(folders: &Folders, config: &Config, query: &Query) -> Result<Report> {
    let prices = Prices::load(config.prices.clone())?;
    let options = Options { as_main: prices.priced(query.as_main.as_deref())?, all_calls: false };
    let history = History::read(folders, config, &options, &prices, &query.selection);
    // The client's totals are by the models that really ran.
    if options.as_main.is_none() {
        side_requests::enter(&history);
    }
    let mut report = summary::summarize(folders, &history.ledger, Some(&prices), query)?;
    if report.by == Grouping::Session {
        main_agent::give_titles(&mut report.rows, &history.conversations);
    }
    report.main_agent = Some(main_agent::study(folders, &history));
    report.handed_over = handed_over::estimate(&history);
    report.advice = advice::advise(&report, config);
    report.as_main = options.as_main;
    Ok(report)
}
