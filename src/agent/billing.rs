//! Putting a price on each request, and holding the cost limit.

use std::fs::OpenOptions;
use std::io::Write;
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use tokio_util::sync::CancellationToken;

use super::crew::Crew;
use super::provider::{Assembly, Usage};
use super::session::Record;
use super::spend::dollars;
use crate::host::Folders;
use crate::sys::lock::Hold;
use crate::sys::{clock, files};
use crate::transcript::agent::Charge;

const LOOK_UP_TIME: Duration = Duration::from_secs(2);
const PATIENCE: Duration = Duration::from_secs(3);
const BETWEEN_LOOKS: Duration = Duration::from_millis(800);

#[derive(Default)]
pub struct Billing {
    /// Replies that broke off before their cost came. The server has it a few moments later.
    open: Mutex<Vec<OpenBill>>,
    /// A model whose whole replies have no known cost.
    unpriced: OnceLock<String>,
}

struct OpenBill {
    generation: String,
    role: String,
    model: String,
}

impl Crew {
    /// Returns the cost, if it is known.
    pub fn bill(
        &self,
        role: &str,
        model: &str,
        mut usage: Usage,
        cancel: &CancellationToken,
    ) -> Result<Option<f64>> {
        if usage.cost.is_none() && usage.total() > 0 {
            self.try_models(cancel);
            if let Some(rates) = self.listed(model).and_then(|listed| listed.rates) {
                usage.cost = Some(rates.cost(usage.tokens()));
                let notice =
                    "the server reports no cost, so it is worked out from its listed prices";
                self.notice_once("listed prices", notice);
            }
        }
        if usage.cost.is_none() {
            self.billing.unpriced.get_or_init(|| model.to_owned());
        }
        self.charge(role, model, usage)?;
        Ok(usage.cost)
    }

    pub fn bill_broken_reply(&self, role: &str, model: &str, assembly: &Assembly) -> Result<()> {
        match assembly.generation.clone() {
            Some(generation) if self.provider.speaks_openrouter(model) => {
                let bill = OpenBill { generation, role: role.to_owned(), model: model.to_owned() };
                self.billing.open.hold().push(bill);
                Ok(())
            }
            // With nothing written, nothing was billed.
            _ if assembly.is_empty() => Ok(()),
            _ => self.charge(role, model, Usage::default()),
        }
    }

    /// Asks once for each open bill.
    pub fn look_up_bills(&self) -> Result<()> {
        let open = std::mem::take(&mut *self.billing.open.hold());
        for bill in open {
            let look_up = async {
                tokio::time::timeout(LOOK_UP_TIME, self.provider.generation(&bill.generation)).await
            };
            match self.wait(&CancellationToken::new(), look_up)? {
                Ok(Ok(usage)) => self.charge(&bill.role, &bill.model, usage)?,
                _ => self.billing.open.hold().push(bill),
            }
        }
        Ok(())
    }

    /// Waits a little for the open bills. Those that never come make the total a partial one.
    pub fn close_bills(&self) -> Result<()> {
        let began = Instant::now();
        self.look_up_bills()?;
        while !self.billing.open.hold().is_empty() && began.elapsed() < PATIENCE {
            std::thread::sleep(BETWEEN_LOOKS);
            self.look_up_bills()?;
        }
        let open = std::mem::take(&mut *self.billing.open.hold());
        open.iter().try_for_each(|bill| self.charge(&bill.role, &bill.model, Usage::default()))
    }

    fn charge(&self, role: &str, model: &str, usage: Usage) -> Result<()> {
        let tokens = usage.tokens();
        let charge = Charge {
            time: clock::now(),
            session: self.session_id(),
            project: self.settings.project.clone(),
            role: role.to_owned(),
            model: model.to_owned(),
            input_tokens: tokens.input,
            output_tokens: tokens.output,
            cache_read_tokens: tokens.read,
            cache_write_tokens: tokens.write_5m,
            cost_usd: usage.cost,
        };
        self.spend.hold().add(&charge);
        self.recent_spend.hold().add(&charge);
        if let Err(error) = file_away(&self.settings.folders, &charge) {
            self.notice_once("usage", format!("{error:#}; `fable report` will miss this session"));
        }
        self.record(Record::Charge(charge))
    }

    pub fn check_cost(&self) -> Result<()> {
        let Some(limit) = self.mode.hold().max_cost else { return Ok(()) };
        let option = if self.is_attended { "/max-cost" } else { "--max-cost" };
        if let Some(model) = self.billing.unpriced.get() {
            bail!(
                "stopped before the next request: the server gives no cost or price for {model}, so the cost limit cannot hold; `{option} off` goes on without one"
            );
        }
        let spent = self.recent_spend.hold().total();
        ensure!(
            spent.is_none_or(|spent| spent < limit),
            "stopped before the next request: {} is spent, and the limit is {}; {option} raises it",
            dollars(spent),
            dollars(Some(limit))
        );
        Ok(())
    }
}

/// For `fable report`, which must see it whether or not the session is saved.
fn file_away(folders: &Folders, charge: &Charge) -> Result<()> {
    let path = folders.own("usage").join(format!("{}.jsonl", charge.session));
    let line = serde_json::to_string(charge)? + "\n";
    files::open_private(&path, OpenOptions::new().append(true).create(true))
        .and_then(|mut file| file.write_all(line.as_bytes()))
        .with_context(|| format!("cannot record the cost in {}", path.display()))
}
