//! The roles that fable launches itself: the shipped ones as the user has changed them, and the
//! user's own.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use super::{Config, role_key};
use crate::roles::{self, Access, Role};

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
    #[serde(deserialize_with = "word")]
    escalate_to: Option<String>,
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

impl RoleKeys {
    fn over(self, name: &str, (model, effort): (&str, &str)) -> Role {
        let shipped = roles::named(name);
        let usual = match shipped {
            Some(role) => role.access,
            None if name == roles::MAIN => Access::Edits,
            None => Access::Reads,
        };
        Role {
            name: name.to_owned(),
            model: self.model.unwrap_or_else(|| model.to_owned()),
            effort: self.effort.unwrap_or_else(|| effort.to_owned()),
            service_tier: self.service_tier.unwrap_or_else(|| "default".to_owned()),
            provider: self.provider.unwrap_or_default(),
            access: match self.sandbox {
                Some(Sandbox::ReadOnly) => Access::Reads,
                Some(Sandbox::WorkspaceWrite) if usual == Access::Reads => Access::Edits,
                _ => usual,
            },
            routes: match self.routes {
                Some(routes) => routes.iter().map(|to| role_key(to)).collect(),
                None => shipped.iter().flat_map(|role| role.routes).map(|&to| to.into()).collect(),
            },
            tools: self.tools,
            escalate_to: self.escalate_to,
            description: self.description.unwrap_or_default(),
            instructions: self.instructions.unwrap_or_default(),
            ..Role::default()
        }
    }
}

impl Config {
    pub fn role(&self, name: &str) -> Option<Role> {
        let shipped = match (self.is_agents, name) {
            (true, roles::MAIN) => Some(roles::MAIN_ON_OPENROUTER),
            (true, _) => roles::named(name).map(|role| role.on_openrouter),
            (false, _) => roles::named(name).and_then(|role| role.on_codex),
        };
        let keys = self.roles.get(name).cloned();
        if shipped.is_none() && keys.is_none() {
            return None;
        }
        Some(keys.unwrap_or_default().over(name, shipped.unwrap_or(("", "medium"))))
    }

    /// The shipped ones first.
    pub fn all_roles(&self) -> Vec<Role> {
        let own = self
            .roles
            .keys()
            .map(String::as_str)
            .filter(|name| roles::named(name).is_none() && *name != roles::MAIN);
        roles::all().map(|role| role.name).chain(own).filter_map(|name| self.role(name)).collect()
    }

    pub fn known_role(&self, name: &str) -> anyhow::Result<Role> {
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
