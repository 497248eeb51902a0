//! Taking the terminal over, and giving it back whatever happens.

use std::io::{BufWriter, Stdout, stdout};
use std::sync::mpsc::Sender;

use anyhow::{Context, Result};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::event::{
    DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture,
    KeyboardEnhancementFlags, PopKeyboardEnhancementFlags, PushKeyboardEnhancementFlags,
};
use ratatui::crossterm::style::Print;
use ratatui::crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use ratatui::crossterm::{cursor, execute};
use ratatui::style::Color;

use super::app::App;
use super::event::AppEvent;
use super::{editor, layout};
use crate::sys::env;

/// What the terminal can do besides drawing.
pub enum Effect {
    Bell,
    Copy(String),
    /// The keys are read again once the sender is dropped.
    Edit(Sender<()>),
}

pub struct Terminal {
    screen: ratatui::Terminal<CrosstermBackend<BufWriter<Stdout>>>,
    has_colour: bool,
    has_mouse: bool,
}

impl Terminal {
    pub fn open() -> Result<Self> {
        let screen = ratatui::Terminal::new(CrosstermBackend::new(BufWriter::new(stdout())))?;
        let opened =
            Self { screen, has_colour: env::variable("NO_COLOR").is_none(), has_mouse: false };
        let report = std::panic::take_hook();
        let drawing = std::thread::current().id();
        // Another thread's panic shows in the conversation instead.
        std::panic::set_hook(Box::new(move |panic| {
            if std::thread::current().id() == drawing {
                restore();
                report(panic);
            }
        }));
        take_over()?;
        Ok(opened)
    }

    pub fn carry_out(&mut self, app: &mut App) -> Result<()> {
        for effect in std::mem::take(&mut app.effects) {
            match effect {
                Effect::Bell => execute!(stdout(), Print('\x07'))?,
                // The terminal's own way, which also works over SSH.
                Effect::Copy(text) => {
                    execute!(
                        stdout(),
                        Print(format!("\x1b]52;c;{}\x1b\\", STANDARD.encode(text)))
                    )?;
                }
                Effect::Edit(_keys_wait) => {
                    restore();
                    let edited = editor::edit(&app.input.text());
                    take_over()?;
                    self.has_mouse = false;
                    // Forgets the last frame, so that all of the next is drawn.
                    self.screen.swap_buffers();
                    app.act_on(edited.map(|text| vec![AppEvent::SetInput(text)]));
                }
            }
        }
        Ok(())
    }

    pub fn draw(&mut self, app: &mut App) -> Result<()> {
        if self.has_mouse == app.is_selecting {
            self.has_mouse = !app.is_selecting;
            if self.has_mouse {
                execute!(stdout(), EnableMouseCapture)
            } else {
                execute!(stdout(), DisableMouseCapture)
            }?;
        }
        self.screen.draw(|frame| {
            layout::draw(frame, app);
            if !self.has_colour {
                frame.buffer_mut().content.iter_mut().for_each(|cell| cell.fg = Color::Reset);
            }
        })?;
        Ok(())
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            restore();
        }
    }
}

fn take_over() -> Result<()> {
    terminal::enable_raw_mode().context("cannot use this terminal")?;
    execute!(stdout(), EnterAlternateScreen, terminal::Clear(terminal::ClearType::All))?;
    // The second tells Shift+Enter from Enter. Windows needs neither.
    _ = execute!(
        stdout(),
        EnableBracketedPaste,
        PushKeyboardEnhancementFlags(KeyboardEnhancementFlags::DISAMBIGUATE_ESCAPE_CODES)
    );
    Ok(())
}

fn restore() {
    _ = execute!(stdout(), DisableMouseCapture);
    _ = execute!(stdout(), PopKeyboardEnhancementFlags, DisableBracketedPaste);
    _ = execute!(stdout(), LeaveAlternateScreen, cursor::Show);
    _ = terminal::disable_raw_mode();
}
