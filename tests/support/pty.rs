//! A program in a pseudo-terminal, and what a terminal would show of it.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, LocalModes, Winsize};

pub struct Pty {
    pub child: Child,
    master: File,
    slave: File,
    shown: Arc<(Mutex<Shown>, Condvar)>,
}

struct Shown {
    terminal: vt100::Parser,
    bytes: Vec<u8>,
}

fn cells(number: u16) -> std::num::NonZero<u16> {
    number.try_into().unwrap()
}

impl Pty {
    #[expect(unsafe_code)]
    pub fn open(mut command: Command) -> Self {
        let master = File::from(pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap());
        pty::grantpt(&master).and_then(|()| pty::unlockpt(&master)).unwrap();
        let name = pty::ptsname(&master, Vec::new()).unwrap();
        let slave = File::from(
            rustix::fs::open(name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())
                .unwrap(),
        );
        termios::tcsetwinsize(
            &slave,
            Winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 },
        )
        .unwrap();
        let copy = || slave.try_clone().unwrap();
        command.env("TERM", "xterm-256color").stdin(copy()).stdout(copy()).stderr(copy());
        // SAFETY: two system calls, which neither allocate nor lock.
        unsafe {
            command.pre_exec(|| {
                rustix::process::setsid()?;
                Ok(rustix::process::ioctl_tiocsctty(std::os::fd::BorrowedFd::borrow_raw(0))?)
            });
        }
        let shown = Arc::new((
            Mutex::new(Shown {
                terminal: vt100::Parser::new(cells(24), cells(80), 0),
                bytes: Vec::new(),
            }),
            Condvar::new(),
        ));
        let (mut reader, shared) = (master.try_clone().unwrap(), shown.clone());
        std::thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(length @ 1..) = reader.read(&mut buffer) {
                let mut shown = shared.0.lock().unwrap();
                shown.terminal.process(&buffer[..length]);
                shown.bytes.extend(&buffer[..length]);
                shared.1.notify_all();
            }
        });
        Self { child: command.spawn().unwrap(), master, slave, shown }
    }

    pub fn screen(&self) -> vt100::Screen {
        self.shown.0.lock().unwrap().terminal.screen().clone()
    }

    /// All that the program has written.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&self.shown.0.lock().unwrap().bytes).into_owned()
    }

    #[track_caller]
    fn until(&self, what: &str, holds: impl Fn(&vt100::Screen) -> bool) -> &Self {
        let waited = self.shown.1.wait_timeout_while(
            self.shown.0.lock().unwrap(),
            Duration::from_secs(30),
            |shown| !holds(shown.terminal.screen()),
        );
        let timed_out = waited.unwrap().1.timed_out();
        assert!(!timed_out, "expected {what} in\n{}", self.screen().contents());
        self
    }

    #[track_caller]
    pub fn shows(&self, text: &str) -> &Self {
        self.until(text, |screen| screen.contents().contains(text))
    }

    #[track_caller]
    pub fn drops(&self, text: &str) -> &Self {
        self.until(&format!("no {text}"), |screen| !screen.contents().contains(text))
    }

    pub fn send(&self, keys: &str) -> &Self {
        (&self.master).write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn resize(&self, rows: u16, columns: u16) {
        self.shown.0.lock().unwrap().terminal.screen_mut().set_size(cells(rows), cells(columns));
        termios::tcsetwinsize(
            &self.slave,
            Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 },
        )
        .unwrap();
    }

    #[track_caller]
    pub fn ends_restored(&mut self) {
        self.until("a restored terminal", |screen| {
            !(screen.alternate_screen() || screen.hide_cursor() || screen.bracketed_paste())
                && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
        });
        assert!(self.child.wait().unwrap().success());
        assert!(
            termios::tcgetattr(&self.master)
                .unwrap()
                .local_modes
                .contains(LocalModes::ECHO | LocalModes::ICANON)
        );
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
