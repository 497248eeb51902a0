//! A child's one request for another role: checked, stored, and later consumed exactly once.
//!
//! A request's id is the fingerprint of its whole record, so whoever alters the record would also
//! have to alter the id that the root already holds.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Job, LONGEST_TASK, Launcher};
use crate::host::Folders;
use crate::sys::clock::{now, unique_name};
use crate::sys::content::fingerprint;
use crate::sys::files;
use crate::ui::text::shorten;

const VERSION: u32 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a role and a task")]
struct Asked {
    role: String,
    task: String,
}

#[derive(Serialize, Deserialize)]
struct Record {
    version: u32,
    nonce: String,
    from: String,
    role: String,
    depth: u8,
    task: String,
    task_hash: String,
    cwd: PathBuf,
    read_only: bool,
    root_thread: Option<String>,
    expires: u64,
}

fn path(folders: &Folders, id: &str, state: &str) -> PathBuf {
    folders.own("launcher/requests").join(format!("{id}.{state}"))
}

/// The child's report, followed by what became of its request. The report is delivered regardless.
pub fn deliver(launcher: &Launcher, job: &Job, message: &str) -> String {
    // The client does not check a reply against the schema.
    let reply: Value =
        serde_json::from_str(message.trim().trim_start_matches("```json").trim_matches('`'))
            .unwrap_or_default();
    let report = shorten(reply["report"].as_str().unwrap_or(message), super::LONGEST_MESSAGE);
    if reply["request"].is_null() {
        return report;
    }
    let from = &job.role.name;
    match store(launcher, job, &reply["request"])
        .inspect_err(|error| launcher.note_refusal(Some(from), error))
    {
        Err(error) => format!("{report}\n\nThe {from}'s request was refused: {error:#}."),
        Ok((id, record)) => {
            let how = if launcher.caller.session.is_some() {
                format!("call continue_request with id {id}")
            } else {
                format!("run `fable role --continue {id}`")
            };
            let ttl = launcher.config.launcher.request_ttl;
            format!(
                "{report}\n\nThe {from} requests the {}: {}\nTo grant that, {how} (once, within \
                 {ttl} seconds).",
                record.role,
                shorten(&record.task, 2000)
            )
        }
    }
}

fn store(launcher: &Launcher, job: &Job, request: &Value) -> Result<(String, Record)> {
    let Asked { role, task } = Asked::deserialize(request).context("it is malformed")?;
    let role = launcher.config.known_role(&role).context("it is malformed")?.name;
    ensure!(
        !task.trim().is_empty() && task.len() <= LONGEST_TASK,
        "it is malformed: the task is empty or too long"
    );
    ensure!(job.depth == 1, "roles nest only once, and this would be depth {}", job.depth + 1);
    ensure!(
        job.role.routes_at(job.depth).contains(&role),
        "there is no route from the {} to the {}",
        job.role.name,
        role
    );
    let record = Record {
        version: VERSION,
        nonce: unique_name(),
        from: job.role.name.clone(),
        role,
        depth: job.depth + 1,
        task_hash: fingerprint(task.as_bytes()),
        task,
        cwd: job.cwd.clone(),
        read_only: job.read_only,
        root_thread: launcher.caller.thread.clone(),
        expires: now() + launcher.config.launcher.request_ttl,
    };
    let bytes = serde_json::to_vec(&record)?;
    let id = fingerprint(&bytes);
    files::put_file(&path(&launcher.folders, &id, "json"), &bytes, Some(files::PRIVATE))?;
    Ok((id, record))
}

pub fn consume(launcher: &Launcher, id: &str) -> Result<Job> {
    let Launcher { folders, caller, config, .. } = launcher;
    let id = id.trim();
    ensure!(
        id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit()),
        "its id is malformed"
    );
    let pending = path(folders, id, "json");
    let used = path(folders, id, "used");
    let gone = || {
        anyhow!(if used.exists() {
            "it was already used"
        } else {
            "there is no request with that id"
        })
    };
    let bytes = files::read(&pending)?.ok_or_else(gone)?;
    ensure!(fingerprint(&bytes) == id, "it was altered after it was made: its hash does not match");
    let record: Record = serde_json::from_slice(&bytes).context("it is malformed")?;
    let is_sound = record.version <= VERSION
        && record.task_hash == fingerprint(record.task.as_bytes())
        && config
            .known_role(&record.from)?
            .routes_at(record.depth.wrapping_sub(1))
            .contains(&record.role);
    ensure!(is_sound, "it is malformed");
    ensure!(now() < record.expires, "it has expired");
    caller.ensure_owns(record.root_thread.as_deref())?;
    caller.ensure_may_work_in(&record.cwd)?;
    // Of any number of racing callers, the system lets exactly one rename the file.
    fs::rename(&pending, &used)
        .map_err(|error| if files::is_missing(&error) { gone() } else { error.into() })?;
    Ok(Job {
        role: config.known_role(&record.role)?,
        depth: record.depth,
        task: record.task,
        cwd: record.cwd,
        read_only: record.read_only || caller.is_read_only(),
        resumes: None,
    })
}
