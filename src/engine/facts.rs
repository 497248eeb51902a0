//! Answers the gate's questions about one event, each only when it is asked.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::sync::Arc;

use super::Context;
use crate::config::Config;
use crate::gate::event::{Event, Workflow};
use crate::gate::{ColdCache, Facts, Places, SubagentModel};
use crate::host::claude::{agent_tool, agents, settings};
use crate::host::{self, Folders, Host};
use crate::prices::Prices;
use crate::roles::Role;
use crate::session::State;
use crate::shell::World;
use crate::sys::{env, files, paths};
use crate::transcript::tail;

pub struct Inquiry<'a> {
    pub(super) context: &'a Context,
    pub(super) event: &'a Event,
    real_paths: RefCell<BTreeMap<String, String>>,
    project: OnceCell<String>,
    latest_request: OnceCell<Option<tail::Request>>,
    has_agent_tool: OnceCell<bool>,
}

impl<'a> Inquiry<'a> {
    pub fn new(context: &'a Context, event: &'a Event) -> Self {
        Self {
            context,
            event,
            real_paths: RefCell::default(),
            project: OnceCell::new(),
            latest_request: OnceCell::new(),
            has_agent_tool: OnceCell::new(),
        }
    }

    pub fn config(&self) -> &'a Config {
        self.context.config(&self.event.cwd)
    }

    /// Codex does not say how long its cache lasts, so only Claude Code's can be known to be cold.
    pub(super) fn latest_request(&self) -> Option<&tail::Request> {
        let read = || match self.context.folders.host {
            Host::Claude => self
                .context
                .latest_request
                .clone()
                .or_else(|| tail::claude_request(&self.event.transcript)),
            Host::Codex | Host::Agent => None,
        };
        self.latest_request.get_or_init(read).as_ref()
    }

    fn claude_lacks_agent_tool(&self) -> bool {
        let machine = &self.context.machine;
        // Only Linux has this file, and the transcript says the same a moment later.
        let process = machine.setting("CLAUDE_PID").map(|id| format!("/proc/{id}/cmdline"));
        let arguments = process.and_then(|file| machine.read_text(&file)).unwrap_or_default();
        agent_tool::is_left_out_by(&arguments.split('\0').collect::<Vec<_>>())
            || agent_tool::is_denied_by(&machine.client_settings(&self.context.folders, &self.event.cwd))
            // A client too old to name its model lists no agents either.
            || (self.event.caller.model.is_some() && tail::lacks_agent_tool(&self.event.transcript))
    }

    /// The project that a session's checkpoints and grants belong to.
    fn session_project(&self) -> String {
        let folder = self.context.folders.started_in.as_ref().unwrap_or(&self.event.cwd);
        self.context.machine.project_of(&self.real_path(folder))
    }

    /// Finds the project anew only if the session has left it, so that `cd sub` changes nothing.
    pub(super) fn locate(&self, state: &mut State) {
        if !paths::is_within(&state.project, &self.event.cwd) {
            state.project = self.session_project();
        }
    }

    fn with_family(&self, model: String) -> String {
        settings::with_family(model, &self.event.cwd)
    }
}

