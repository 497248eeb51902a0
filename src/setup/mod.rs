//! Install, uninstall and status, which all walk the one list in `pieces`.
//!
//! A run is planned whole in memory first, so a file that cannot be parsed or written stops it
//! before anything has changed.

mod codex_config;
mod codex_models;
pub mod config;
mod hooks;
mod import;
mod json;
pub mod kept;
mod legacy;
mod lodging;
mod pieces;
mod plan;
mod profiles;
mod purge;
mod record;
pub mod roles;
pub mod status;
mod statusline;
mod toml_text;

use std::fs;

use anyhow::{Context, Result};

pub use pieces::Options;
pub use plan::{Node, Plan};
pub use purge::purge;
use record::Record;

use crate::host::{Folders, Host};
use crate::sys::{files, lock};

/// Also true of the original Python set-up, whose switch works the same way.
pub fn is_installed(folders: &Folders) -> bool {
    Record::path(folders).exists()
        || (folders.own("active.md").is_symlink() && folders.own("fable.md").exists())
}

/// The clients that fable is installed for, or just `named` if it is.
pub fn installed_hosts(named: Option<Host>) -> Result<Vec<Folders>> {
    Ok(Folders::all(named)?.into_iter().filter(is_installed).collect())
}

pub fn install(folders: &Folders, asked: Options, dry_run: bool) -> Result<Plan> {
    let plan = |root_is_new: bool| -> Result<Plan> {
        let mut record = Record::load(folders)?.unwrap_or_else(|| Record::first(folders));
        // Upgrading a plugin install does not ask for the other route as well.
        let stays_a_plugin = asked.loaders && record.options.plugin && !record.options.loaders;
        let asked = Options { loaders: asked.loaders && !stays_a_plugin, ..asked };
        record.options = record.options.with(asked);
        // The binary may have left the home folder since an earlier `--portable`.
        record.options.portable &= asked.portable || hooks::Program::current(folders, true).is_ok();
        let program = hooks::Program::current(folders, record.options.portable)?;
        let mut plan = Plan::new(folders, record);
        if stays_a_plugin {
            plan.notes.push("It stays a plugin; to change that, uninstall first".to_owned());
        }
        if root_is_new {
            plan.record.folders.insert(String::new());
        }
        // A plugin install leaves alone what an earlier install put into settings.json.
        let options = Options {
            loaders: asked.loaders,
            statusline: asked.statusline || (asked.loaders && plan.record.options.statusline),
            ..plan.record.options
        };
        for piece in pieces::list(folders, options, &program)? {
            piece.install(&mut plan)?;
        }
        match folders.host {
            Host::Claude | Host::Agent => {}
            Host::Codex => {
                codex_models::pick_executor(&mut plan)?;
                plan.notes.extend(legacy::hand_made_launcher(folders));
            }
        }
        if plan.record.options.plugin && plan.record.options.loaders {
            plan.notes.push(
                "Both routes are now set up, which runs the hook twice; run `fable uninstall`, \
                 then install one"
                    .to_owned(),
            );
        }
        plan.put_record_first()?;
        Ok(plan)
    };
    let root_is_new = !folders.root.exists();
    let preview = plan(root_is_new).context("nothing was changed")?;
    if dry_run {
        return Ok(preview);
    }
    fs::create_dir_all(&folders.root)
        .with_context(|| format!("cannot create {}", folders.root.display()))?;
    let _lock = lock::folder(&folders.root)?;
    let plan = plan(root_is_new).context("nothing was changed")?;
    plan.check_writable()?;
    // Before there are any, since they can hold the keys in the user's settings.
    folders.generated("backups");
    lodging::refresh(folders)?;
    plan.apply()?;
    Ok(plan)
}

pub fn uninstall(folders: &Folders, dry_run: bool) -> Result<Plan> {
    let lock = folders.root.exists().then(|| lock::folder(&folders.root)).transpose()?;
    let stored = Record::load(folders)?;
    let was_recorded = stored.is_some();
    let mut plan = Plan::new(folders, stored.unwrap_or_default());
    // Without a record, hook entries and the import still prove themselves ours by their text.
    let options = if was_recorded {
        plan.record.options
    } else {
        Options { loaders: true, statusline: true, ..Options::default() }
    };
    for piece in
        pieces::list(folders, options, &hooks::Program::current(folders, false)?)?.iter().rev()
    {
        piece.uninstall(&mut plan).context("nothing was changed")?;
    }
    let owns_switch = was_recorded && !plan.record.inherited_switch;
    if owns_switch {
        plan.remove(&folders.switch())?;
    }
    plan.remove_record_last()?;
    if dry_run {
        return Ok(plan);
    }
    if owns_switch {
        // Before the record goes, so that a rerun after a crash still knows that these are ours.
        plan.check_writable()?;
        for name in ["state", "launcher"] {
            _ = fs::remove_dir_all(folders.own(name));
        }
    }
    plan.apply()?;
    files::remove(&Record::path(folders))?;
    lodging::remove(folders);
    // On Windows the lock is a file in the folder.
    drop(lock);
    _ = fs::remove_dir(folders.own("backups"));
    folders.stop_ignoring();
    let own = ["fable/agents", "fable"].map(String::from);
    for folder in own.iter().chain(plan.record.folders.iter().rev()) {
        _ = fs::remove_dir(folders.root.join(folder));
    }
    Ok(plan)
}
