//! fable-agent's record of what each request was billed. It holds no text, and outlives the session.

use std::io;

use serde::{Deserialize, Serialize};

use super::ledger::{Ledger, Message, Origin};
use super::scan::Transcript;
use crate::prices::{Bill, Tokens};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Charge {
    pub time: u64,
    pub session: String,
    pub project: String,
    pub role: String,
    pub model: String,
    /// Not counting what was read from the cache or written to it.
    pub input_tokens: u32,
    pub output_tokens: u32,
    pub cache_read_tokens: u32,
    pub cache_write_tokens: u32,
    /// `None` where the server does not say.
    pub cost_usd: Option<f64>,
}

impl Charge {
    pub fn bill(&self) -> Bill {
        let tokens = Tokens {
            input: self.input_tokens,
            output: self.output_tokens,
            read: self.cache_read_tokens,
            write_5m: self.cache_write_tokens,
            write_1h: 0,
        };
        Bill { tokens, ..Bill::default() }
    }
}

pub fn read(transcript: &Transcript, ledger: &Ledger) -> io::Result<()> {
    transcript.lines(ledger, |bytes, offset| {
        let charge: Charge = serde_json::from_slice(bytes).ok()?;
        let bill = charge.bill();
        let id = (charge.session.clone(), offset);
        let Charge { time, session, project, role, model, cost_usd, .. } = charge;
        let origin = ledger.name(&Origin { model, role, session, project });
        let message =
            Message { bill, time: time.try_into().ok()?, origin, rank: transcript.age_rank };
        ledger.note_cost(ledger.add(id, message), cost_usd);
        Some(())
    })
}
