//! Answers the gate's questions from the disk and the environment, each only when it is asked.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use crate::config::Config;
use crate::gate::event::{Event, Host};
use crate::gate::{Facts, Places, Role, SubagentModel, Turn};
use crate::host::claude::agents;
use crate::host::{self, Folders, variable};
use crate::roles::assets;
use crate::shell::{World, partial};
use crate::store::session::{Session, State};
use crate::sys::{files, paths};

pub struct DiskFacts<'a> {
    folders: &'a Folders,
    event: &'a Event,
    config: &'a Config,
    /// Locked from the gate's first question about the turn until `commit`.
    session: RefCell<Option<Result<Session>>>,
    /// For `fable explain`, which must neither read nor spend a real budget.
    imaginary_turn: bool,
    real_paths: RefCell<BTreeMap<String, String>>,
    places: OnceCell<Places>,
    project: OnceCell<String>,
}

fn resolve(path: &str) -> String {
    files::real_path(Path::new(path)).to_string_lossy().into_owned()
}

/// The project that a session's checkpoints and grants belong to.
pub fn session_project(event: &Event) -> String {
    let started_in = variable("CLAUDE_PROJECT_DIR").filter(|_| event.host == Host::Claude);
    host::project_of(&resolve(started_in.as_deref().unwrap_or(&event.cwd)))
}

impl<'a> DiskFacts<'a> {
    pub fn new(folders: &'a Folders, event: &'a Event, config: &'a Config) -> Self {
        Self {
            folders,
            event,
            config,
            session: RefCell::default(),
            imaginary_turn: false,
            real_paths: RefCell::default(),
            places: OnceCell::new(),
            project: OnceCell::new(),
        }
    }

    pub fn with_imaginary_turn(self) -> Self {
        Self { imaginary_turn: true, ..self }
    }

    /// Locks the session's state and brings it to this call's turn.
    fn open_session(&self) -> Result<Session> {
        let mut session = Session::open(self.folders, &self.event.session)?;
        let state = &mut session.state;
        // A subagent can see a notification's new id before the prompt hook has carried the turn over.
        let follows_prompt_hook = self.event.caller.role.is_some() && state.prompt.is_some();
        match &self.event.prompt_id {
            Some(id) if *id != state.prompt_id && !follows_prompt_hook => {
                state.begin_turn(id, None);
            }
            _ if state.turn.is_empty() => state.turn = crate::store::unique_name(),
            _ => {}
        }
        if state.project.is_empty() || session.began_turn() {
            session.state.locate(|| session_project(self.event), &self.event.cwd);
        }
        Ok(session)
    }

    /// Stores the turn and unlocks it. Returns the state, and whether this call began the turn,
    /// if the gate looked at it or it is `wanted`.
    pub fn commit(&self, turn: Option<&Turn>, wanted: bool) -> Result<Option<(State, bool)>> {
        let Some(mut session) =
            self.session.take().or_else(|| wanted.then(|| self.open_session())).transpose()?
        else {
            return Ok(None);
        };
        if let Some(turn) = turn {
            (session.state.files, session.state.denials, session.state.granted) =
                (turn.files.clone(), turn.denials, turn.granted);
        }
        session.save()?;
        Ok(Some((session.state.clone(), session.began_turn())))
    }
}

