//! Taking the terminal over, and giving it back whatever happens.

use std::io::{BufWriter, Stdout, stdout};

use anyhow::{Context, Result};
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::event::{
    DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture,
    KeyboardEnhancementFlags, PopKeyboardEnhancementFlags, PushKeyboardEnhancementFlags,
};
use ratatui::crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use ratatui::crossterm::{cursor, execute};
use ratatui::style::Color;

use super::app::App;
use super::layout;
use crate::sys::env;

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
        let (report, drawing) = (std::panic::take_hook(), std::thread::current().id());
        // Another thread's panic shows in the conversation instead.
        std::panic::set_hook(Box::new(move |panic| {
            if std::thread::current().id() == drawing {
                restore();
                report(panic);
            }
        }));
        terminal::enable_raw_mode().context("cannot use this terminal")?;
        execute!(stdout(), EnterAlternateScreen, terminal::Clear(terminal::ClearType::All))?;
        // The second tells Shift+Enter from Enter. Windows needs neither.
        _ = execute!(
            stdout(),
            EnableBracketedPaste,
            PushKeyboardEnhancementFlags(KeyboardEnhancementFlags::DISAMBIGUATE_ESCAPE_CODES)
        );
        Ok(opened)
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
            for cell in frame.buffer_mut().content.iter_mut().filter(|_| !self.has_colour) {
                cell.fg = Color::Reset;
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

fn restore() {
    _ = execute!(stdout(), DisableMouseCapture);
    _ = execute!(stdout(), PopKeyboardEnhancementFlags, DisableBracketedPaste);
    _ = execute!(stdout(), LeaveAlternateScreen, cursor::Show);
    _ = terminal::disable_raw_mode();
}
