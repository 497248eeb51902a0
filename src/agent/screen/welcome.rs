//! A first run: logging in, and choosing the models.

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::dialog::Dialog;
use super::entry::Entry;
use super::event::{AppEvent, AppEvents, Work};
use super::models::Choosing;
use crate::agent::crew::Crew;
use crate::agent::provider::Login;
use crate::roles::{EXECUTOR, MAIN};

const ABOUT: &str = "An expensive model plans and checks, and cheaper ones write the code. All of them are billed to your OpenRouter account.\n\n";
const WAYS: [&str; 3] = [
    "Log in with the browser",
    "Log in with a code, from a browser on another machine",
    "Paste a key that I have",
];

pub fn dialog() -> Dialog {
    let mut dialog = Dialog::choice("Welcome to fable-agent", &WAYS, |crew, way| match way {
        0 => by_browser(crew),
        1 => by_code(crew),
        _ => Ok(by_key()),
    });
    dialog.menu.chosen = Login::is_remote().into();
    dialog.with_body(ABOUT.to_owned())
}

fn page(login: &Login) -> String {
    format!("Open this page to log in:\n{}", login.address)
}

fn by_browser(crew: &Crew) -> Result<AppEvents> {
    let login = Login::begin(&crew.provider, false)?;
    let page = AppEvent::Show(Entry::Report(page(&login)));
    let work = log_in(move |crew, cancel| {
        let code = login.await_browser(cancel)?;
        crew.wait(cancel, login.exchange(&crew.provider, &code))?
    });
    Ok(vec![page, work])
}

fn by_code(crew: &Crew) -> Result<AppEvents> {
    let login = Login::begin(&crew.provider, true)?;
    let page = page(&login);
    let dialog = Dialog::text("Paste the code that the page shows", move |code| {
        log_in(move |crew, cancel| crew.wait(cancel, login.exchange(&crew.provider, &code))?)
    });
    Ok(vec![AppEvent::Open(dialog.with_body(page))])
}

fn by_key() -> AppEvents {
    let mut dialog = Dialog::text("Paste your OpenRouter key", |key| log_in(|_, _| Ok(key)));
    dialog.is_secret = true;
    vec![AppEvent::Open(dialog)]
}

fn log_in(
    get_key: impl FnOnce(&Crew, &CancellationToken) -> Result<String> + Send + 'static,
) -> AppEvent {
    AppEvent::Start(Work::short("logging in", |crew, cancel| {
        let key = get_key(crew, cancel)?;
        crew.wait(cancel, crew.provider.adopt_key(&crew.settings.folders, &key))??;
        let mut events = vec![AppEvent::say(
            "Logged in. Choose a model for each of the two main roles; Esc keeps the usual ones.",
        )];
        let choosing = Choosing { role: MAIN.to_owned(), is_kept: true, next: Some(EXECUTOR) };
        events.extend(choosing.begin(""));
        Ok(events)
    }))
}
