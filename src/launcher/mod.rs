//! Launches Codex roles with their model, effort and sandbox pinned. Unlike the hook, this fails
//! closed: whatever cannot be verified is refused, with the reason.

mod caller;
mod child;
mod invocation;
pub mod mcp;
mod registry;
mod requests;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

pub use caller::Caller;
use child::Ending;

use crate::config::{Config, Problem, Section, role_key};
use crate::host::Folders;
use crate::roles::{Access, Role};
use crate::store;
use crate::store::log::{self, Entry};
use crate::sys::content::fingerprint;
use crate::sys::{clock, files};
use crate::ui::text;

/// In characters. The root rereads a report on every later request.
const LONGEST_MESSAGE: usize = 100_000;
pub const LONGEST_TASK: usize = 1 << 20;

/// One run of a role.
struct Job {
    role: Role,
    depth: u8,
    task: String,
    cwd: PathBuf,
    /// The root that started the chain could not write, so neither can this.
    read_only: bool,
    /// The earlier child that this is a follow-up to.
    resumes: Option<registry::Child>,
}

pub struct Launcher {
    folders: Folders,
    config: Config,
    caller: Caller,
    /// Any of these, once set, stops the child.
    stops: Vec<Arc<AtomicBool>>,
    progress: Progress,
}

/// Is told, a line at a time, who is working and at what.
pub type Progress = Box<dyn Fn(&str)>;

impl Launcher {
    pub fn new(
        folders: &Folders,
        caller: Caller,
        stops: Vec<Arc<AtomicBool>>,
        progress: Progress,
    ) -> Result<Self> {
        let config = store::config::load(folders, &caller.cwd);
        let launcher = Self { folders: folders.clone(), config, caller, stops, progress };
        launcher.check().inspect_err(|error| launcher.note_refusal(None, error))?;
        Ok(launcher)
    }

    fn check(&self) -> Result<()> {
        let Self { folders, config, caller, .. } = self;
        caller.ensure_root(folders, config)?;
        let nearest =
            folders.root.ancestors().find(|folder| folder.exists()).unwrap_or(&folders.root);
        ensure!(
            caller.thread.is_none() || !files::is_read_only(nearest),
            "a role cannot be started from inside Codex's sandbox; use the fable server's delegate tool"
        );
        // Skipping a broken choice would silently run the task on another model, or vendor.
        let user_file = folders.own("config.toml");
        let blocks = |problem: &&Problem| {
            problem.file == user_file
                && matches!(
                    problem.section,
                    Section::WholeFile | Section::Unknown | Section::Launcher | Section::Roles
                )
        };
        if let Some(problem) = config.problems.iter().find(blocks) {
            anyhow::bail!("{problem}");
        }
        Ok(())
    }

    /// Runs a role and returns what the root should read.
    pub fn delegate(&self, role: &str, task: String, cwd: Option<&Path>) -> Result<String> {
        self.run_unless_refused(Some(role), || {
            let role = self.config.known_role(role)?;
            let cwd = files::real_path(&self.caller.cwd.join(cwd.unwrap_or(Path::new("."))));
            ensure!(cwd.is_dir(), "{} is not a folder", cwd.display());
            self.caller.ensure_may_work_in(&cwd)?;
            Ok(Job {
                role,
                depth: 1,
                task,
                cwd,
                read_only: self.caller.is_read_only(),
                resumes: None,
            })
        })
    }

    /// Gives an earlier child a further task. It keeps its role, its folder and what it has read.
    pub fn follow_up(&self, id: &str, role: &str, task: String) -> Result<String> {
        self.run_unless_refused(Some(role), || {
            let child = registry::child(&self.folders, id.trim(), &self.caller)?;
            // The user has been shown the role that the call names.
            ensure!(
                role_key(role) == child.role,
                "that child is the {}; name that role to follow it up",
                child.role
            );
            self.caller.ensure_may_work_in(&child.cwd)?;
            Ok(Job {
                role: self.config.known_role(&child.role)?,
                depth: child.depth,
                task,
                cwd: child.cwd.clone(),
                read_only: child.read_only || self.caller.is_read_only(),
                resumes: Some(child),
            })
        })
    }

