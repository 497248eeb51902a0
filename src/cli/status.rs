use anyhow::Result;

use super::{current_folder, exit_code, print, print_json};
use crate::host::{Folders, Host};
use crate::setup;
use crate::setup::status::Status;
use crate::ui::screen::{BAD, GOOD, HEADING, WARY, paint};
use crate::ui::text::printable;

pub(super) use super::Listing as Arguments;

pub(super) fn run(arguments: &Arguments) -> Result<u8> {
    let mut hosts = setup::installed_hosts(arguments.host.host)?;
    let is_installed = !hosts.is_empty();
    if !is_installed {
        anyhow::ensure!(
            arguments.host.host.is_none_or(|host| host.is_hooked),
            super::not_installed(arguments.host.host)
        );
        hosts.push(Folders::of(arguments.host.host.unwrap_or(Host::Claude))?);
    }
    let cwd = current_folder()?;
    let all = hosts
        .iter()
        .map(|folders| setup::status::examine(folders, &cwd))
        .collect::<Result<Vec<_>>>()?;
    let healthy = all.iter().all(|status| status.healthy);
    if arguments.json {
        print_json(&serde_json::json!({
            "on": all.iter().any(|status| status.on),
            "healthy": healthy,
            "installed": is_installed,
            "hosts": all,
        }))?;
    } else if !is_installed && all[0].checks.iter().all(|check| !check.ok) {
        let flag = hosts[0].host.flag;
        print(&format!("fable is off, and not installed; run `fable install{flag} --on`.\n"))?;
    } else {
        print(
            &hosts
                .iter()
                .zip(&all)
                .map(|(folders, status)| describe(folders.host, status))
                .collect::<Vec<_>>()
                .join("\n"),
        )?;
    }
    Ok(exit_code(healthy))
}

fn describe(host: Host, status: &Status) -> String {
    let mut text = format!(
        "fable is {} for {}, with the {} preset\n",
        paint(HEADING, if status.on { "on" } else { "off" }),
        host.title,
        status.preset.name()
    );
    for checks in status.checks.chunk_by(|one, next| one.layer == next.layer) {
        let layer = checks[0].layer;
        text += &format!("{}\n", paint(HEADING, &format!("{} {layer:?}", layer as u8 + 1)));
        for check in checks {
            text += &format!(
                "  {} {}\n",
                if check.ok { paint(GOOD, "[OK]") } else { paint(BAD, "[--]") },
                printable(&check.detail)
            );
            text.extend(check.fix.iter().map(|fix| format!("       fix: {}\n", printable(fix))));
        }
    }
    text.extend(
        status.notes.iter().map(|note| format!("{} {}\n", paint(WARY, "note:"), printable(note))),
    );
    text
}
