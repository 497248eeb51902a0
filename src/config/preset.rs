//! Named sets of the gate's limits.

use serde::Serialize;

use super::{Config, Gate, Treatment};

#[derive(Clone, Copy, Default, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Preset {
    /// Two code files a turn, and none through the shell
    #[default]
    Classic,
    /// Also limit lines, agents and cold prompts; temp files and generated code are free
    Saver,
    /// As saver, but the main agent types no code at all
    Strict,
}

impl Preset {
    pub const NAMES: [(&str, Self); 3] =
        [("classic", Self::Classic), ("saver", Self::Saver), ("strict", Self::Strict)];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }

    pub fn gate(self) -> Gate {
        let saver = || Gate {
            preset: self,
            lines: Some(80),
            scratch: Treatment::Free,
            generated: Treatment::Free,
            delegates: Some(8),
            cold_tokens: Some(100_000),
            plans: true,
            ceiling: true,
            routes: true,
            ..Gate::default()
        };
        match self {
            Self::Classic => Gate::default(),
            Self::Saver => saver(),
            Self::Strict => Gate { limit: 0, lines: None, steps: Some(8), ..saver() },
        }
    }
}

impl Config {
    /// Gives the preset's value to each key that no file has set.
    pub fn use_preset(&mut self, preset: Preset) {
        let values = preset.gate();
        self.gate.preset = preset;
        macro_rules! fill {
            ($($key:ident)*) => {$(
                if !self.sources.contains_key(concat!("gate.", stringify!($key))) {
                    self.gate.$key = values.$key;
                }
            )*};
        }
        fill!(limit lines steps plans scratch generated delegates cold_tokens ceiling routes);
        // fable-agent's conductor has no edit tools to spend a limit with.
        if self.is_agents {
            self.gate.limit = 0;
            self.sources.remove("gate.limit");
        }
    }
}
