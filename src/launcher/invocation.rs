//! The `codex exec` command for a role. Everything is pinned by flags: a profile can be missing or
//! overridden by a project, and in both cases Codex carries on silently with the user's own model.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::json;

use super::{Job, Launcher, object_schema};
use crate::host::{
    self, ROLE_SESSION_VARIABLE, ROLE_TASK_VARIABLE, ROLE_TURN_VARIABLE, ROLE_VARIABLE,
};
use crate::roles::{self, Access};
use crate::sys::files;

pub fn command(launcher: &Launcher, job: &Job) -> Result<Command> {
    let caller = &launcher.caller;
    let choice = &job.role;
    let role = choice.name.as_str();
    let read_only = job.role.access == Access::Reads || job.read_only;
    let mut command = Command::new(client(launcher)?);
    command
        .args(["exec", "--json", "--skip-git-repo-check", "-C"])
        .arg(&job.cwd)
        .current_dir(&job.cwd);
    command.args([
        "-m",
        &choice.model,
        "-s",
        if read_only { "read-only" } else { "workspace-write" },
    ]);
    let quoted = |text: &str| serde_json::Value::from(text).to_string();
    let mut settings = vec![
        format!("model_reasoning_effort={}", quoted(&choice.effort)),
        format!("service_tier={}", quoted(&choice.service_tier)),
        "approval_policy=\"never\"".to_owned(),
        "agents.enabled=false".to_owned(),
        // Whole, because setting `enabled` alone fails where no such server is configured.
        "mcp_servers.fable={command=\"true\",enabled=false}".to_owned(),
        format!("developer_instructions={}", quoted(&instructions(job, read_only))),
        // The user's environment policy may keep the inherited marker from the child's shell.
        format!("shell_environment_policy.set.{ROLE_VARIABLE}={}", quoted(role)),
    ];
    if !choice.provider.is_empty() {
        settings.push(format!("model_provider={}", quoted(&choice.provider)));
    }
    if let Some(sandbox) = &caller.sandbox {
        let caps = [
            ("network_access", sandbox.network),
            ("exclude_slash_tmp", !sandbox.slash_tmp),
            ("exclude_tmpdir_env_var", !sandbox.tmpdir),
        ];
        settings.extend(caps.map(|(key, value)| format!("sandbox_workspace_write.{key}={value}")));
        settings.push("sandbox_workspace_write.writable_roots=[]".to_owned());
    }
    command.args(settings.iter().flat_map(|setting| ["-c", setting]));
    command.args(["--disable", "multi_agent_v2", "--disable", "unbounded_connection_retries"]);
    command
        .args(["--thread-source", &format!("fable-{role}"), "--output-schema"])
        .arg(schema_file(launcher)?)
        .args(job.resumes.iter().flat_map(|child| ["resume", &child.thread]))
        .arg("-");

    let is_role_variable =
        |name: &String| name.starts_with("FABLE_ROLE") || name.starts_with("CODEX_ROLE_");
    for name in crate::sys::env::variable_names().filter(is_role_variable) {
        command.env_remove(name);
    }
    command.env("CODEX_HOME", &launcher.folders.root).env(ROLE_VARIABLE, role);
    command.envs(
        [
            (ROLE_SESSION_VARIABLE, &caller.session),
            (ROLE_TURN_VARIABLE, &caller.turn),
            (ROLE_TASK_VARIABLE, &host::first_words(&job.task.replace('\0', " "))),
        ]
        .into_iter()
        .filter_map(|(name, value)| Some((name, value.as_ref()?))),
    );
    Ok(command)
}

fn client(launcher: &Launcher) -> Result<PathBuf> {
    let own = || launcher.caller.client.clone().filter(|path| path.is_file());
    crate::sys::process::locate("codex").or_else(own).context(
        "the `codex` client is not on PATH; install it with `npm install -g @openai/codex`",
    )
}

/// The same role definitions as under Claude Code, with what differs here.
fn instructions(job: &Job, read_only: bool) -> String {
    let prompt = job.role.prompt();
    let sandbox = if read_only {
        "Your sandbox is read-only."
    } else {
        "Your sandbox keeps .git read-only, so leave commits to the main agent."
    };
    let targets = job.role.routes_at(job.depth);
    let request = if targets.is_empty() {
        "Set `request` to null.".to_owned()
    } else {
        format!(
            "If one further task is needed from the {}, put it in `request`, with all that it \
             needs to know; otherwise set `request` to null.",
            targets.join(" or the ")
        )
    };
    format!(
        "{prompt}\n\n{sandbox} You cannot start other agents. Answer as JSON, with your report in \
         `report`. {request}"
    )
}

fn schema_file(launcher: &Launcher) -> Result<PathBuf> {
    let targets: BTreeSet<String> = launcher
        .config
        .all_roles()
        .into_iter()
        .flat_map(|role| role.routes)
        .chain([roles::RUNNER.to_owned()])
        .collect();
    let asked = json!({
        "role": { "type": "string", "enum": targets },
        "task": { "type": "string" },
    });
    let answer = json!({
        "report": { "type": "string" },
        "request": { "anyOf": [{ "type": "null" }, object_schema(&asked, &["role", "task"])] },
    });
    let schema = object_schema(&answer, &["report", "request"]).to_string();
    let path = launcher.folders.generated("launcher/schema.json");
    if files::read_text(&path)?.as_ref() != Some(&schema) {
        std::fs::create_dir_all(&launcher.folders.root)?;
        let _lock = crate::sys::lock::folder(&launcher.folders.root)?;
        files::put_file(&path, schema.as_bytes(), None)?;
    }
    Ok(path)
}
