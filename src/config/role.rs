//! The roles that fable launches itself: the shipped ones as the user has changed them, and the
//! user's own.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use super::{Config, role_key};
use crate::roles::{self, Access};

pub const SANDBOXES: [&str; 2] = ["read-only", "workspace-write"];

/// What a file says of a role.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RoleKeys {
    #[serde(deserialize_with = "word")]
    pub model: Option<String>,
    #[serde(deserialize_with = "effort")]
    pub effort: Option<String>,
    #[serde(deserialize_with = "word")]
    service_tier: Option<String>,
    #[serde(deserialize_with = "word")]
    provider: Option<String>,
    sandbox: Option<Sandbox>,
    routes: Option<Vec<String>>,
    tools: Option<Vec<String>>,
    #[serde(deserialize_with = "text")]
    description: Option<String>,
    #[serde(deserialize_with = "text")]
    instructions: Option<String>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Sandbox {
    ReadOnly,
    WorkspaceWrite,
}

fn text<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    match String::deserialize(from)?.trim() {
        "" => Err(Error::custom("expected text in quotes")),
        text => Ok(Some(text.to_owned())),
    }
}

/// It becomes an argument of the client, which must not take it for an option.
fn word<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    match text(from) {
        Ok(Some(word)) if !word.starts_with('-') => Ok(Some(word)),
        _ => Err(Error::custom("expected a name in quotes")),
    }
}

fn effort<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    match word(from)? {
        Some(effort) if effort.eq_ignore_ascii_case("ultra") => {
            Err(Error::custom("\"ultra\" makes Codex delegate by itself; use \"max\""))
        }
        effort => Ok(effort),
    }
}

#[derive(Clone, Serialize)]
pub struct RoleChoice {
    #[serde(skip)]
    pub name: String,
    pub model: String,
    pub effort: String,
    pub service_tier: String,
    /// Empty for the provider that Codex itself is set to.
    pub provider: String,
    #[serde(rename = "sandbox", serialize_with = "as_sandbox")]
    pub access: Access,
    /// The roles that it may ask for.
    pub routes: Vec<String>,
    /// For fable-agent. `None` leaves it to the sandbox.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tools: Option<Vec<String>>,
    /// These two are empty where the shipped text holds.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub description: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub instructions: String,
}

#[expect(clippy::trivially_copy_pass_by_ref, reason = "serde passes a reference")]
fn as_sandbox<S: serde::Serializer>(access: &Access, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(SANDBOXES[usize::from(*access != Access::Reads)])
}

impl RoleChoice {
    fn new(name: &str, (model, effort): (&str, &str), keys: RoleKeys) -> Self {
        let shipped = roles::named(name);
        let usual = match shipped {
            Some(role) => role.access,
            None if name == roles::MAIN => Access::Edits,
            None => Access::Reads,
        };
        Self {
            name: name.to_owned(),
            model: keys.model.unwrap_or_else(|| model.to_owned()),
            effort: keys.effort.unwrap_or_else(|| effort.to_owned()),
            service_tier: keys.service_tier.unwrap_or_else(|| "default".to_owned()),
            provider: keys.provider.unwrap_or_default(),
            access: match keys.sandbox {
                Some(Sandbox::ReadOnly) => Access::Reads,
                Some(Sandbox::WorkspaceWrite) if usual == Access::Reads => Access::Edits,
                _ => usual,
            },
            routes: match keys.routes {
                Some(routes) => routes.iter().map(|to| role_key(to)).collect(),
                None => shipped.iter().flat_map(|role| role.routes).map(|&to| to.into()).collect(),
            },
            tools: keys.tools,
            description: keys.description.unwrap_or_default(),
            instructions: keys.instructions.unwrap_or_default(),
        }
    }

    /// Roles nest once: one that the main agent started is at depth 1.
    pub fn routes_at(&self, depth: u8) -> &[String] {
        if depth == 1 { &self.routes } else { &[] }
    }
}

impl Config {
    pub fn role(&self, name: &str) -> Option<RoleChoice> {
        let shipped = match (self.is_agents, name) {
            (true, roles::MAIN) => Some(roles::MAIN_ON_OPENROUTER),
            (true, _) => roles::named(name).map(|role| role.on_openrouter),
            (false, _) => roles::named(name).and_then(|role| role.on_codex),
        };
        let keys = self.roles.get(name).cloned();
        if shipped.is_none() && keys.is_none() {
            return None;
        }
        Some(RoleChoice::new(name, shipped.unwrap_or(("", "medium")), keys.unwrap_or_default()))
    }

    /// The shipped ones first.
    pub fn all_roles(&self) -> Vec<RoleChoice> {
        let own = self
            .roles
            .keys()
            .map(String::as_str)
            .filter(|name| roles::named(name).is_none() && *name != roles::MAIN);
        roles::all().map(|role| role.name).chain(own).filter_map(|name| self.role(name)).collect()
    }

    pub fn known_role(&self, name: &str) -> anyhow::Result<RoleChoice> {
        self.role(&role_key(name)).ok_or_else(|| {
            let names: Vec<String> = self.all_roles().into_iter().map(|role| role.name).collect();
            anyhow::anyhow!("unknown role `{name}`; use one of {}", names.join(", "))
        })
    }

    pub(super) fn check_role(&self, name: &str) -> Result<(), String> {
        let Some(role) = self.role(name) else { return Ok(()) };
        if role.model.is_empty() {
            return Err("a role of your own needs a model".to_owned());
        }
        role.routes.iter().try_for_each(|to| {
            self.known_role(to).map(drop).map_err(|error| format!("routes: {error}"))
        })
    }
}
