use anyhow::Result;
use clap::Args;

use super::{HostChoice, current_folder, load_config, print, say};
use crate::config::{Policy, check_role_key, role_key};
use crate::host::claude::agents;
use crate::roles::{CORE, SPECIALISTS};
use crate::ui::screen;

#[derive(Args)]
#[command(after_help = "Examples:\n  fable policy\n  fable policy auto\n  fable policy never \
                        --role deep-reasoner")]
pub struct Arguments {
    /// The policy to set; without it, show the policies in effect
    #[arg(ignore_case = true)]
    name: Option<Policy>,
    /// A role's name, or `main`; without it, the default for every agent
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    role: Option<String>,
    #[command(flatten)]
    host: HostChoice,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let folders = arguments.host.folders()?;
    let role = role_key(arguments.role.as_deref().unwrap_or("default"));
    if let Some(policy) = arguments.name {
        check_role_key(&role).map_err(anyhow::Error::msg)?;
        arguments.host.store("policy", &role, policy.name())?;
    }
    let policies = load_config(&folders)?.policy;
    let described = |role: &str| {
        let tightened = if policies.of(role) > policies.of_user(role) {
            " (tightened by this project)"
        } else {
            ""
        };
        format!("{}{tightened}", policies.of(role).name())
    };
    if arguments.name.is_some() || arguments.role.is_some() {
        return say(&format!("{role}: {}", described(&role)));
    }
    let mut roles = vec!["default", "main"];
    let cwd = current_folder()?;
    let is_installed = |name| agents::find_role(&folders, &cwd.to_string_lossy(), name).is_some();
    let shipped = CORE.iter().chain(SPECIALISTS.iter().filter(|role| is_installed(role.name)));
    for role in shipped.map(|role| role.name).chain(policies.keys()) {
        if !roles.contains(&role) {
            roles.push(role);
        }
    }
    let rows = roles.into_iter().map(|role| vec![role.to_owned(), described(role)]);
    print(&screen::table(&["role", "policy"], rows))
}
