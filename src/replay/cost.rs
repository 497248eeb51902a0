//! The cost model: what a conversation costs on today's client, with some spans handed over.
//! With no hand-over and no compaction, it gives back what was really billed.

use serde::Serialize;

use super::play::Step;
use crate::gate::Verdict;
use crate::prices::{Rates, Tokens};

/// Today's client compacts at this size, and after this long idle above a smaller one.
pub const COMPACTS_AT: f64 = 367_000.0;
const IDLE_SECONDS: u32 = 54 * 60;
const COMPACTS_IDLE_ABOVE: f64 = 200_000.0;
const SUMMARY: f64 = 6000.0;
const READ_AFTER_COMPACTION: f64 = 20_000.0;
const DENIAL: f64 = 150.0;
const CHECK_OUT: f64 = 300.0;
const CHECK_IN: f64 = 2000.0;
/// Fable may use this share of a plan's weekly limit, and every model draws on the whole.
const FABLES_SHARE: f64 = 0.5;

/// What one hand-over takes, in tokens.
#[derive(Clone, Copy, Serialize)]
pub struct Sizes {
    pub prefix: f64,
    /// What the executor reads again at most, and over how many requests.
    pub reading: f64,
    reading_requests: u8,
    pub brief: f64,
    pub report: f64,
    pub checks: u8,
    /// The share of the span's tokens that the main agent reads later.
    read_back: f64,
    /// The executor's work, as a multiple of the main agent's.
    work: f64,
}

impl Sizes {
    /// The sizes are medians of real subagents. The checks and the share read back are guesses.
    pub const CENTRAL: Self = Self {
        prefix: 24_000.0,
        reading: 22_000.0,
        reading_requests: 4,
        brief: 900.0,
        report: 1600.0,
        checks: 2,
        read_back: 0.1,
        work: 1.0,
    };

    /// From the central sizes: 28k, 41k, a brief of 1,600 and a report of 2,400.
    pub fn pessimistic(self) -> Self {
        Self {
            prefix: self.prefix * 28.0 / 24.0,
            reading: self.reading * 41.0 / 22.0,
            reading_requests: 6,
            brief: self.brief * 16.0 / 9.0,
            report: self.report * 1.5,
            checks: 3,
            read_back: 0.3,
            work: 1.3,
        }
    }
}

/// One request, as it was.
#[derive(Clone, Copy, Default)]
pub struct Observed {
    pub context: f64,
    pub read: f64,
    pub output: f64,
    pub idle_seconds: u32,
    pub has_hour_cache: bool,
    pub follows_compaction: bool,
    /// Zero for a request that is not to be counted.
    pub rates: Rates,
    pub is_counted: bool,
    pub is_fable: bool,
}

#[derive(Clone, Copy)]
pub struct Scenario<'s> {
    pub steps: &'s [Step],
    /// Otherwise a refusal wastes a request, and the model carries on as it did.
    pub obeys: bool,
    pub sizes: Sizes,
    pub executor: Rates,
    pub compacts_at: f64,
}

/// In dollars.
#[derive(Clone, Copy, Default)]
pub struct Spend {
    /// The main agent's, and the part of that which is on Fable.
    pub main: f64,
    pub fable: f64,
    /// With the executor's.
    pub total: f64,
}

impl Spend {
    pub fn sum(all: &[Self]) -> Self {
        all.iter().fold(Self::default(), |sum, one| sum + *one)
    }

    pub fn times(self, factor: f64) -> Self {
        Self { main: self.main * factor, fable: self.fable * factor, total: self.total * factor }
    }

    /// The smallest weekly limit that it fits in.
    pub fn load(self) -> f64 {
        self.total.max(self.fable / FABLES_SHARE)
    }
}

impl std::ops::Add for Spend {
    type Output = Self;

    fn add(self, more: Self) -> Self {
        Self {
            main: self.main + more.main,
            fable: self.fable + more.fable,
            total: self.total + more.total,
        }
    }
}

/// One agent's context.
#[derive(Default)]
struct Agent {
    cached: f64,
    /// Not yet sent.
    pending: f64,
    /// The share of what is cached that the next request finds gone.
    lost: f64,
    paid: f64,
}

impl Agent {
    fn request(&mut self, rates: Rates, output: f64) {
        let rewritten = self.cached * std::mem::take(&mut self.lost);
        let read = self.cached - rewritten;
        self.paid += rates.cost(Tokens {
            input: rewritten + self.pending,
            output,
            read,
            ..Tokens::default()
        });
        self.cached += std::mem::take(&mut self.pending);
    }

    fn compact(&mut self, rates: Rates, prefix: f64) {
        self.request(rates, SUMMARY);
        self.cached = prefix.min(self.cached);
        self.pending = SUMMARY + READ_AFTER_COMPACTION;
    }
}

