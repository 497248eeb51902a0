//! What caused each request's cost. A token is paid for when it is typed or first sent, and again
//! in every later request that carries it.

use crate::prices::{Bill, Price, Prices, Tokens};
use crate::transcript::conversation::Request;

pub const NAMES: [&str; 8] = [
    "prefix",
    "thinking",
    "tool_inputs",
    "prose",
    "reads",
    "command_output",
    "delegate_reports",
    "other",
];
const PREFIX: usize = 0;
pub const THINKING: usize = 1;
const OTHER: usize = 7;

/// An amount for each of [`NAMES`].
pub type Shares = [f64; 8];

/// Until a conversation's replies without thinking show its own figure.
const TOKENS_PER_BYTE: f64 = 0.33;
/// Rewriting less than this is the cache's ordinary slack.
const SMALLEST_MISS: u32 = 5000;

/// The same proportions, adding up to `total`. With none, it is all `other`.
fn scaled(shares: Shares, total: f64) -> Shares {
    let sum: f64 = shares.iter().sum();
    std::array::from_fn(|at| {
        if sum > 0.0 { shares[at] * total / sum } else { f64::from(at == OTHER) * total }
    })
}

pub fn add(sum: &mut Shares, more: Shares) {
    sum.iter_mut().zip(more).for_each(|(sum, more)| *sum += more);
}

/// Follows what one conversation's context is made of.
#[derive(Default)]
pub struct Makeup {
    context: Shares,
    last_reply: Shares,
    size: u32,
    /// The tokens and bytes of the replies without thinking.
    measured: (f64, f64),
}

/// One request, in tokens.
pub struct Split {
    carried: Shares,
    fresh: Shares,
    reply: Shares,
    /// What had been cached and was written again.
    pub missed: u32,
}

impl Makeup {
    fn tokens(&self, bytes: u32) -> f64 {
        let (tokens, measured) = self.measured;
        f64::from(bytes)
            * if measured > 4000.0 { (tokens / measured).clamp(0.2, 0.6) } else { TOKENS_PER_BYTE }
    }

    pub fn follow(&mut self, request: &Request, bill: &Bill) -> Split {
        let Tokens { output, read, .. } = bill.tokens;
        let size = bill.tokens.context();
        let mut fresh = Shares::default();
        if self.size == 0 {
            fresh[PREFIX] = size.into();
        } else if request.follows_compaction || size < self.size {
            self.shrink(size.into(), request.follows_compaction);
        } else {
            fresh = self.arrivals(request, (size - self.size).into());
        }
        let carried = self.context;
        add(&mut self.context, fresh);
        let mut reply = [
            0.0,
            0.0,
            self.tokens(request.tool_inputs),
            self.tokens(request.prose),
            0.0,
            0.0,
            0.0,
            0.0,
        ];
        if request.thinks {
            reply[THINKING] = (f64::from(output) - reply.iter().sum::<f64>()).max(0.0);
        } else {
            self.measured.0 += f64::from(output);
            self.measured.1 += f64::from(request.tool_inputs) + f64::from(request.prose);
        }
        self.last_reply = scaled(reply, output.into());
        let missed = self.size.min(size).saturating_sub(read);
        self.size = size;
        let is_miss = missed >= SMALLEST_MISS && !request.follows_compaction;
        Split { carried, fresh, reply: self.last_reply, missed: if is_miss { missed } else { 0 } }
    }

    /// Shares out the context's growth between the last reply and what came back.
    fn arrivals(&self, request: &Request, growth: f64) -> Shares {
        let mut fresh = self.last_reply;
        let results = [request.reads, request.command_output, request.delegate_reports]
            .map(|bytes| self.tokens(bytes));
        let (replied, returned): (f64, f64) = (fresh.iter().sum(), results.iter().sum());
        fresh[4..OTHER].copy_from_slice(&results);
        // Some models drop their thinking at the end of a turn.
        let excess = (replied + returned / 2.0 - growth).max(0.0);
        fresh[THINKING] = (fresh[THINKING] - excess).max(0.0);
        fresh[OTHER] += (growth - replied - returned * 1.25).max(0.0);
        scaled(fresh, growth)
    }

    fn shrink(&mut self, size: f64, is_summary: bool) {
        let prefix = std::mem::take(&mut self.context[PREFIX]).min(size);
        let lost = f64::from(self.size) - size;
        self.context[THINKING] = (self.context[THINKING] - lost).max(0.0);
        self.context =
            scaled(if is_summary { Shares::default() } else { self.context }, size - prefix);
        self.context[PREFIX] = prefix;
    }
}

impl Split {
    /// The request's cost by source, and what its cache miss added to that.
    pub fn priced(&self, prices: &Prices, price: &Price, bill: &Bill) -> (Shares, f64) {
        let tokens = bill.tokens;
        let rates = prices.rates(price, bill).blended(tokens);
        let written = |input: f64| rates.cost(Tokens { input, ..Tokens::default() });
        let fresh = written(self.fresh.iter().sum::<f64>().min(tokens.uncached().into()));
        let reply = rates.cost(Tokens { output: tokens.output, ..Tokens::default() });
        let context = written(tokens.uncached().into())
            + rates.cost(Tokens { read: tokens.read, ..Tokens::default() });
        let carried =
            if self.carried.iter().any(|share| *share > 0.0) { self.carried } else { self.fresh };
        let mut shares = scaled(self.fresh, fresh);
        add(&mut shares, scaled(carried, context - fresh));
        add(&mut shares, scaled(self.reply, reply));
        shares[OTHER] += prices.cost(price, &Bill { tokens: Tokens::default(), ..*bill });
        let if_warm = rates.cost(Tokens { read: self.missed, ..Tokens::default() });
        (shares, (written(self.missed.into()) - if_warm).max(0.0))
    }
}
