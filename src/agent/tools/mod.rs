//! The tools, and which of them each role is offered.

mod bash;
mod draft;
mod editing;
mod endings;
mod hunks;
mod nearest;
mod notes;
mod output;
mod patch;
mod plan;
mod reading;
mod searching;
mod secret_diffs;
mod table;
mod web;

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

pub use bash::{CHECK, prepare as prepare_command};
pub use draft::{Content, Draft, clear_killed_writes};
pub use notes::{Checklist, memory_file};
pub use output::{ends_of, keep_ends};
pub use plan::{Intent, Outcome, Plan, Prepare};
pub use searching::walk;
use table::{Kind, TOOLS, Tool};

use crate::agent::crew::Crew;
use crate::agent::message::Call;
use crate::agent::worker::Worker;
use crate::roles::Role;
use crate::roles::{self, Access};
use crate::shell::patch::sections;
use crate::sys::lock::Hold;
use crate::sys::{env, paths};

pub const DELEGATE: &str = "delegate";

/// What one agent is offered.
#[derive(Default)]
pub struct Kit {
    pub definitions: Vec<Value>,
    /// Those that it may delegate to.
    pub roles: Vec<String>,
}

impl Kit {
    pub fn of(crew: &Crew, role: &Role, depth: u8, cancel: &CancellationToken) -> Result<Self> {
        let is_solo = crew.mode.hold().solo;
        let mut delegates = crew.settings.config.all_roles();
        delegates.retain(|other| {
            !is_solo && (depth == 0 || role.routes_at(depth).contains(&other.name))
        });
        if let Some(unknown) =
            role.tools.iter().flatten().find(|name| {
                !name.starts_with("mcp__") && TOOLS.iter().all(|tool| tool.name != *name)
            })
        {
            let names: Vec<&str> = TOOLS.iter().map(|tool| tool.name).collect();
            bail!(
                "roles.{}.tools: there is no tool `{unknown}`; use {}",
                role.name,
                names.join(", ")
            );
        }
        let may_edit = role.access == Access::Edits && (depth > 0 || is_solo);
        let shipped = shipped_tools(role);
        let is_offered = |tool: &&Tool| {
            let is_possible = match tool.kind {
                Kind::Edits => may_edit,
                Kind::Delegates => !delegates.is_empty(),
                Kind::Searches => crew.provider.speaks_openrouter(&role.model),
                Kind::Skills => crew.instructions().skills_for_model().next().is_some(),
                Kind::Leads => depth == 0 || role.tools.is_some(),
                Kind::Any => true,
            };
            is_possible && is_listed(role, shipped.as_deref(), tool)
        };
        let mut definitions: Vec<Value> =
            TOOLS.iter().filter(is_offered).map(|tool| tool.definition(&delegates)).collect();
        for tool in crew.servers.tools(crew, cancel)?.iter() {
            let is_listed = role.tools.as_ref().map_or(shipped.is_none(), |names| {
                names.iter().any(|name| tool.name.starts_with(name) && name.starts_with("mcp__"))
            });
            if is_listed
                && (tool.is_read_only || role.access == Access::Edits)
                && (may_edit || !tool.edits_files())
            {
                definitions.push(definition(&tool.name, &tool.description, &tool.parameters));
            }
        }
        Ok(Self { definitions, roles: delegates.into_iter().map(|role| role.name).collect() })
    }

    /// Each tool's name and description.
    pub fn tools(&self) -> impl Iterator<Item = [&str; 2]> {
        self.definitions.iter().map(|one| {
            ["name", "description"].map(|key| one["function"][key].as_str().unwrap_or_default())
        })
    }

    pub fn offers(&self, name: &str) -> bool {
        self.tools().any(|[offered, _]| offered == name)
    }
}

/// As the role's agent file lists them, in Claude Code's words.
fn shipped_tools(role: &Role) -> Option<String> {
    Some(Role::defined_by(roles::named(&role.name)?.definition)?.tools?.join(","))
}

fn is_listed(role: &Role, shipped: Option<&str>, tool: &Tool) -> bool {
    match &role.tools {
        Some(names) => names.iter().any(|name| name == tool.name),
        None => {
            shipped.is_none_or(|names| names.split(',').any(|name| name.trim() == tool.counterpart))
        }
    }
}

fn definition(name: &str, description: &str, parameters: &Value) -> Value {
    json!({ "type": "function", "function": { "name": name, "description": description, "parameters": parameters } })
}

/// One call, and who makes it.
#[derive(Clone, Copy)]
pub struct Job<'j> {
    pub worker: &'j Worker<'j>,
    pub call: &'j Call,
    pub cancel: &'j CancellationToken,
}

impl Job<'_> {
    pub fn arguments<T: DeserializeOwned>(&self) -> Result<T> {
        let mut given: serde_json::Map<String, Value> = serde_json::from_str(&self.call.arguments)?;
        given.retain(|_, value| !value.is_null());
        serde_json::from_value(given.into())
            .with_context(|| format!("wrong arguments for {}", self.call.name))
    }

    /// A path as the model gave it, made absolute. Its links are not followed.
    fn locate(&self, path: &str) -> String {
        let in_home = paths::after_tilde(path).zip(env::home()).map(|(rest, home)| home + rest);
        paths::join(&self.worker.crew.settings.cwd, in_home.as_deref().unwrap_or(path))
    }
}

pub fn prepare(job: Job<'_>) -> Result<Plan<'_>> {
    let Job { worker, call, .. } = job;
    if !worker.kit.offers(&call.name) {
        let names: Vec<&str> = worker.kit.tools().map(|[name, _]| name).collect();
        let way = if worker.kit.offers(DELEGATE) { " To change files, call delegate." } else { "" };
        bail!(
            "you were not offered the tool `{}`, so it was not run. You have {}.{way}",
            call.name,
            names.join(", ")
        );
    }
    match TOOLS.iter().find(|tool| tool.name == call.name) {
        Some(tool) => (tool.prepare)(job),
        None => worker.crew.servers.prepare(job),
    }
}

pub fn is_edit(call: &Call) -> bool {
    TOOLS.iter().any(|tool| tool.name == call.name && matches!(tool.kind, Kind::Edits))
}

/// What a call is about, in a line.
pub fn summary(call: &Call) -> String {
    if call.name == "apply_patch"
        && let Ok(patch::Arguments { patch }) = serde_json::from_str(&call.arguments)
    {
        let paths: Vec<&str> =
            sections(&patch).iter().skip(1).map(|section| section.path).collect();
        return paths.join(", ");
    }
    let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
    let keys = [
        "command",
        "role",
        "task",
        "pattern",
        "path",
        "file_path",
        "query",
        "url",
        "name",
        "add",
        "remove",
    ];
    let words: Vec<&str> = keys.iter().filter_map(|key| arguments[key].as_str()).collect();
    if words.is_empty() && call.name.starts_with("mcp__") {
        call.arguments.clone()
    } else {
        words.join(" ")
    }
}
