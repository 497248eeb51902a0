use anyhow::{Result, ensure};
use clap::Args;

use super::{HostChoice, confirmed, not_installed, print, say, tidy};
use crate::setup::{self, kept};
use crate::ui::screen;

#[derive(Args)]
pub struct Arguments {
    /// Adopt them all without asking
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    host: HostChoice,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let hosts = setup::installed_hosts(arguments.host.host)?;
    ensure!(!hosts.is_empty(), not_installed(arguments.host.host));
    for folders in &hosts {
        let differing = kept::differing(folders);
        if differing.is_empty() {
            say(&format!("{}'s instructions and roles are as shipped.", folders.host.title))?;
        }
        for one in &differing {
            let name = tidy(&one.file);
            print(&screen::diff(
                &name,
                Some(one.present.as_bytes()),
                Some(one.shipped.as_bytes()),
            ))?;
            if arguments.yes || confirmed("Adopt the shipped one?", true)? {
                say(&format!(
                    "Adopted {name}. Yours is kept as {}.",
                    tidy(&kept::adopt(folders, one)?)
                ))?;
            }
        }
    }
    Ok(())
}
