//! Changes a role where its client keeps it: an agent file, or for Codex the config.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use super::{codex_models, config, kept};
use crate::config::{Config, check_role_key, role_key};
use crate::gate::model::Tier;
use crate::host::claude::{agents, settings};
use crate::host::{Folders, Host};
use crate::roles::{self, PLAIN_INSTRUCTIONS, Role, SANDBOXES, with_field};
use crate::store;
use crate::sys::{content, files, lock};

const ALIASES: [&str; 6] = ["haiku", "sonnet", "opus", "fable", "opusplan", "inherit"];

#[derive(clap::Args)]
#[group(required = true, multiple = true)]
pub struct Choice {
    /// Such as sonnet, or a full model id
    #[arg(long, value_parser = plain_name)]
    model: Option<String>,
    #[arg(long, value_parser = ["none", "minimal", "low", "medium", "high", "xhigh", "max"])]
    effort: Option<String>,
    /// Not for Claude Code [default for a new role: read-only]
    #[arg(long, value_parser = SANDBOXES)]
    sandbox: Option<String>,
    /// For Codex and fable-agent: the roles that it may ask for, with commas between
    #[arg(long, value_delimiter = ',', num_args = 0..=1)]
    routes: Option<Vec<String>>,
}

fn plain_name(name: &str) -> Result<String> {
    let is_plain = name.trim_start_matches('~').starts_with(char::is_alphanumeric)
        && !name.ends_with(':')
        && name.chars().all(|c| c.is_alphanumeric() || "-_.:/@[]~".contains(c));
    ensure!(is_plain, "expected a name of letters, digits and dashes");
    Ok(name.to_owned())
}

impl Choice {
    fn fields(&self) -> impl Iterator<Item = (&str, &String)> {
        [("model", &self.model), ("effort", &self.effort), ("sandbox", &self.sandbox)]
            .into_iter()
            .filter_map(|(key, value)| Some((key, value.as_ref()?)))
    }

    fn check_for_claude(&self) -> Result<()> {
        ensure!(
            self.sandbox.is_none() && self.routes.is_none(),
            "Claude Code's roles have no sandbox or routes; add --host codex"
        );
        ensure!(
            !matches!(self.effort.as_deref(), Some("none" | "minimal")),
            "Claude Code's lowest effort is low"
        );
        ensure!(
            !self.model.as_ref().is_some_and(|model| model.starts_with("gpt-")),
            "that is a model for Codex; add --host codex"
        );
        let typed = self.model.as_deref().unwrap_or_default().trim_end_matches("[1m]");
        let is_near = |alias: &&str| strsim::damerau_levenshtein(alias, &typed.to_lowercase()) <= 2;
        match ALIASES.into_iter().find(is_near) {
            Some(alias) if !alias.eq_ignore_ascii_case(typed) => {
                bail!("unknown model `{typed}`; did you mean `{alias}`?")
            }
            _ => Ok(()),
        }
    }

    /// Why the model may be mistyped. It is saved all the same, since no list of models is whole.
    pub fn doubt(&self, folders: &Folders) -> Option<String> {
        let model = self.model.as_deref()?;
        let is_known = match folders.host {
            Host::Claude => {
                let name = settings::with_family(model.to_owned(), "/").to_lowercase();
                ALIASES.contains(&name.trim_end_matches("[1m]"))
                    || (name.contains("claude") && Tier::of(&name).is_some())
            }
            Host::Codex => codex_models::catalogue(folders)?.iter().any(|one| one["slug"] == model),
            Host::Agent => return None,
        };
        (!is_known).then(|| {
            format!(
                "{} is not known to have a model `{model}`; check its spelling.",
                folders.host.title
            )
        })
    }
}

/// Returns the file that was changed.
pub fn set(folders: &Folders, name: &str, choice: &Choice) -> Result<PathBuf> {
    match folders.host {
        Host::Claude => set_in_agent_file(folders, name, choice),
        Host::Codex | Host::Agent => {
            let role = stored(folders).role(&role_key(name));
            ensure!(
                role.is_some(),
                "{} has no role `{name}`; `fable roles` lists them",
                folders.host.title
            );
            set_in_config(folders, name, choice, None)
        }
    }
}

fn stored(folders: &Folders) -> Config {
    store::config::load(folders, &folders.root)
}

