//! What each key does, which depends on what is in front.

use anyhow::Result;
use ratatui::crossterm::event::{
    Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseEventKind,
};

use super::app::App;
use super::approval::Choice;
use super::completion::Completion;
use super::dialog::Dialog;
use super::event::{AppEvent, AppEvents};
use crate::agent::events::Answer;
use crate::sys::lock::Hold;

pub const HELP: &[[&str; 2]] = &[
    ["Enter", "send; Alt+Enter, Ctrl+J or \\ before it starts a new line"],
    ["Ctrl+Q", "send after this turn; Enter would steer it"],
    ["↑ ↓", "earlier messages"],
    ["Esc", "interrupt"],
    ["Tab", "fill in a command or @file; else open the next delegate"],
    ["Ctrl+G", "write the message in $EDITOR"],
    ["Ctrl+X", "cancel the delegate that is open"],
    ["Ctrl+O, Ctrl+T", "unfold the output of tools; show reasoning"],
    ["PgUp, PgDn", "scroll, as the wheel does"],
    ["click, then drag", "select text"],
    ["Ctrl+C", "clear the input, or interrupt, or leave"],
];

const PAGE: isize = 8;

pub fn opens_editor(event: &Event) -> bool {
    let is_wanted =
        |key: KeyEvent| key.code == KeyCode::Char('g') && key.modifiers == KeyModifiers::CONTROL;
    event.as_key_press_event().is_some_and(is_wanted)
}

pub fn handle(app: &mut App, event: Event) -> Result<AppEvents> {
    match event {
        Event::Key(key) if key.kind != KeyEventKind::Release => {
            app.is_selecting = false;
            return press(app, key);
        }
        Event::Paste(text) => match &mut app.dialog {
            Some(dialog) => dialog.edit(|typed| *typed += text.trim()),
            None => typed(app, |app| app.input.insert(&text)),
        },
        Event::Mouse(mouse) => match mouse.kind {
            MouseEventKind::ScrollUp => scroll(app, -3),
            MouseEventKind::ScrollDown => scroll(app, 3),
            MouseEventKind::Down(_) => app.is_selecting = true,
            _ => {}
        },
        _ => {}
    }
    Ok(Vec::new())
}

fn scroll(app: &mut App, lines: isize) {
    match (&mut app.dialog, app.approvals.front_mut()) {
        (Some(dialog), _) => dialog.scroll(lines),
        (None, Some(approval)) => approval.scroll(lines),
        (None, None) => app.shown().scroll(lines),
    }
}

/// Changes the draft. Whoever is typing is not choosing an answer.
fn typed(app: &mut App, change: impl FnOnce(&mut App)) {
    change(app);
    app.approvals.iter_mut().for_each(|approval| approval.chosen = None);
    app.completion.update(&app.input.text(), app.input.word(), &app.crew);
}

