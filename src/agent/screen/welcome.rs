//! A first run: logging in, and choosing the models.

use std::sync::Arc;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::app::App;
use super::dialog::Dialog;
use super::models;
use crate::agent::crew::Crew;
use crate::agent::provider::Login;
use crate::roles::{EXECUTOR, MAIN};

const ABOUT: &str = "An expensive model plans and checks, and cheaper ones write the code. All of them are billed to your OpenRouter account.\n\n";
const WAYS: [&str; 3] = [
    "Log in with the browser",
    "Log in with a code, from a browser on another machine",
    "Paste a key that I have",
];

pub fn begin(app: &mut App) {
    let mut dialog = Dialog::choice("Welcome to fable-agent", &WAYS, |app, way| {
        if way == 2 {
            let mut dialog = Dialog::text("Paste your OpenRouter key", |app, key| {
                log_in(app, |_, _| Ok(key));
                Ok(())
            });
            dialog.is_secret = true;
            app.dialog = Some(dialog);
            return Ok(());
        }
        let login = Arc::new(Login::begin(&app.crew.provider, way == 1)?);
        let page = format!("Open this page to log in:\n{}", login.address);
        let exchange = |login: &Login, crew: &Crew, cancel: &CancellationToken, code: String| {
            crew.wait(cancel, login.exchange(&crew.provider, &code))?
        };
        if way == 0 {
            app.main.push(super::entry::Entry::Report(page));
            log_in(app, move |crew, cancel| {
                exchange(&login, crew, cancel, login.await_browser(cancel)?)
            });
        } else {
            let dialog = Dialog::text("Paste the code that the page shows", move |app, code| {
                log_in(app, move |crew, cancel| exchange(&login, crew, cancel, code));
                Ok(())
            });
            app.dialog = Some(dialog.with_body(page));
        }
        Ok(())
    });
    dialog.menu.chosen = Login::is_remote().into();
    app.dialog = Some(dialog.with_body(ABOUT.to_owned()));
}

fn log_in(
    app: &mut App,
    get_key: impl FnOnce(&Crew, &CancellationToken) -> Result<String> + Send + 'static,
) {
    let work = |crew: &Crew, cancel: &CancellationToken| {
        let key = get_key(crew, cancel)?;
        crew.wait(cancel, crew.provider.adopt_key(&crew.settings.folders, &key))?
    };
    app.start("logging in", work, |app, ()| {
        app.say(
            "Logged in. Choose a model for each of the two main roles; Esc keeps the usual ones.",
        );
        models::choose(app, vec![EXECUTOR.to_owned(), MAIN.to_owned()], true);
        Ok(())
    });
}
