//! A client's own screen, in a tmux server of its own.

use std::process::Command;
use std::time::Duration;

use crate::api::client;
use crate::support::{Home, finish, start};

pub struct Terminal<'h> {
    home: &'h Home,
}

impl<'h> Terminal<'h> {
    pub fn open(home: &'h Home, words: &[&str]) -> Self {
        let terminal = Self { home };
        terminal.tmux(&[&["new-session", "-d", "-x", "200", "-y", "60"], words].concat());
        terminal
    }

    fn command(&self) -> Command {
        let mut command = self.home.command(client("FABLE_TEST_TMUX"));
        command.args(["-u", "-f", "/dev/null", "-S"]).arg(self.home.at("~/tmux"));
        command
    }

    fn tmux(&self, words: &[&str]) -> String {
        finish(start(self.command().args(words), "")).succeeds().stdout
    }

    pub fn screen(&self) -> String {
        self.tmux(&["capture-pane", "-p", "-J"])
    }

    /// Waits for the text, and then for the screen to settle: keys pressed sooner can be ignored.
    #[track_caller]
    pub fn shows(&self, text: &str) {
        let appeared = (0..600).any(|_| {
            std::thread::sleep(Duration::from_millis(100));
            self.screen().contains(text)
        });
        assert!(appeared, "expected {text:?} in\n{}", self.screen());
        std::thread::sleep(Duration::from_millis(700));
    }

    pub fn press(&self, key: &str) {
        self.tmux(&["send-keys", key]);
    }

    pub fn enter(&self, line: &str) {
        self.tmux(&["send-keys", "-l", line]);
        self.shows(line);
        self.press("Enter");
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        _ = self.command().arg("kill-server").output();
    }
}
