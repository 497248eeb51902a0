//! The commands that change how the agents work, until the user leaves.

use anyhow::{Result, bail, ensure};

use super::commands::Invocation;
use super::dialog::Dialog;
use super::event::{AppEvent, AppEvents};
use crate::agent::crew::Crew;
use crate::agent::spend::{dollars, parse_limit};
use crate::roles::MAIN;
use crate::sys::lock::Hold;

const EFFORTS: [&str; 7] = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];

/// With no word, the opposite of how it is.
fn on_or_off(words: &str, is_on: bool) -> Result<bool> {
    match words.to_lowercase().as_str() {
        "" => Ok(!is_on),
        "on" => Ok(true),
        "off" => Ok(false),
        _ => bail!("`{words}` is neither on nor off"),
    }
}

/// Says what has changed, and what that will cost if it loses the cache.
pub fn switched(crew: &Crew, news: impl Into<String>) -> AppEvents {
    let mut events = vec![AppEvent::say(news)];
    if let Some(warning) = crew.cache_warning() {
        events.push(AppEvent::say(warning + ". Switching back before then costs nothing."));
    }
    events
}

pub fn solo(asked: &Invocation) -> Result<AppEvents> {
    let is_solo = on_or_off(asked.words, asked.crew.mode.hold().solo)?;
    asked.crew.mode.hold().solo = is_solo;
    let news = if is_solo {
        "Solo: the main model has every tool."
    } else {
        "The main model conducts, and delegates write the code."
    };
    Ok(switched(asked.crew, news))
}

pub fn thinking(asked: &Invocation) -> Result<AppEvents> {
    let is_shown = on_or_off(asked.words, asked.shows_reasoning)?;
    let news = if is_shown { "Reasoning is shown." } else { "Reasoning is hidden." };
    Ok(vec![AppEvent::ShowReasoning(is_shown), AppEvent::say(news)])
}

pub fn effort(asked: &Invocation) -> Result<AppEvents> {
    let main = asked.crew.role(MAIN)?;
    let levels = match asked.crew.listed(&main.model) {
        Some(model) if !model.efforts.is_empty() => model.efforts.clone(),
        _ => EFFORTS.map(str::to_owned).into(),
    };
    if !asked.words.is_empty() {
        let level = asked.words.to_lowercase();
        ensure!(levels.contains(&level), "there is no effort `{level}`; use {}", levels.join(", "));
        return Ok(set_effort(asked.crew, &level));
    }
    let rows = levels.clone();
    let mut dialog = Dialog::choice("How hard the main model reasons", &rows, move |crew, row| {
        Ok(set_effort(crew, &levels[row]))
    });
    dialog.menu.chosen = rows.iter().position(|level| *level == main.effort).unwrap_or(0);
    Ok(vec![AppEvent::Open(dialog)])
}

fn set_effort(crew: &Crew, level: &str) -> AppEvents {
    crew.mode.hold().efforts.insert(MAIN.to_owned(), level.to_owned());
    switched(crew, format!("The main model's effort is now {level}."))
}

pub fn max_cost(asked: &Invocation) -> Result<AppEvents> {
    let crew = asked.crew;
    if !asked.words.is_empty() {
        crew.mode.hold().max_cost = parse_limit(asked.words)?.0;
    }
    let spent = dollars(crew.recent_spend.hold().total());
    let news = match crew.mode.hold().max_cost {
        Some(limit) => format!("The cost limit is {}", dollars(Some(limit))),
        None => "There is no cost limit".to_owned(),
    };
    Ok(vec![AppEvent::say(format!("{news}. Spent since fable-agent started: {spent}."))])
}