impl Facts for Inquiry<'_> {
    fn world(&self) -> Arc<dyn World> {
        self.context.machine.clone()
    }

    fn real_path(&self, path: &str) -> String {
        if let Some(real) = self.real_paths.borrow().get(path) {
            return real.clone();
        }
        let machine = &self.context.machine;
        // Paths share their folders, so each folder is resolved once.
        let real = match path.rsplit_once('/') {
            Some((folder, name))
                if !matches!(name, "" | "." | "..")
                    && path.len() < 1024
                    && !files::SPELLING_VARIES =>
            {
                let folder =
                    if folder.is_empty() { "/".to_owned() } else { self.real_path(folder) };
                let joined = paths::join(&folder, name);
                if machine.is_link(&joined) { machine.real_path(&joined) } else { joined }
            }
            _ => machine.real_path(path),
        };
        self.real_paths.borrow_mut().insert(path.to_owned(), real.clone());
        real
    }

    fn ignores_case(&self, path: &str) -> bool {
        self.context.machine.ignores_case(path)
    }

    fn places(&self) -> &Places {
        let machine = &self.context.machine;
        let both_ways =
            |folder: String| [machine.real_path(&folder), paths::normalize(&paths::tidy(&folder))];
        self.context.places.get_or_init(|| {
            let clients = Folders::all(None).into_iter().flatten();
            let chosen = env::TEMPORARY_VARIABLES
                .iter()
                .chain(&["CLAUDE_CODE_TMPDIR"])
                .filter_map(|name| machine.setting(name));
            Places {
                homes: machine.variable("HOME").into_iter().flat_map(both_ways).collect(),
                clients: clients
                    .flat_map(|one| both_ways(one.root.display().to_string()))
                    .collect(),
                temporary: chosen
                    .chain(env::TEMPORARY_FOLDERS.map(String::from))
                    .flat_map(both_ways)
                    .collect(),
                binary: paths::text(&env::current_program().unwrap_or_default()),
            }
        })
    }

    fn project(&self) -> String {
        let started_in = self.context.folders.started_in.as_ref();
        let find = || started_in.map_or_else(|| self.session_project(), |one| self.real_path(one));
        self.project.get_or_init(find).clone()
    }

    fn worktree(&self) -> String {
        let machine = &self.context.machine;
        let top = machine.project_of(&self.real_path(&self.event.cwd));
        // In a linked worktree, `.git` is a file.
        let is_linked = machine.read_text(&paths::join(&top, ".git")).is_some();
        if is_linked && !paths::is_within(&top, &self.project()) { top } else { String::new() }
    }

    fn role(&self, name: &str) -> Role {
        let look_up = || match self.context.folders.host {
            Host::Claude => {
                let role = agents::role(&self.context.folders, &self.event.cwd, name);
                Role { model: self.with_family(role.model), ..role }
            }
            Host::Codex | Host::Agent => self.config().role(name).unwrap_or_default(),
        };
        self.context.roles.borrow_mut().entry(name.to_owned()).or_insert_with(look_up).clone()
    }

    fn agent(&self, name: &str) -> Option<Role> {
        if !self.context.folders.host.is_hooked {
            return self.config().role(name);
        }
        let role = agents::find(&self.context.folders, &self.event.cwd, name)?;
        Some(Role { model: self.with_family(role.model), ..role })
    }

    fn depth(&self) -> u8 {
        let id = self.event.caller.id.as_deref();
        id.and_then(|id| agents::meta_in(&self.event.transcript, id).depth).unwrap_or(1).max(1)
    }

    fn workflow(&self, workflow: &Workflow) -> Option<String> {
        match workflow {
            Workflow::Script(script) => Some(script.clone()),
            Workflow::File(path) => self.text_of(path),
            Workflow::Named(name) => {
                let folders =
                    [self.project() + "/.claude", self.context.folders.root.display().to_string()];
                folders
                    .iter()
                    .find_map(|folder| self.text_of(&format!("{folder}/workflows/{name}.js")))
            }
        }
    }

    fn response(&self) -> Option<String> {
        match self.context.folders.host {
            Host::Claude | Host::Agent => None,
            Host::Codex => tail::codex_response(&self.event.transcript),
        }
    }

    fn reports_batches(&self) -> bool {
        self.context.folders.host.reports_batches
    }

    fn has_agent_tool(&self) -> bool {
        let look = || match self.context.folders.host {
            Host::Claude => !self.claude_lacks_agent_tool(),
            Host::Codex => {
                !tail::codex_cannot_delegate(&self.event.transcript)
                    && !host::codex::is_server_off(&self.context.folders)
            }
            Host::Agent => true,
        };
        *self.has_agent_tool.get_or_init(look)
    }

    fn cold_cache(&self) -> Option<ColdCache> {
        let request = self.latest_request()?;
        let seconds_ago = self.context.now.checked_sub(request.time + request.cached_for)?;
        let prices = Prices::load(self.config().prices.clone()).ok()?;
        let costs = prices.of(&request.model).map(|price| request.cold_and_warm(price.rates()));
        Some(ColdCache { model: request.model.clone(), tokens: request.tokens, seconds_ago, costs })
    }

    fn subagent_model(&self) -> Option<SubagentModel> {
        let setting = |name| self.context.machine.setting(name);
        let forced =
            matches!(setting("CLAUDE_CODE_SUBAGENT_MODEL_FORCE").as_deref(), Some("1" | "true"));
        setting("CLAUDE_CODE_SUBAGENT_MODEL")
            .map(|model| SubagentModel { model: self.with_family(model), forced })
    }

    fn command_start(&self) -> &'static str {
        let file = self.context.folders.root.join(Folders::COMMAND);
        if self.context.machine.read_text(&file.to_string_lossy()).is_some() { "/" } else { "! " }
    }

    fn text_of(&self, path: &str) -> Option<String> {
        self.context.machine.read_text(&paths::join(&self.event.cwd, path))
    }
}
