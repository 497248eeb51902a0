//! Choosing a role's model.

use anyhow::Result;

use super::app::App;
use super::dialog::Dialog;
use crate::agent::provider::Model;
use crate::roles::MAIN;
use crate::setup;
use crate::sys::lock::Hold;

pub fn model(app: &mut App, name: &str) -> Result<()> {
    if name.is_empty() {
        choose(app, vec![MAIN.to_owned()], false);
        return Ok(());
    }
    set(app, MAIN, name, false)
}

pub fn roles(app: &mut App, _: &str) -> Result<()> {
    let names = app.crew.settings.config.all_roles().into_iter().map(|role| role.name);
    let names: Vec<String> = [MAIN.to_owned()].into_iter().chain(names).collect();
    let rows = names
        .iter()
        .map(|name| app.crew.role(name).map(|role| vec![role.name, role.model, role.effort]));
    let rows = rows.collect::<Result<_>>()?;
    app.dialog = Some(Dialog::new(
        "Choose a role to change its model",
        &["role", "model", "effort"],
        rows,
        move |app, row, _| {
            choose(app, row.map(|row| names[row].clone()).into_iter().collect(), true);
            Ok(())
        },
    ));
    Ok(())
}

/// Asks for each of `roles` in turn, from the last.
pub fn choose(app: &mut App, mut roles: Vec<String>, is_kept: bool) {
    let Some(role) = roles.pop() else { return };
    let list = |crew: &crate::agent::crew::Crew, cancel: &_| {
        Ok(crew.models(cancel)?.iter().map(Model::row).collect::<Vec<_>>())
    };
    app.start("listing the models", list, move |app, mut rows| {
        let (present, names): (_, Vec<String>) =
            (app.crew.role(&role)?.model, rows.iter().map(|row| row[0].clone()).collect());
        let (title, chosen) = (
            format!("The model for {role} (now {present})"),
            names.iter().position(|name| *name == present),
        );
        let room = app.look.width.saturating_sub(28).max(10);
        rows.iter_mut().for_each(|row| row[0] = crate::ui::text::shorten(&row[0], room));
        // A name that the list lacks may still work, as an alias does.
        let mut dialog = Dialog::new(&title, &Model::HEADINGS, rows, move |app, row, typed| {
            let name = row.map_or(typed, |row| names[row].clone());
            if !name.is_empty() {
                set(app, &role, &name, is_kept)?;
            }
            choose(app, roles, is_kept);
            Ok(())
        });
        dialog.menu.chosen = chosen.unwrap_or(0);
        app.dialog = Some(dialog);
        Ok(())
    });
}

fn set(app: &mut App, role: &str, model: &str, is_kept: bool) -> Result<()> {
    if is_kept {
        setup::config::store(&app.crew.settings.folders, &format!("roles.{role}"), "model", model)?;
    }
    app.crew.mode.hold().models.insert(role.to_owned(), model.to_owned());
    app.say(format!(
        "{role} now runs on {model}{}",
        if is_kept { "." } else { ", for this session; /roles keeps a choice." }
    ));
    Ok(())
}