impl Facts for DiskFacts<'_> {
    fn world(&self) -> Arc<dyn World> {
        Arc::new(ThisMachine)
    }

    fn real_path(&self, path: &str) -> String {
        if let Some(real) = self.real_paths.borrow().get(path) {
            return real.clone();
        }
        // Paths share their folders, so each folder is resolved once.
        let real = match path.rsplit_once('/') {
            Some((folder, name))
                if !matches!(name, "" | "." | "..")
                    && path.len() < 1024
                    && cfg!(target_os = "linux") =>
            {
                let joined = format!(
                    "{}/{name}",
                    if folder.is_empty() { String::new() } else { self.real_path(folder) }
                        .trim_end_matches('/')
                );
                if Path::new(&joined).is_symlink() { resolve(&joined) } else { joined }
            }
            _ => resolve(path),
        };
        self.real_paths.borrow_mut().insert(path.to_owned(), real.clone());
        real
    }

    fn places(&self) -> &Places {
        let both_ways = |folders: Vec<String>| {
            folders
                .into_iter()
                .flat_map(|folder| [resolve(&folder), partial::normalize(&folder)])
                .collect()
        };
        self.places.get_or_init(|| {
            let clients = Folders::all(None).into_iter().flatten();
            let temporary = ["/tmp", "/var/tmp", "/var/folders", "/dev/shm"].map(String::from);
            Places {
                homes: both_ways(host::home().into_iter().collect()),
                clients: both_ways(
                    clients.map(|folders| folders.root.to_string_lossy().into_owned()).collect(),
                ),
                temporary: both_ways(
                    temporary
                        .into_iter()
                        .chain(["TMPDIR", "CLAUDE_CODE_TMPDIR"].into_iter().filter_map(variable))
                        .collect(),
                ),
                binary: std::env::current_exe().unwrap_or_default().to_string_lossy().into_owned(),
            }
        })
    }

    fn project(&self) -> String {
        let find =
            || match variable("CLAUDE_PROJECT_DIR").filter(|_| self.event.host == Host::Claude) {
                Some(folder) => resolve(&folder),
                None => session_project(self.event),
            };
        self.project.get_or_init(find).clone()
    }

    fn worktree(&self) -> String {
        let top = host::project_of(&self.real_path(&self.event.cwd));
        // In a linked worktree, `.git` is a file.
        if Path::new(&top).join(".git").is_file() && !paths::is_within(&top, &self.project()) {
            top
        } else {
            String::new()
        }
    }

    fn turn(&self) -> Option<Turn> {
        if self.imaginary_turn {
            return Some(Turn::default());
        }
        self.event.prompt_id.as_ref()?;
        let mut session = self.session.borrow_mut();
        let state = &session.get_or_insert_with(|| self.open_session()).as_ref().ok()?.state;
        Some(Turn { files: state.files.clone(), denials: state.denials, granted: state.grant() })
    }

    fn role(&self, name: &str) -> Role {
        if let Some(role) = self.config.codex_role(name).filter(|_| self.event.host == Host::Codex)
        {
            return Role { name: name.to_owned(), model: role.model };
        }
        let shipped = || {
            let agent = assets::ROLES
                .iter()
                .find(|(role, _)| *role == name)
                .and_then(|(_, text)| agents::parse(text))
                .unwrap_or_default();
            let prefix = if variable("CLAUDE_PLUGIN_ROOT").is_some() { "fable:" } else { "" };
            agents::Agent { name: format!("{prefix}{name}"), ..agent }
        };
        let agent = agents::find_role(self.folders, &self.event.cwd, name).unwrap_or_else(shipped);
        Role {
            name: agent.name,
            model: agent.model.unwrap_or_else(|| "the session's model".to_owned()),
        }
    }

    fn agent_model(&self, name: &str) -> Option<Option<String>> {
        agents::find(self.folders, &self.event.cwd, name).map(|agent| agent.model)
    }

    fn subagent_model(&self) -> Option<SubagentModel> {
        let forced = variable("CLAUDE_CODE_SUBAGENT_MODEL_FORCE")
            .is_some_and(|value| matches!(value.as_str(), "1" | "true"));
        variable("CLAUDE_CODE_SUBAGENT_MODEL").map(|model| SubagentModel { model, forced })
    }

    fn workflow_script(&self, path: &str) -> Option<String> {
        files::read_text(&Path::new(&self.event.cwd).join(path)).ok()?
    }
}

struct ThisMachine;

impl World for ThisMachine {
    fn variable(&self, name: &str) -> Option<String> {
        let shared = matches!(
            name,
            "HOME" | "USER" | "TMPDIR" | "CLAUDE_CONFIG_DIR" | "CLAUDE_PROJECT_DIR" | "CODEX_HOME"
        );
        shared.then(|| variable(name)).flatten()
    }

    fn is_folder(&self, path: &str) -> bool {
        Path::new(path).is_dir()
    }

    fn is_link(&self, path: &str) -> bool {
        Path::new(path).is_symlink()
    }

    fn names_in(&self, folder: &str) -> Vec<String> {
        const MOST_NAMES: usize = 20_000;
        files::entries(Path::new(folder))
            .take(MOST_NAMES)
            .filter_map(|entry| entry.file_name().into_string().ok())
            .collect()
    }
}
