//! Who is asking for a role, and with what rights. A child never gets more.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::registry;
use crate::config::Config;
use crate::host::{Folders, ROLE_VARIABLE};
use crate::sys::env::variable;
use crate::sys::files::real_path;
use crate::sys::paths;

#[derive(Default)]
pub struct Caller {
    pub(super) cwd: PathBuf,
    pub(super) thread: Option<String>,
    pub(super) session: Option<String>,
    pub(super) turn: Option<String>,
    /// `None` for a person at a terminal, or a root with no sandbox.
    pub(super) sandbox: Option<Sandbox>,
    /// The client's own binary, for when `codex` is not on the server's `PATH`.
    pub(super) client: Option<PathBuf>,
    is_subagent: bool,
}

#[derive(Default)]
pub struct Sandbox {
    writable: Vec<PathBuf>,
    /// Paths kept from writing although they lie in a writable one, such as `.git`.
    guarded: Vec<PathBuf>,
    pub slash_tmp: bool,
    pub tmpdir: bool,
    pub network: bool,
}

impl Caller {
    pub fn at_terminal() -> Result<Self> {
        Ok(Self {
            cwd: crate::sys::env::current_folder()?,
            thread: variable("CODEX_THREAD_ID"),
            ..Self::default()
        })
    }

    /// From the `_meta` that Codex attaches to an MCP call.
    pub(super) fn from_metadata(meta: &Value) -> Result<Self> {
        let absent = "the call does not say who is calling or with what sandbox, so no role can \
                      be given safe rights";
        let turn = &meta["x-codex-turn-metadata"];
        let state = meta.get("codex/sandbox-state-meta").or(meta.get("codex/sandbox-state"));
        let state = state.context(absent)?;
        let text = |key: &str| turn[key].as_str().map(str::to_owned);
        let profile = &state["permissionProfile"];
        let entries = || profile["file_system"]["entries"].as_array().into_iter().flatten();
        let paths = |writable: bool| {
            entries()
                .filter(|entry| (entry["access"] == "write") == writable)
                .filter_map(|entry| local_path(&entry["path"]["path"]))
                .collect()
        };
        let may_write = |kind: &str| {
            entries()
                .any(|entry| entry["access"] == "write" && entry["path"]["value"]["kind"] == kind)
        };
        let sandbox = match text("sandbox_mode").context(absent)?.as_str() {
            "danger-full-access" => None,
            "workspace-write" => Some(Sandbox {
                writable: paths(true),
                guarded: paths(false),
                slash_tmp: may_write("slash_tmp"),
                tmpdir: may_write("tmpdir"),
                network: profile["network"] == "enabled",
            }),
            _ => Some(Sandbox::default()),
        };
        Ok(Self {
            cwd: local_path(&state["sandboxCwd"]).context(absent)?,
            thread: Some(text("thread_id").context(absent)?),
            session: text("session_id"),
            turn: text("turn_id"),
            sandbox,
            client: local_path(&meta["codex/sandbox-launcher"]["codexExecutable"]),
            is_subagent: text("thread_source")
                .is_some_and(|source| source.starts_with("fable-") || source.contains("subagent")),
        })
    }

    pub(super) fn ensure_root(&self, folders: &Folders, config: &Config) -> Result<()> {
        let is_marked =
            variable(ROLE_VARIABLE).is_some_and(|role| config.known_role(&role).is_ok());
        let is_registered =
            self.thread.as_ref().is_some_and(|thread| registry::is_child(folders, thread));
        ensure!(
            !(is_marked || is_registered || self.is_subagent),
            "a role cannot launch a role; return a request with your report, and the root can \
             continue it"
        );
        Ok(())
    }

    /// A person at a terminal may take over any root's work, and any root a person's.
    pub(super) fn ensure_owns(&self, root_thread: Option<&str>) -> Result<()> {
        let is_anothers =
            self.thread.as_deref().zip(root_thread).is_some_and(|(own, root)| own != root);
        ensure!(!is_anothers, "it belongs to another root");
        Ok(())
    }

    pub(super) fn is_read_only(&self) -> bool {
        self.sandbox.as_ref().is_some_and(|sandbox| sandbox.writable.is_empty())
    }

    /// A child can write its whole working folder, so the caller must be able to as well.
    pub(super) fn ensure_may_work_in(&self, cwd: &Path) -> Result<()> {
        let Some(sandbox) = &self.sandbox else { return Ok(()) };
        let holds = |folders: &[PathBuf]| {
            folders
                .iter()
                .filter(|folder| cwd.starts_with(folder))
                .map(|folder| folder.as_os_str().len())
                .max()
        };
        let allowed = if self.is_read_only() {
            cwd.starts_with(&self.cwd)
        } else {
            holds(&sandbox.writable) > holds(&sandbox.guarded)
        };
        ensure!(
            allowed,
            "{} is outside the caller's workspace, and a role gets no more rights than its caller",
            cwd.display()
        );
        Ok(())
    }
}

/// An absolute path, or a `file://` URL, resolved.
fn local_path(value: &Value) -> Option<PathBuf> {
    let text = value.as_str()?;
    let path = match text.strip_prefix("file://") {
        Some(encoded) => percent_encoding::percent_decode_str(encoded).decode_utf8().ok()?,
        None => text.into(),
    };
    let path = paths::tidy(&path);
    paths::is_absolute(&path).then(|| real_path(Path::new(&*path)))
}
