//! Choosing a role's model.

use anyhow::{Context, Result, bail};

use super::commands::Invocation;
use super::dialog::Dialog;
use super::event::{AppEvent, AppEvents, Work};
use super::modes::switched;
use crate::agent::crew::Crew;
use crate::agent::provider::Model;
use crate::roles::MAIN;
use crate::setup;
use crate::sys::lock::Hold;
use crate::ui::text::shorten;

/// Leaves room for the prices in 80 columns.
const NAME_COLUMNS: usize = 52;

/// Whose model is being chosen.
pub struct Choosing {
    pub role: String,
    /// Whether the choice goes into the config.
    pub is_kept: bool,
    /// The role to ask about afterwards.
    pub next: Option<&'static str>,
}

pub fn model(asked: &Invocation) -> Result<AppEvents> {
    let role = asked.crew.role(MAIN)?.name;
    Ok(Choosing { role, is_kept: false, next: None }.begin(asked.words))
}

pub fn roles(asked: &Invocation) -> Result<AppEvents> {
    let crew = asked.crew;
    let of = |role: String| Choosing { role, is_kept: true, next: None };
    if !asked.words.is_empty() {
        let (role, wanted) = asked.words.split_once(' ').unwrap_or((asked.words, ""));
        return Ok(of(crew.role(role)?.name).begin(wanted));
    }
    let mut names = vec![MAIN.to_owned()];
    names.extend(crew.settings.config.all_roles().into_iter().map(|role| role.name));
    let rows = names
        .iter()
        .map(|name| crew.role(name).map(|role| vec![role.name, role.model, role.effort]));
    Ok(vec![AppEvent::Open(Dialog::list(
        "Choose a role to change its model",
        &["role", "model", "effort"],
        rows.collect::<Result<_>>()?,
        move |_, row| Ok(of(names[row].clone()).begin("")),
    ))])
}

impl Choosing {
    /// `wanted` is a model's name, a part of one, or nothing.
    pub fn begin(self, wanted: &str) -> AppEvents {
        let wanted = wanted.trim().to_owned();
        vec![AppEvent::Start(Work::short("listing the models", move |crew, cancel| {
            let models = crew.models(cancel).context(
                "cannot list the server's models; `fable-agent --model NAME` takes one unchecked",
            )?;
            self.among(crew, models, &wanted)
        }))]
    }

    fn among(self, crew: &Crew, models: &[Model], wanted: &str) -> Result<AppEvents> {
        if Model::named(models, wanted).is_some() {
            return self.set(crew, wanted);
        }
        match Model::matching(models, wanted)[..] {
            [] => bail!("the server lists no model like `{wanted}` that can call tools"),
            [only] if !wanted.is_empty() => self.set(crew, &only.id),
            ref several => self.offer(crew, several),
        }
    }

    fn offer(self, crew: &Crew, models: &[&Model]) -> Result<AppEvents> {
        let present = crew.role(&self.role)?.model;
        let title = format!("The model for {} (now {present})", self.role);
        let names: Vec<String> = models.iter().map(|model| model.id.clone()).collect();
        let chosen = names.iter().position(|name| *name == present);
        let mut rows: Vec<Vec<String>> = models.iter().map(|model| model.row()).collect();
        for row in &mut rows {
            row[0] = shorten(&row[0], NAME_COLUMNS);
        }
        let mut dialog =
            Dialog::new(&title, &Model::HEADINGS, rows, move |crew, row, typed| match row {
                Some(row) => self.set(crew, &names[row]),
                None => Ok(self.begin(&typed)),
            });
        dialog.menu.chosen = chosen.unwrap_or(0);
        Ok(vec![AppEvent::Open(dialog)])
    }

    fn set(self, crew: &Crew, model: &str) -> Result<AppEvents> {
        let role = &self.role;
        let mut news = format!("{role} now runs on {model}");
        if self.is_kept {
            setup::config::store(&crew.settings.folders, &format!("roles.{role}"), "model", model)?;
        } else {
            news += ", for this session; /roles keeps a choice";
        }
        crew.mode.hold().models.insert(role.clone(), model.to_owned());
        news += ".";
        let mut events =
            if role == MAIN { switched(crew, news) } else { vec![AppEvent::say(news)] };
        if let Some(next) = self.next {
            events.extend(Self { role: next.to_owned(), next: None, ..self }.begin(""));
        }
        Ok(events)
    }
}
