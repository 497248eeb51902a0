use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};

use super::{HostChoice, load_config, print, say, tidy};
use crate::config::{Config, Gate, Preset};
use crate::store;
use crate::sys::clock;
use crate::ui::screen;
use crate::week::Week;

const KEYS: [(&str, &str); 11] = [
    ("limit", "code files a turn"),
    ("lines", "new lines of code a turn"),
    ("handover", "round trips, then a hand-over"),
    ("steps", "round trips to a note"),
    ("plans", "a note on a to-do list too"),
    ("scratch", "temp files"),
    ("generated", "a program's output"),
    ("delegates", "agents before you are asked"),
    ("cold_tokens", "a cold prompt is held above"),
    ("ceiling", "roles keep model and effort"),
    ("routes", "roles nest by fixed routes"),
];

#[derive(Args)]
#[command(after_help = "Examples:\n  fable preset\n  fable preset auto")]
pub struct Arguments {
    /// The preset to use; without it, show them all
    #[arg(ignore_case = true)]
    name: Option<Preset>,
    #[command(flatten)]
    host: HostChoice,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let Some(preset) = arguments.name else {
        print(&(table() + "\n"))?;
        for folders in arguments.host.every_client()? {
            let config = load_config(&folders)?;
            say(&format!("In force for {}: {}.", folders.host.title, named(&config)))?;
            overrides(&config, config.gate.preset)?;
        }
        return say(
            "`fable preset NAME` chooses one; auto picks the loosest that lets your week last.",
        );
    };
    for folders in arguments.host.store("gate", "preset", preset.name())? {
        say(&format!("The preset is {} for {}.", preset.name(), folders.host.title))?;
        let mut config = load_config(&folders)?;
        if config.quota.named == Preset::Auto {
            let mut week = Week::read(&folders, clock::now());
            week.count(Preset::Auto);
            week.steer();
            week.save(&folders)?;
            say(&week.choice_in_words())?;
            store::config::follow_week(&folders, &mut config, week.steering());
        }
        overrides(&config, preset)?;
    }
    Ok(())
}

fn named(config: &Config) -> String {
    let in_force = config.preset_in_force().name();
    if config.gate.preset == Preset::Auto {
        format!("auto, now {in_force}")
    } else {
        in_force.into()
    }
}

fn shown(value: &Value) -> String {
    if value.is_null() { "off".to_owned() } else { value.to_string().replace('"', "") }
}

fn table() -> String {
    let gates = Preset::NAMES.map(|(_, preset)| json!(preset.gate()));
    let headings = [&["", ""][..], &Preset::NAMES.map(|(name, _)| name)].concat();
    let rows = KEYS.map(|(key, meaning)| {
        let values = gates.iter().map(|gate| shown(&gate[key]));
        [format!("gate.{key}"), meaning.to_owned()].into_iter().chain(values).collect()
    });
    screen::table(&headings, rows)
}

/// Says what keeps the preset from applying as it stands.
fn overrides(config: &Config, preset: Preset) -> Result<()> {
    if let Some(used) = config.quota.exceeded {
        say(&format!(
            "strict applies for now, since {used:.0}% of the week is used (quota.strict_above)."
        ))?;
    }
    let actual = json!(config.gate);
    let limits =
        if preset == Preset::Auto { config.quota.choice.unwrap_or(preset) } else { preset };
    let pure = json!(Gate { preset, ..limits.gate() });
    let chosen = config.quota.exceeded.is_none().then_some("preset");
    for key in
        KEYS.map(|(key, _)| key).into_iter().chain(chosen).filter(|key| actual[key] != pure[key])
    {
        if let Some(file) = config.sources.get(&format!("gate.{key}")) {
            say(&format!(
                "{} overrides it with gate.{key} = {}.",
                tidy(file),
                shown(&actual[key])
            ))?;
        }
    }
    Ok(())
}