fn press(app: &mut App, key: KeyEvent) -> Result<AppEvents> {
    let control = key.modifiers == KeyModifiers::CONTROL;
    let step = if key.code == KeyCode::Up { -1 } else { 1 };
    let is_completing = app.completion.chosen().is_some();
    match key.code {
        KeyCode::PageUp => scroll(app, -PAGE),
        KeyCode::PageDown => scroll(app, PAGE),
        _ if app.dialog.is_some() => return in_dialog(app, key),
        KeyCode::Char('c') if control && !app.input.is_empty() => {
            typed(app, |app| app.input.set(""));
        }
        KeyCode::Char('c' | 'd') if control && app.input.is_empty() && app.task.is_none() => {
            return Ok(vec![AppEvent::Leave]);
        }
        KeyCode::Esc if is_completing => app.completion = Completion::default(),
        KeyCode::Esc if app.delegates.opened.is_some() => app.delegates.opened = None,
        KeyCode::Esc | KeyCode::Char('c') if control || key.code == KeyCode::Esc => {
            if let Some(task) = &app.task {
                task.cancel.cancel();
            }
        }
        KeyCode::Char('o') if control => app.look.is_unfolded ^= true,
        KeyCode::Char('t') if control => app.look.shows_reasoning ^= true,
        KeyCode::Char('u') if control => typed(app, |app| app.input.delete_to_start()),
        KeyCode::Char('q') if control => {
            let text = take_draft(app).map(|text| app.delegates.addressed(text));
            app.queue.extend(text);
        }
        KeyCode::Char('x') if control => {
            if let Some(id) = app.delegates.opened
                && let Some(delegate) = app.crew.running.hold().get(&id)
            {
                delegate.cancel();
            }
        }
        KeyCode::Up | KeyCode::Down if is_completing => app.completion.menu.step(step),
        KeyCode::Up | KeyCode::Down => match app.approvals.front_mut() {
            Some(approval) if step > 0 || approval.chosen.is_some() => approval.step(step),
            _ => app.input.step(step < 0),
        },
        KeyCode::End if !app.shown().is_following() => app.shown().follow(),
        KeyCode::Tab if is_completing => complete(app),
        KeyCode::Tab => app.delegates.open_next(),
        KeyCode::Char('j') if control => typed(app, |app| app.input.insert("\n")),
        KeyCode::Enter if !key.modifiers.is_empty() => typed(app, |app| app.input.insert("\n")),
        KeyCode::Enter if app.input.word().ends_with('\\') => {
            typed(app, |app| app.input.replace(1, "\n"));
        }
        KeyCode::Enter => return enter(app),
        _ => typed(app, |app| app.input.press(key)),
    }
    Ok(Vec::new())
}

fn complete(app: &mut App) {
    let word = app.completion.chosen().cloned().unwrap_or_default() + " ";
    typed(app, |app| app.input.replace(app.input.word().chars().count(), &word));
}

fn enter(app: &mut App) -> Result<AppEvents> {
    let first = app.approvals.front();
    if let Some(choice) = first.and_then(|first| first.answer(&app.input.text(), app.input.began)) {
        if first.is_some_and(|first| first.chosen.is_none()) {
            app.input.set("");
        }
        return Ok(vec![match choice {
            Choice::Once => AppEvent::Answer(Answer::Once),
            Choice::Always(approval) => AppEvent::Answer(Answer::Always(approval)),
            Choice::No => AppEvent::Open(Dialog::text(
                "No. Why, or what should it do instead? (optional)",
                |why| AppEvent::Answer(Answer::No(why)),
            )),
        }]);
    }
    if let Some(first) = app.approvals.front_mut()
        && first.rejects(&app.input.text(), app.input.began)
    {
        typed(app, |app| app.input.set(""));
        return Ok(Vec::new());
    }
    if let Some(word) = app.completion.chosen().cloned() {
        let was_whole = app.input.word() == word;
        complete(app);
        if word.starts_with('@') && !was_whole {
            return Ok(Vec::new());
        }
    }
    take_draft(app).map_or(Ok(Vec::new()), |text| app.send(text))
}

fn take_draft(app: &mut App) -> Option<String> {
    let text = app.input.text().trim().to_owned();
    typed(app, |app| app.input.set(""));
    if text.is_empty() {
        return None;
    }
    app.input.remember(&text);
    Some(text)
}

fn in_dialog(app: &mut App, key: KeyEvent) -> Result<AppEvents> {
    let Some(mut dialog) = app.dialog.take() else { return Ok(Vec::new()) };
    let control = key.modifiers == KeyModifiers::CONTROL;
    match key.code {
        KeyCode::Enter => return dialog.accept(&app.crew),
        KeyCode::Esc => return Ok(Vec::new()),
        KeyCode::Char('c') if control => return Ok(Vec::new()),
        KeyCode::Char('u') if control => dialog.edit(String::clear),
        KeyCode::Up => dialog.menu.step(-1),
        KeyCode::Down | KeyCode::Tab => dialog.menu.step(1),
        KeyCode::Backspace => dialog.edit(|typed| _ = typed.pop()),
        KeyCode::Char(letter) if !control => dialog.edit(|typed| typed.push(letter)),
        _ => {}
    }
    app.dialog = Some(dialog);
    Ok(Vec::new())
}
