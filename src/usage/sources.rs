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
pub const PREFIX: usize = 0;
pub const THINKING: usize = 1;
const TOOL_INPUTS: usize = 2;
const PROSE: usize = 3;
const READS: usize = 4;
const COMMAND_OUTPUT: usize = 5;
const OTHER: usize = 7;

/// An amount for each of [`NAMES`].
pub type Shares = [f64; 8];

/// Until a conversation's replies without thinking show its own figure.
pub const TOKENS_PER_BYTE: f64 = 0.33;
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
    /// Of the replies without thinking.
    measured_tokens: f64,
    measured_bytes: f64,
}

/// One request, in tokens.
pub struct Split {
    carried: Shares,
    fresh: Shares,
    reply: Shares,
    /// What had been cached and was written again.
    pub missed: u32,
    /// Of the reads and command output that came in.
    tokens_per_byte: f64,
    /// The share of earlier ones that is still in the context.
    results_kept: f64,
}

/// One request, in dollars.
pub struct Priced {
    pub shares: Shares,
    /// What its cache miss added.
    pub for_miss: f64,
    pub carriage: Carriage,
}

/// What reads and command output cost in one request.
#[derive(Clone, Copy, Default)]
pub struct Carriage {
    pub tokens_per_byte: f64,
    pub kept: f64,
    /// For a token that has just come in, and for an earlier one.
    pub fresh_rate: f64,
    pub carried_rate: f64,
}

fn results(shares: &Shares) -> f64 {
    shares[READS] + shares[COMMAND_OUTPUT]
}

fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

impl Makeup {
    fn tokens(&self, bytes: u32) -> f64 {
        if self.measured_bytes <= 4000.0 {
            return f64::from(bytes) * TOKENS_PER_BYTE;
        }
        f64::from(bytes) * (self.measured_tokens / self.measured_bytes).clamp(0.2, 0.6)
    }

    pub fn follow(&mut self, request: &Request, bill: &Bill) -> Split {
        let Tokens { output, read, .. } = bill.tokens;
        let size = bill.tokens.context();
        let results_before = results(&self.context);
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
        let mut reply = Shares::default();
        reply[TOOL_INPUTS] = self.tokens(request.tool_inputs);
        reply[PROSE] = self.tokens(request.prose);
        if request.thinks {
            reply[THINKING] = (f64::from(output) - reply.iter().sum::<f64>()).max(0.0);
        } else {
            self.measured_tokens += f64::from(output);
            self.measured_bytes += f64::from(request.tool_inputs) + f64::from(request.prose);
        }
        self.last_reply = scaled(reply, output.into());
        let missed = self.size.min(size).saturating_sub(read);
        self.size = size;
        let is_miss = missed >= SMALLEST_MISS && !request.follows_compaction;
        Split {
            carried,
            fresh,
            reply: self.last_reply,
            missed: if is_miss { missed } else { 0 },
            tokens_per_byte: ratio(
                results(&fresh),
                f64::from(request.reads) + f64::from(request.command_output),
            ),
            results_kept: ratio(results(&carried), results_before),
        }
    }

    /// Shares out the context's growth between the last reply and what came back.
    fn arrivals(&self, request: &Request, growth: f64) -> Shares {
        let mut fresh = self.last_reply;
        let results = [request.reads, request.command_output, request.delegate_reports]
            .map(|bytes| self.tokens(bytes));
        let replied: f64 = fresh.iter().sum();
        let returned: f64 = results.iter().sum();
        fresh[READS..OTHER].copy_from_slice(&results);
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
    /// For a request that is not counted.
    pub fn unpriced(&self) -> Carriage {
        Carriage {
            tokens_per_byte: self.tokens_per_byte,
            kept: self.results_kept,
            ..Carriage::default()
        }
    }

    pub fn priced(&self, prices: &Prices, price: &Price, bill: &Bill) -> Priced {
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
        let carriage = Carriage {
            fresh_rate: ratio(fresh, self.fresh.iter().sum()),
            carried_rate: ratio(context - fresh, carried.iter().sum()),
            ..self.unpriced()
        };
        Priced { shares, for_miss: (written(self.missed.into()) - if_warm).max(0.0), carriage }
    }
}
