use anyhow::{Result, ensure};

use super::{HostChoice, not_installed, say};
use crate::host::{Folders, Host};
use crate::setup;
use crate::store::switch;

pub fn run(choice: &HostChoice, on: bool) -> Result<()> {
    let mut hosts = setup::installed_hosts(choice.host)?;
    if hosts.is_empty() && !on {
        // A switch that is on can always be turned off, whatever else is missing.
        hosts.extend(
            Folders::of(choice.host.unwrap_or(Host::Claude))
                .ok()
                .filter(|one| one.host.is_hooked && switch::is_on(one)),
        );
    }
    ensure!(!hosts.is_empty(), not_installed(choice.host));
    hosts.iter().try_for_each(|folders| switch::set(folders, on))?;
    let names: Vec<&str> = hosts.iter().map(|folders| folders.host.title).collect();
    say(&format!("fable is {} for {}.", if on { "on" } else { "off" }, names.join(" and ")))
}
