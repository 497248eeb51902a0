//! The roles that fable launches itself: the shipped ones as the user has changed them, and the
//! user's own.

use serde::Serialize;

use super::value::{Item, choice, strings, unknown};
use super::{Config, Scope, check_role_key, role_key};
use crate::roles::{self, Access};

const KEYS: [&str; 9] = [
    "tools",
    "model",
    "effort",
    "service_tier",
    "provider",
    "sandbox",
    "routes",
    "description",
    "instructions",
];
pub const SANDBOXES: [&str; 2] = ["read-only", "workspace-write"];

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
    fn new(name: &str, (model, effort): (&str, &str)) -> Self {
        let shipped = roles::named(name);
        Self {
            name: name.to_owned(),
            model: model.to_owned(),
            effort: effort.to_owned(),
            service_tier: "default".to_owned(),
            provider: String::new(),
            access: shipped
                .map_or(if name == roles::MAIN { Access::Edits } else { Access::Reads }, |role| {
                    role.access
                }),
            routes: shipped.iter().flat_map(|role| role.routes).map(|&to| to.to_owned()).collect(),
            tools: None,
            description: String::new(),
            instructions: String::new(),
        }
    }

    /// Roles nest once: one that the main agent started is at depth 1.
    pub fn routes_at(&self, depth: u8) -> &[String] {
        if depth == 1 { &self.routes } else { &[] }
    }
}

impl Config {
    pub fn role(&self, name: &str) -> Option<RoleChoice> {
        let default = || match (self.is_agents, name) {
            (true, roles::MAIN) => Some(roles::MAIN_ON_OPENROUTER),
            (true, _) => Some(roles::named(name)?.on_openrouter),
            (false, _) => roles::named(name)?.on_codex,
        };
        let shipped = || Some(RoleChoice::new(name, default()?));
        self.roles.get(name).cloned().or_else(shipped)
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

    pub(super) fn set_role(
        &mut self,
        name: &str,
        key: &str,
        value: &Item,
        scope: Scope,
    ) -> Result<(), String> {
        check_role_key(name)?;
        if scope != Scope::User && !(matches!(key, "model" | "effort") && self.role(name).is_some())
        {
            return Err(
                "a project can set only the model and effort of a role that you have".to_owned()
            );
        }
        roles::check_name(name).map_err(|error| error.to_string())?;
        let mut role = self.role(name).unwrap_or_else(|| RoleChoice::new(name, ("", "medium")));
        let text = || {
            let given = value.get_ref().as_str().map(str::trim).filter(|text| !text.is_empty());
            given.map(str::to_owned).ok_or("expected text in quotes")
        };
        let word =
            || text().ok().filter(|word| !word.starts_with('-')).ok_or("expected a name in quotes");
        match key {
            "model" => role.model = word()?,
            "effort" => role.effort = word()?,
            "service_tier" => role.service_tier = word()?,
            "provider" => role.provider = word()?,
            "sandbox" => {
                let writing =
                    if role.access == Access::Runs { Access::Runs } else { Access::Edits };
                role.access =
                    choice(value, &[(SANDBOXES[0], Access::Reads), (SANDBOXES[1], writing)])?;
            }
            "routes" => role.routes = strings(value)?.iter().map(|to| role_key(to)).collect(),
            "tools" if self.is_agents => role.tools = Some(strings(value)?),
            "tools" => return Err("only fable-agent's roles have a list of tools".to_owned()),
            "description" => role.description = text()?,
            "instructions" => role.instructions = text()?,
            _ => return Err(unknown("key", key, &KEYS)),
        }
        if role.effort.eq_ignore_ascii_case("ultra") {
            return Err("\"ultra\" makes Codex delegate by itself; use \"max\"".to_owned());
        }
        self.roles.insert(name.to_owned(), role);
        Ok(())
    }

    /// What shows only once all of a role's keys, and all the roles, have been read.
    pub(super) fn check_role(&self, name: &str) -> Result<(), String> {
        let Some(role) = self.roles.get(name) else { return Ok(()) };
        if role.model.is_empty() {
            return Err("a role of your own needs a model".to_owned());
        }
        role.routes.iter().try_for_each(|to| {
            self.known_role(to).map(drop).map_err(|error| format!("routes: {error}"))
        })
    }
}
