//! Counts of tokens, their rates, and the one formula that makes dollars of the two.

/// Whole numbers as billed, or fractions in a model.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Tokens<N = u32> {
    /// Sent, and neither read from the cache nor written to it.
    pub input: N,
    pub output: N,
    pub read: N,
    pub write_5m: N,
    pub write_1h: N,
}

impl Tokens {
    /// All that the request sent.
    pub fn context(self) -> u32 {
        self.uncached().saturating_add(self.read)
    }

    /// What the request sent that the cache did not have.
    pub fn uncached(self) -> u32 {
        self.input.saturating_add(self.write_5m).saturating_add(self.write_1h)
    }
}

/// What one request is billed for.
#[derive(Clone, Copy, Default)]
pub struct Bill {
    pub tokens: Tokens,
    pub searches: u16,
    pub fast: bool,
    pub us_only: bool,
}

/// US dollars for a million tokens of each kind.
#[derive(Clone, Copy, Default)]
pub struct Rates {
    pub input: f64,
    pub output: f64,
    pub read: f64,
    pub write_5m: f64,
    pub write_1h: f64,
}

impl Rates {
    pub fn cost<N: Into<f64>>(self, tokens: Tokens<N>) -> f64 {
        (tokens.input.into() * self.input
            + tokens.output.into() * self.output
            + tokens.read.into() * self.read
            + tokens.write_5m.into() * self.write_5m
            + tokens.write_1h.into() * self.write_1h)
            / 1e6
    }

    /// The same, but `input` costs what an uncached token of this request did on average. A model
    /// can then count all that is not read from the cache as input.
    pub fn blended(self, tokens: Tokens) -> Self {
        let input = match tokens.uncached() {
            0 => self.write_5m,
            uncached => {
                self.cost(Tokens { output: 0, read: 0, ..tokens }) * 1e6 / f64::from(uncached)
            }
        };
        Self { input, ..self }
    }
}
