use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use serde_json::{Value, json};

use super::{HostChoice, load_config, print, print_json};
use crate::config::Config;
use crate::host::{Folders, Host};
use crate::store::switch;
use crate::ui::screen;
use crate::week::estimate::{self, Update};
use crate::week::refresh::Wait;
use crate::week::{Figure, Week, chart};

#[derive(Args)]
#[command(after_help = "Examples:\n  fable week\n  fable week --json")]
pub struct Arguments {
    #[command(flatten)]
    host: HostChoice,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// For the hook: only bring the stored figures up to date
    #[arg(long, hide = true)]
    background: Option<Work>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Work {
    Estimate,
    Refresh,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let folders = arguments.host.folders()?;
    ensure!(
        folders.host.is_hooked,
        "fable-agent has no weekly limit; `fable report` has its costs"
    );
    let config = load_config(&folders)?;
    let asking = match arguments.background {
        None => Some(Wait::FOR_A_PERSON),
        Some(Work::Refresh) => Some(Wait::IN_BACKGROUND),
        Some(Work::Estimate) => None,
    };
    let mut update = estimate::update(&folders, &config, asking)?;
    if arguments.background.is_some() {
        return Ok(());
    }
    update.week.bring_up_to(&config, switch::is_active(&folders));
    if arguments.json {
        return print_json(&as_json(&update.week, &config));
    }
    print(&as_text(&update, &folders, &config))
}

fn as_json(week: &Week, config: &Config) -> Value {
    let described = |figure: Figure| {
        json!({
            "used": (figure.used * 10.0).round() / 10.0,
            "resets_at": figure.reading.week.resets_at,
            "runs_out_at": week.runs_out_at(&figure),
            "read_at": figure.reading.time,
            "estimated": figure.is_estimated(),
        })
    };
    json!({
        "fable": week.fable.map(described),
        "all_models": week.all_models.map(described),
        "preset": config.preset_in_force(),
        "lasts_under": week.steered().and_then(|figure| week.pace(&figure)?.lasts_under()),
    })
}

fn as_text(update: &Update, folders: &Folders, config: &Config) -> String {
    let week = &update.week;
    let mut text = String::new();
    if let Some(figure) = week.fable.or(week.all_models) {
        text += &screen::table(&[], week.figures());
        text += "\n";
        text += &chart::draw(&figure, &update.spent, week.now)
            .map(|one| one + "\n")
            .unwrap_or_default();
    }
    let mut lines = week.forecast(config.gate.preset);
    if week.steered().is_none() {
        lines.push(match folders.host {
            Host::Claude => "There is no figure for the Fable limit. On a subscription, type /usage \
                             in Claude Code to get one; an API key has no weekly limit.",
            Host::Codex | Host::Agent => "There is no figure for this week. On a subscription, Codex \
                                          records one with each reply; an API key has no weekly limit.",
        }.to_owned());
    }
    if let Some(why) = &update.trouble {
        lines.push(format!("Claude Code has no fresher figure to give: {why}."));
    }
    for line in lines {
        text += &(screen::wrap(&line) + "\n");
    }
    text
}
