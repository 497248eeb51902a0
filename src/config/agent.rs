//! The sections that only fable-agent reads.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::role::RoleKeys;

#[derive(Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    pub base_url: Option<String>,
    pub solo: bool,
    pub max_cost: Option<f64>,
    pub max_tokens: Option<u32>,
    pub context_window: Option<u64>,
    /// These two are in seconds.
    pub command_timeout: u64,
    pub idle_timeout: u64,
    pub save_sessions: bool,
    /// 0 keeps every session.
    pub keep_days: u64,
    /// Fields to add to every request.
    pub request: Map<String, Value>,
    /// Round trips; 0 is no limit.
    pub delegate_steps: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            base_url: None,
            solo: false,
            max_cost: None,
            max_tokens: None,
            context_window: None,
            command_timeout: 120,
            idle_timeout: 300,
            delegate_steps: 100,
            save_sessions: true,
            keep_days: 0,
            request: Map::new(),
        }
    }
}

/// Unknown keys pass, since `.mcp.json` is shared with other clients.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Server {
    pub command: String,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub url: String,
    pub headers: BTreeMap<String, String>,
    // A project's trust is a hash of its servers, which an absent key must not change.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    enabled: Option<bool>,
    /// As some other clients spell it.
    #[serde(skip_serializing_if = "Option::is_none")]
    disabled: Option<bool>,
}

#[cfg(feature = "agent")]
impl Server {
    pub fn is_enabled(&self) -> bool {
        self.enabled != Some(false) && self.disabled != Some(true)
    }
}

/// What a project asks for, and gets only once the user trusts it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Offered {
    pub mcp: BTreeMap<String, Server>,
    pub roles: BTreeMap<String, RoleKeys>,
}
