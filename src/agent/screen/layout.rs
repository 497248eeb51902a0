//! Where each part goes.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout};
use ratatui::text::{Line, Text};

use super::app::App;
use super::footer;

const MENU_LINES: usize = 8;
const FOOTER_LINES: usize = 2;

pub fn draw(frame: &mut Frame, app: &mut App) {
    let width = usize::from(frame.area().width);
    let height = usize::from(frame.area().height);
    app.look.width = width;
    let input_lines = if app.dialog.is_some() { 0 } else { app.input.height(width) };
    let room = height.saturating_sub(input_lines + FOOTER_LINES);
    let panel = if let Some(dialog) = &mut app.dialog {
        dialog.lines(width, room)
    } else {
        let mut panel = [
            app.delegates.lines(width),
            footer::status(app, width),
            app.completion.menu.lines(width, MENU_LINES),
        ]
        .concat();
        if let Some(approval) = app.approvals.front_mut() {
            panel.truncate(room / 4);
            panel.extend(approval.lines(width, room - panel.len()));
        }
        panel
    };
    let fixed = |lines: usize| Constraint::Length(u16::try_from(lines).unwrap_or(u16::MAX));
    let parts = [
        Constraint::Fill(1),
        fixed(panel.len().min(room)),
        fixed(input_lines),
        fixed(FOOTER_LINES),
    ];
    let [conversation, above, input, below] = Layout::vertical(parts).areas(frame.area());
    let look = app.look;
    frame.render_widget(
        Text::from(app.shown().view(look, conversation.height.into())),
        conversation,
    );
    if app.dialog.is_some() {
        let typed = u16::try_from(panel.last().map_or(0, Line::width)).unwrap_or(0);
        frame.set_cursor_position((typed, above.bottom().saturating_sub(1)));
    } else {
        let placeholder = match app.approvals.front() {
            Some(approval) => approval.hint(),
            None if app.delegates.opened.is_some() => "What you send goes to this delegate",
            None if app.is_in_turn() => "Enter steers this turn; Ctrl+Q sends after it",
            None if app.task.is_some() => "What you send now waits for this to end",
            None => "Ask for something; / for commands, @ for files and roles, ! for the shell",
        };
        app.input.draw(frame, input, placeholder);
    }
    frame.render_widget(Text::from(panel), above);
    frame.render_widget(Text::from(footer::figures(app, width)), below);
}
