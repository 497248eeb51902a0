//! `/approval`: the policy, and what the user has approved beyond it.

use anyhow::{Result, anyhow};
use clap::ValueEnum;

use super::commands::Invocation;
use super::dialog::Dialog;
use super::event::{AppEvent, AppEvents};
use crate::agent::approved::{Approval, Prefix};
use crate::agent::crew::Crew;
use crate::config::Policy;
use crate::sys::lock::Hold;

const POLICIES: [&str; 6] = [
    "on_request\tasks before edits, and commands that are not read-only",
    "auto_edit\tedits freely; asks before such commands, the network and MCP",
    "auto\tasks only for secret files, and what is outside the project",
    "on_fail\tthe same as auto",
    "never\trefuses all but reading",
    "yolo\tnever asks, and runs even dangerous commands",
];

pub fn approval(asked: &Invocation) -> Result<AppEvents> {
    let crew = asked.crew;
    match asked.words.split_once(' ').unwrap_or((asked.words, "")) {
        ("", _) => Ok(vec![AppEvent::Open(dialog(crew)?)]),
        ("allow", prefix) => {
            let approval = Approval::ProjectPrefix(Prefix::parse(prefix)?);
            crew.approve(approval.clone())?;
            Ok(vec![AppEvent::say(format!("Approved: {approval}."))])
        }
        _ => set_policy(crew, asked.words),
    }
}

fn dialog(crew: &Crew) -> Result<Dialog> {
    let approvals = crew.approvals()?;
    let mut rows: Vec<String> = POLICIES.map(str::to_owned).into();
    rows.extend(
        approvals
            .iter()
            .map(|approval| format!("remove\t{}", approval.to_string().replace('\t', " "))),
    );
    let name_of = |row: usize| POLICIES[row].split('\t').next().unwrap_or_default();
    let mut dialog = Dialog::choice("What needs your yes", &rows, move |crew, row| {
        let Some(at) = row.checked_sub(POLICIES.len()) else {
            return set_policy(crew, name_of(row));
        };
        crew.withdraw(&approvals[at])?;
        Ok(vec![AppEvent::say(format!("No longer approved: {}.", approvals[at]))])
    });
    dialog.menu.chosen =
        (0..POLICIES.len()).find(|row| name_of(*row) == crew.policy_name()).unwrap_or(0);
    Ok(dialog)
}

fn set_policy(crew: &Crew, name: &str) -> Result<AppEvents> {
    let policy = Policy::from_str(name, true)
        .map_err(|_| anyhow!("there is no policy `{name}`; /approval lists them"))?;
    crew.mode.hold().approval = Some(policy);
    crew.approved.hold().clear();
    Ok(vec![AppEvent::say(format!("The policy is now {}.", crew.policy_name()))])
}
