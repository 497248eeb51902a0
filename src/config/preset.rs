//! Named sets of the gate's limits.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::read::read;
use super::{Config, Gate};

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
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

    /// The layer that lies between the defaults and the user's file.
    fn keys(self) -> Value {
        match self {
            Self::Classic => json!({}),
            Self::Saver => json!({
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
    /// The gate that this preset would give: each key that a file sets still overrides it.
    pub fn gate_under(&self, preset: Preset) -> Gate {
        let mut gate = if preset == Preset::Classic && self.gate_keys.is_null() {
            Gate::default()
        } else {
            read(&overlaid(preset.keys(), &self.gate_keys)).expect("each key was read alone")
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
