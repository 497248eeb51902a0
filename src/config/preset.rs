//! Named sets of the gate's limits.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::read::read;
use super::{Config, Gate};

#[derive(Clone, Copy, Default, PartialEq, PartialOrd, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Preset {
    /// Two code files a turn, and none through the shell
    #[default]
    Classic,
    /// Also hand over after 8 round trips, and limit lines, agents and cold prompts
    Saver,
    /// Hand over after 3 round trips, and type no code at all
    Strict,
    /// The loosest of those three under which your week is forecast to last
    Auto,
}

impl Preset {
    /// Those that `auto` chooses among, from the loosest.
    pub const NAMES: [(&str, Self); 3] =
        [("classic", Self::Classic), ("saver", Self::Saver), ("strict", Self::Strict)];

    pub fn name(self) -> &'static str {
        Self::NAMES.get(self as usize).map_or("auto", |(name, _)| name)
    }

    /// The layer that lies between the defaults and the user's file.
    fn keys(self) -> Value {
        match self {
            Self::Classic => json!({}),
            Self::Saver | Self::Auto => json!({
                "lines": 80, "steps": "off", "handover": 8, "delegates": 8, "cold_tokens": 100_000,
                "scratch": "free", "generated": "free", "plans": true, "ceiling": true, "routes": true,
            }),
            Self::Strict => {
                overlaid(Self::Saver.keys(), &json!({ "limit": 0, "lines": "off", "handover": 3 }))
            }
        }
    }

    /// With no file over it.
    pub fn gate(self) -> Gate {
        Config::default().gate_under(self)
    }
}

fn overlaid(mut keys: Value, over: &Value) -> Value {
    for (key, value) in over.as_object().into_iter().flatten() {
        keys[key] = value.clone();
    }
    keys
}

impl Config {
    fn standing_for(&self, preset: Preset) -> Preset {
        if preset == Preset::Auto { self.quota.choice.unwrap_or(Preset::Saver) } else { preset }
    }

    /// Never `auto`.
    pub fn preset_in_force(&self) -> Preset {
        self.standing_for(self.gate.preset)
    }

    /// The gate that this preset would give: each key that a file sets still overrides it.
    pub fn gate_under(&self, preset: Preset) -> Gate {
        let mut gate = if preset == Preset::Classic && self.gate_keys.is_null() {
            Gate::default()
        } else {
            read(&overlaid(self.standing_for(preset).keys(), &self.gate_keys))
                .expect("each key was read alone")
        };
        gate.preset = preset;
        // fable-agent's conductor has no tools to do the work with.
        if self.is_agents {
            gate.limit = 0;
            gate.handover = None;
        }
        gate
    }

    pub fn use_preset(&mut self, preset: Preset) {
        self.gate = self.gate_under(preset);
    }
}