fn set_in_config(
    folders: &Folders,
    name: &str,
    choice: &Choice,
    description: Option<&str>,
) -> Result<PathBuf> {
    let is_claudes = |model: &String| Tier::of(model).is_some_and(|tier| tier.alias() == model);
    ensure!(
        !choice.model.as_ref().is_some_and(is_claudes),
        "that is a model for Claude Code; add --host claude"
    );
    let known = stored(folders);
    choice.routes.iter().flatten().try_for_each(|to| known.known_role(to).map(drop))?;
    let values = (choice.fields().map(|(key, value)| (key, value.into())))
        .chain(choice.routes.iter().map(|routes| ("routes", routes.iter().collect())))
        .chain(description.map(|text| ("description", text.into())));
    let file = folders.own("config.toml");
    config::change(folders, &file, |text| {
        values.into_iter().try_fold(text.to_owned(), |text, (key, value)| {
            config::with(&text, &["roles", &role_key(name), key], value)
        })
    })?;
    Ok(file)
}

/// Where either install route puts the user's agent files.
pub(super) fn agent_folders(folders: &Folders) -> [PathBuf; 2] {
    [folders.root.join("agents"), folders.plugin().join("agents")]
}

fn own_agent(folders: &Folders, name: &str) -> Result<Role> {
    let bare = name.trim_start_matches("fable:");
    agent_folders(folders)
        .iter()
        .flat_map(|place| agents::in_folder(place))
        .find(|agent| roles::same_name(&agent.name, bare))
        .with_context(|| format!("there is no role `{name}`; `fable roles` lists them"))
}

fn set_in_agent_file(folders: &Folders, name: &str, choice: &Choice) -> Result<PathBuf> {
    choice.check_for_claude()?;
    let file = own_agent(folders, name)?.file;
    let _lock = lock::folder(&folders.root)?;
    let text = content::exact_text(&file, fs::read(&file)?)?;
    let text =
        choice.fields().try_fold(text, |text, (key, value)| with_field(&text, key, value))?;
    files::replace(&file, text.as_bytes())?;
    Ok(files::real_path(&file))
}

pub fn add(
    folders: &Folders,
    name: &str,
    choice: &Choice,
    description: Option<&str>,
) -> Result<PathBuf> {
    roles::check_name(name)?;
    ensure!(choice.model.is_some(), "give it a --model, or it would run on the main one");
    match folders.host {
        Host::Claude => choice.check_for_claude()?,
        Host::Codex | Host::Agent => {
            check_role_key(&role_key(name)).map_err(anyhow::Error::msg)?;
            ensure!(
                stored(folders).role(&role_key(name)).is_none(),
                "`{name}` exists; `fable roles set` changes it"
            );
            return set_in_config(folders, name, choice, description);
        }
    }
    let file = folders.root.join(format!("agents/{name}.md"));
    ensure!(
        own_agent(folders, name).is_err() && fs::symlink_metadata(&file).is_err(),
        "`{name}` exists; `fable roles set` changes it"
    );
    let description =
        description.map_or_else(|| format!("Use it when the user asks for {name}."), str::to_owned);
    let fields: Vec<String> =
        choice.fields().map(|(key, value)| format!("{key}: {value}")).collect();
    let text = format!(
        "---\nname: {name}\ndescription: {}\n{}\n---\n\n{PLAIN_INSTRUCTIONS}\n",
        serde_json::Value::from(description),
        fields.join("\n")
    );
    files::replace(&file, text.as_bytes())?;
    Ok(file)
}

/// Returns where the file that defined it is kept.
pub fn remove(folders: &Folders, name: &str) -> Result<PathBuf> {
    let key = role_key(name);
    let is_own = match folders.host {
        Host::Claude => {
            let agent = own_agent(folders, name)?;
            ensure!(
                roles::named(&agent.name).is_none(),
                "`{name}` is fable's own; `fable roles set` changes it"
            );
            let backup = kept::back_up(folders, &agent.file)?;
            return files::remove(&agent.file).map(|()| backup);
        }
        Host::Codex | Host::Agent => {
            stored(folders).roles.contains_key(&key)
                && store::config::defaults(folders).role(&key).is_none()
        }
    };
    ensure!(is_own, "you have no role `{name}` of your own; `fable roles` lists them");
    if let Some(user) = stored(folders)
        .all_roles()
        .into_iter()
        .find(|role| role.name != key && role.routes.contains(&key))
    {
        bail!(
            "`{}` has a route to it; change that first, with `fable roles set --routes`",
            user.name
        );
    }
    let file = folders.own("config.toml");
    let backup = kept::back_up(folders, &file)?;
    config::change(folders, &file, |text| config::without(text, &["roles", &key]))?;
    Ok(backup)
}