    /// Runs what an earlier child asked for. Everything about it comes from the registry.
    pub fn continue_request(&self, id: &str) -> Result<String> {
        self.run_unless_refused(None, || {
            requests::consume(self, id).context("the request is refused")
        })
    }

    fn run_unless_refused(
        &self,
        role: Option<&str>,
        job: impl FnOnce() -> Result<Job>,
    ) -> Result<String> {
        self.run(&job().inspect_err(|error| self.note_refusal(role, error))?)
    }

    fn run(&self, job: &Job) -> Result<String> {
        ensure!(!job.task.trim().is_empty(), "the task is empty");
        ensure!(
            job.task.len() <= LONGEST_TASK,
            "the task is longer than {} MB",
            LONGEST_TASK >> 20
        );
        let limits = &self.config.launcher;
        let wait = Duration::from_secs(limits.lock_wait);
        let _workspace = (job.role.access == Access::Edits && !job.read_only)
            .then(|| registry::lock_workspace(self, job, wait))
            .transpose()
            .inspect_err(|error| self.note_refusal(Some(&job.role.name), error))?;
        let run_id = clock::unique_name();
        let choice = &job.role;
        let note = |event: &str, outcome: Option<&str>, tokens| {
            let run = log::Run {
                depth: job.depth,
                model: choice.model.clone(),
                id: run_id.clone(),
                parent: self.caller.thread.clone().unwrap_or_default(),
                cwd: job.cwd.display().to_string(),
                task_hash: fingerprint(job.task.as_bytes()),
                effort: choice.effort.clone(),
                outcome: outcome.map(str::to_owned),
                tokens,
            };
            let session = self.caller.session.clone().unwrap_or_default();
            log::append(
                &self.folders,
                Entry {
                    role: Some(job.role.name.clone()),
                    run: Some(run),
                    ..Entry::new(event, &session, "role")
                },
            );
        };
        let command = invocation::command(self, job)?;
        note("role-start", None, None);
        let run = child::supervise(self, command, job, Duration::from_secs(limits.deadline));
        note("role-end", Some(run.ending.name()), run.own_usage(job));
        let role = &job.role.name;
        let again = match (&run.thread, &self.caller.session) {
            (Some(id), Some(_)) => format!("\n(follow_up: {id})"),
            _ => String::new(),
        };
        let partial = || {
            run.last_message
                .as_ref()
                .map(|text| format!("\nIts last message: {}", text::shorten(text, LONGEST_MESSAGE)))
                .unwrap_or_default()
        };
        match &run.ending {
            Ending::Finished => Ok(requests::deliver(
                self,
                job,
                run.last_message.as_deref().unwrap_or("(no report)"),
            ) + &again),
            Ending::Failed(why) => anyhow::bail!("the {role} failed: {why}{}", partial()),
            Ending::UsageLimit(why) => anyhow::bail!(
                "the {role} hit the usage limit for {}: {why}{}",
                choice.model,
                partial()
            ),
            Ending::Deadline => anyhow::bail!(
                "the {role} was stopped at its deadline of {} seconds; its edits so far remain{}",
                limits.deadline,
                partial()
            ),
            Ending::Cancelled => anyhow::bail!("the {role} was cancelled; its edits so far remain"),
        }
    }

    fn note_refusal(&self, role: Option<&str>, error: &anyhow::Error) {
        let entry =
            Entry::new("role-refused", self.caller.session.as_deref().unwrap_or_default(), "role");
        log::append(
            &self.folders,
            Entry { role: role.map(str::to_owned), detail: Some(format!("{error:#}")), ..entry },
        );
    }

    fn is_stopped(&self) -> bool {
        self.stops.iter().any(|flag| flag.load(std::sync::atomic::Ordering::Relaxed))
    }
}

/// The JSON schema of an object that has these properties and no others.
fn object_schema(properties: &Value, required: &[&str]) -> Value {
    json!({
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": false,
    })
}