/// What each request costs. The first of a span that is handed over bears all of it.
pub fn walk(requests: &[Observed], scenario: &Scenario) -> Vec<Spend> {
    let prefix = requests.first().map_or(0.0, |first| first.context);
    let mut spends = vec![Spend::default(); requests.len()];
    let mut main = Agent::default();
    let mut steps = scenario.steps.iter().filter(|step| !step.moved.is_empty()).peekable();
    let mut just_handed_over = false;
    let mut at = 0;
    while let Some(request) = requests.get(at) {
        let rates = request.rates;
        let before = requests[..at].last();
        let is_idle =
            request.idle_seconds >= IDLE_SECONDS && before.is_some_and(|one| one.has_hour_cache);
        if is_idle && main.cached > COMPACTS_IDLE_ABOVE {
            main.compact(rates, prefix);
        }
        arrive(&mut main, request, before, !just_handed_over);
        if main.cached + main.pending > scenario.compacts_at {
            main.compact(rates, prefix);
        }
        let known = (main.cached + main.pending - prefix).max(0.0);
        let mut step = steps.next_if(|step| step.moved.start <= at);
        if step.is_some_and(|step| step.verdict == Verdict::Deny) {
            main.request(rates, request.output);
            main.pending = request.output + DENIAL;
            if !scenario.obeys {
                step = None;
            }
        }
        let mut executor_paid = 0.0;
        if let Some(step) = step {
            let span = &requests[at..step.moved.end];
            hand_over(&mut main, span, requests.get(step.moved.end), &scenario.sizes);
            executor_paid = f64::from(request.is_counted) * execute(span, known, scenario);
        } else {
            main.request(rates, request.output);
        }
        let paid = std::mem::take(&mut main.paid);
        spends[at] = Spend {
            main: paid,
            fable: f64::from(request.is_fable) * paid,
            total: paid + executor_paid,
        };
        just_handed_over = step.is_some();
        at = step.map_or(at + 1, |step| step.moved.end);
    }
    spends
}

/// The main agent's side: the brief, the report, its checks and what it reads back.
fn hand_over(main: &mut Agent, span: &[Observed], next: Option<&Observed>, sizes: &Sizes) {
    let first = &span[0];
    main.request(first.rates, sizes.brief);
    main.pending = sizes.brief + sizes.report;
    main.lost = span.windows(2).map(|pair| lost(&pair[1], &pair[0])).sum::<f64>();
    for _ in 0..sizes.checks {
        main.request(first.rates, CHECK_OUT);
        main.pending = CHECK_OUT + CHECK_IN;
    }
    let after = next.or(span.last()).map_or(0.0, |request| request.context);
    main.pending += sizes.read_back * (after - first.context).max(0.0);
}

/// The share of the context before that a request did not find in the cache.
fn lost(request: &Observed, before: &Observed) -> f64 {
    let kept = before.context.min(request.context);
    if kept > 0.0 && !request.follows_compaction {
        (1.0 - request.read / kept).max(0.0)
    } else {
        0.0
    }
}

/// Brings the context to where it stands before a request.
fn arrive(main: &mut Agent, request: &Observed, before: Option<&Observed>, grows: bool) {
    let before = match before {
        Some(before) if !request.follows_compaction => before,
        _ => {
            main.cached = request.read;
            main.pending = request.context - request.read;
            return;
        }
    };
    let growth = request.context - before.context;
    if growth < 0.0 {
        main.cached *= request.context / before.context;
    } else if grows {
        // Another session may have cached part of it already.
        let found = (request.read - before.context).max(0.0);
        main.cached += found;
        main.pending += growth - found;
    }
    main.lost = lost(request, before);
}

/// What the executor pays to start cold, read again what the main agent knew, and do the span.
fn execute(span: &[Observed], known: f64, scenario: &Scenario) -> f64 {
    let sizes = &scenario.sizes;
    let rates = scenario.executor;
    let mut executor = Agent { pending: sizes.prefix + sizes.brief, ..Agent::default() };
    for _ in 0..sizes.reading_requests {
        executor.request(rates, CHECK_OUT);
        executor.pending = sizes.reading.min(known) / f64::from(sizes.reading_requests);
    }
    let to_start = std::mem::take(&mut executor.paid);
    for (at, request) in span.iter().enumerate() {
        executor.request(rates, request.output);
        executor.pending = span
            .get(at + 1)
            .map_or(request.output, |next| (next.context - request.context).max(0.0));
        if executor.cached + executor.pending > COMPACTS_AT {
            executor.compact(rates, sizes.prefix);
        }
    }
    executor.request(rates, sizes.report);
    to_start + sizes.work * executor.paid
}
