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

/// What one hand-over takes, in tokens.
#[derive(Clone, Copy, Serialize)]
pub struct Sizes {
    pub prefix: f64,
    /// What the executor reads again at most, and over how many requests.
    pub reading: f64,
    reading_requests: u8,
    pub brief: f64,
    pub report: f64,
    checks: u8,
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
        checks: 1,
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
#[derive(Clone, Copy)]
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
}

pub struct Scenario<'s> {
    pub steps: &'s [Step],
    pub sizes: Sizes,
    pub executor: Rates,
    pub compacts_at: f64,
}

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub main: f64,
    pub executor: f64,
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

pub fn cost(requests: &[Observed], scenario: &Scenario) -> Cost {
    let prefix = requests.first().map_or(0.0, |first| first.context);
    let (mut main, mut executor_paid, mut at) = (Agent::default(), 0.0, 0);
    let mut steps = scenario.steps.iter().filter(|step| !step.moved.is_empty()).peekable();
    let mut just_handed_over = false;
    while let Some(request) = requests.get(at) {
        let (rates, before) = (request.rates, at.checked_sub(1).map(|before| &requests[before]));
        let is_idle =
            request.idle_seconds >= IDLE_SECONDS && before.is_some_and(|one| one.has_hour_cache);
        if is_idle && main.cached > COMPACTS_IDLE_ABOVE {
            main.compact(rates, prefix);
        }
        arrive(&mut main, request, before, !std::mem::take(&mut just_handed_over));
        if main.cached + main.pending > scenario.compacts_at {
            main.compact(rates, prefix);
        }
        let Some(step) = steps.next_if(|step| step.moved.start <= at) else {
            main.request(rates, request.output);
            at += 1;
            continue;
        };
        let (span, sizes) = (&requests[at..step.moved.end], &scenario.sizes);
        let known = (main.cached + main.pending - prefix).max(0.0);
        if step.verdict == Verdict::Deny {
            main.request(rates, request.output);
            main.pending = request.output + DENIAL;
        }
        main.request(rates, sizes.brief);
        main.pending = sizes.brief + sizes.report;
        main.lost = span.windows(2).map(|pair| lost(&pair[1], &pair[0])).sum::<f64>();
        for _ in 0..sizes.checks {
            main.request(rates, CHECK_OUT);
            main.pending = CHECK_OUT + CHECK_IN;
        }
        let after =
            requests.get(step.moved.end).map_or(span[span.len() - 1].context, |next| next.context);
        main.pending += sizes.read_back * (after - request.context).max(0.0);
        executor_paid += f64::from(request.is_counted) * execute(span, known, scenario);
        (at, just_handed_over) = (step.moved.end, true);
    }
    Cost { main: main.paid, executor: executor_paid }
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
    let Some(before) = before.filter(|_| !request.follows_compaction) else {
        main.cached = request.read;
        main.pending = request.context - request.read;
        return;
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
    let (sizes, rates) = (&scenario.sizes, scenario.executor);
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
