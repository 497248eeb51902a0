//! The full-screen interface. It draws the loop's events and sends it commands, and no more.

mod app;
mod approval;
mod commands;
mod completion;
mod delegates;
mod dialog;
mod editor;
mod entry;
mod event;
mod footer;
mod highlight;
mod input;
mod keys;
mod layout;
mod lines;
mod listings;
mod markdown;
mod menu;
mod models;
mod modes;
mod permissions;
mod replay;
mod sessions;
mod terminal;
mod transcript;
mod welcome;

use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use anyhow::Result;

use app::{App, News};
use terminal::Terminal;

use crate::agent::crew::Crew;
use crate::agent::events::Sink;
use crate::sys::lock::Hold;
use crate::sys::process;
use crate::ui::console::say;

/// The pace of the spinner, and the shortest time between frames while text streams in.
const TICK: Duration = Duration::from_millis(250);
const FRAME: Duration = Duration::from_millis(30);

pub fn is_command(name: &str) -> bool {
    commands::COMMANDS.iter().any(|command| command.name == name)
}

pub fn run(prepare: impl FnOnce(Sink) -> Result<Crew>) -> Result<()> {
    let (sender, news) = mpsc::channel();
    let events = sender.clone();
    let signals = sender.clone();
    let keys = sender.clone();
    let crew = prepare(Box::new(move |agent, event| _ = events.send(News::Agent(agent, event))))?;
    process::on_signal(move || _ = signals.send(News::Quit))?;
    let mut app = App::new(crew, sender);
    let ended = Terminal::open().and_then(|mut terminal| {
        std::thread::spawn(move || read_terminal(&keys));
        converse(&mut app, &mut terminal, &news)
    });
    app.shut_down();
    let crew = &app.crew;
    let id = crew.session_id();
    if crew.session.hold().is_on_disk() {
        _ = say(&format!("{}; `fable-agent --resume {id}` goes on", crew.spend.hold().summary()));
    }
    ended
}

fn read_terminal(news: &Sender<News>) {
    while let Ok(event) = ratatui::crossterm::event::read() {
        if keys::opens_editor(&event) {
            // Reading on would take the editor's keys from it.
            let (wait, is_over) = mpsc::channel();
            _ = news.send(News::Editor(wait));
            _ = is_over.recv();
        } else {
            _ = news.send(News::Terminal(event));
        }
    }
    _ = news.send(News::Quit);
}

fn converse(app: &mut App, terminal: &mut Terminal, news: &Receiver<News>) -> Result<()> {
    while !app.is_done {
        terminal.carry_out(app)?;
        let began = Instant::now();
        terminal.draw(app)?;
        let drawn = Instant::now();
        let is_animated = app.task.is_some() && app.approvals.is_empty() && app.dialog.is_none();
        let mut next = if is_animated { news.recv_timeout(TICK).ok() } else { Some(news.recv()?) };
        // A long reply is slow to lay out, and is then drawn less often.
        let mut until = drawn + ((drawn - began) * 8).clamp(FRAME, TICK);
        while let Some(item) = next {
            if !matches!(item, News::Agent(..)) {
                until = drawn;
            }
            app.hear(item);
            let is_overdue = app.is_done || drawn.elapsed() > TICK + FRAME;
            next = if is_overdue {
                None
            } else {
                news.recv_timeout(until.saturating_duration_since(Instant::now())).ok()
            };
        }
    }
    Ok(())
}
