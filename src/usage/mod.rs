//! Where the tokens went, read offline from a client's own transcripts.

mod advice;
pub mod csv;
mod main_agent;
mod obedience;
mod sources;
mod summary;
pub mod view;

use std::path::Path;

use anyhow::Result;

pub use summary::{Grouping, Report};

use crate::config::Section;
use crate::host::{Folders, Host};
use crate::prices::Prices;
use crate::store;
use crate::transcript::claude::{self, Options, Reading};
use crate::transcript::scan::scan;
use crate::transcript::{Selection, agent, codex};

pub struct Query {
    pub selection: Selection,
    pub as_main: Option<String>,
    pub by: Option<Grouping>,
}

pub fn report(folders: &Folders, query: &Query) -> Result<Report> {
    let config = store::config::load(folders, Path::new(""));
    let (period, roots) = (&query.selection.period, folders.transcripts());
    let mut report = match folders.host {
        Host::Codex => {
            summary::summarize(folders, &scan(&roots, period, codex::read).0, None, query)?
        }
        Host::Agent => {
            summary::summarize(folders, &scan(&roots, period, agent::read).0, None, query)?
        }
        Host::Claude => {
            let prices = Prices::load(config.prices.clone())?;
            let options =
                Options { as_main: prices.priced(query.as_main.as_deref())?, all_calls: false };
            let (ledger, conversations) = scan(&roots, period, |transcript, ledger| {
                let Reading::Main(mut conversation) = claude::read(transcript, ledger, &options)?
                else {
                    return Ok(None);
                };
                let reactions = obedience::reactions(&conversation, &config);
                conversation.calls = Vec::new();
                Ok(Some((conversation, reactions)))
            });
            let conversations: Vec<_> = conversations.into_iter().flatten().collect();
            let mut report = summary::summarize(folders, &ledger, Some(&prices), query)?;
            if report.by == Grouping::Session {
                main_agent::give_titles(&mut report.rows, &conversations);
            }
            report.main_agent = Some(main_agent::study(
                folders,
                &ledger,
                &prices,
                &query.selection,
                &conversations,
            ));
            report.advice = advice::advise(&report, &config);
            report.as_main = options.as_main;
            report
        }
    };
    report.verdict = advice::verdict(&report);
    let bears_on_prices = |section| matches!(section, Section::Prices | Section::WholeFile);
    report.notes.extend(
        config.problems.iter().filter(|one| bears_on_prices(one.section)).map(ToString::to_string),
    );
    Ok(report)
}
