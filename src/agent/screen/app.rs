//! What the screen holds, and the one piece of work that runs behind it.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::thread::JoinHandle;
use std::time::Instant;

use anyhow::{Result, anyhow};
use ratatui::crossterm::event;
use tokio_util::sync::CancellationToken;

use super::approval::Approval;
use super::completion::Completion;
use super::delegates::Delegates;
use super::dialog::Dialog;
use super::entry::{Entry, Look};
use super::input::Input;
use super::transcript::Transcript;
use super::{commands, keys, replay, welcome};
use crate::agent::crew::{Crew, Interrupted};
use crate::agent::events::{AgentId, Event, MAIN_AGENT};
use crate::agent::session::shelf;

type Sequel = Box<dyn FnOnce(&mut App) -> Result<()> + Send>;

pub enum News {
    Terminal(event::Event),
    Agent(AgentId, Event),
    /// The task has ended, and this is what comes of it.
    Finished(Sequel),
    Quit,
}

pub struct Task {
    pub label: &'static str,
    pub since: Instant,
    pub cancel: CancellationToken,
    thread: JoinHandle<()>,
}

pub struct App {
    pub crew: Arc<Crew>,
    pub main: Transcript,
    pub delegates: Delegates,
    pub input: Input,
    pub completion: Completion,
    pub approvals: VecDeque<Approval>,
    pub dialog: Option<Dialog>,
    pub look: Look,
    /// The size of the main agent's context, in tokens.
    pub context: u64,
    pub task: Option<Task>,
    /// What was sent while the task ran.
    pub queue: VecDeque<String>,
    /// Whether the mouse is left to the terminal.
    pub is_selecting: bool,
    pub is_done: bool,
    news: Sender<News>,
}

impl App {
    pub fn new(crew: Crew, news: Sender<News>) -> Self {
        let (folders, cwd) = (crew.settings.folders.clone(), crew.settings.cwd.clone());
        let session = crew.session_id();
        let mut app = Self {
            crew: crew.into(),
            main: Transcript::default(),
            delegates: Delegates::default(),
            input: Input::new(move || shelf::prompts(&folders, &cwd, &session)),
            completion: Completion::default(),
            approvals: VecDeque::new(),
            dialog: None,
            look: Look::default(),
            context: 0,
            task: None,
            queue: VecDeque::new(),
            is_selecting: false,
            is_done: false,
            news,
        };
        replay::show_session(&mut app);
        if app.crew.provider.needs_login() {
            welcome::begin(&mut app);
        } else {
            // For the size of the window, in the footer.
            let crew = app.crew.clone();
            std::thread::spawn(move || crew.models(&CancellationToken::new()).is_ok());
        }
        app
    }

    pub fn shown(&mut self) -> &mut Transcript {
        self.delegates.transcript().unwrap_or(&mut self.main)
    }

    pub fn say(&mut self, text: impl Into<String>) {
        self.main.push(Entry::Notice(text.into()));
    }

    pub fn hear(&mut self, news: News) {
        let outcome = match news {
            News::Terminal(event) => keys::handle(self, event),
            News::Agent(agent, event) => {
                self.apply(agent, event);
                Ok(())
            }
            News::Finished(sequel) => {
                self.task = None;
                self.main.settle();
                sequel(self).inspect_err(|_| self.give_back_queue())
            }
            News::Quit => {
                self.is_done = true;
                Ok(())
            }
        };
        self.report(outcome);
        // A question goes when its agent is stopped.
        while self.approvals.front().is_some_and(|first| first.question.answer.is_closed()) {
            self.next_approval();
        }
        while self.task.is_none()
            && self.dialog.is_none()
            && !self.is_done
            && let Some(text) = self.queue.pop_front()
        {
            let outcome = self.submit(text);
            self.report(outcome);
        }
    }

    fn report(&mut self, outcome: Result<()>) {
        match outcome {
            Err(error) if error.is::<Interrupted>() => {
                self.say("Interrupted. The session can go on.");
            }
            Err(error) => self.main.push(Entry::Failure(self.crew.hide(format!("{error:#}")))),
            Ok(()) => {}
        }
    }

    /// What was meant to follow a turn that has failed may no longer make sense.
    fn give_back_queue(&mut self) {
        if !self.queue.is_empty() {
            let waiting: Vec<String> = self.queue.drain(..).chain([self.input.text()]).collect();
            self.input.set(waiting.join("\n").trim_end());
        }
    }

    pub fn next_approval(&mut self) -> Option<Approval> {
        let answered = self.approvals.pop_front();
        self.approvals.front_mut().into_iter().for_each(Approval::show);
        answered
    }

    pub fn apply(&mut self, agent: AgentId, event: Event) {
        match event {
            Event::Ask(question) => self.approvals.push_back(Approval::new(question)),
            event if agent != MAIN_AGENT => self.delegates.apply(agent, event),
            event => {
                if let Event::Billed { tokens, .. } = event {
                    self.context = tokens;
                }
                self.main.apply(event);
            }
        }
    }

    pub fn submit(&mut self, text: String) -> Result<()> {
        self.delegates.opened = None;
        self.main.follow();
        let command = commands::find(&text)?;
        if self.task.is_some() && command.is_none_or(|(command, _)| command.needs_quiet) {
            self.queue.push_back(text);
        } else if let Some((command, words)) = command {
            (command.run)(self, words)?;
        } else if self.crew.provider.needs_login() {
            self.input.set(&text);
            welcome::begin(self);
        } else {
            self.start("working", move |crew, cancel| crew.turn(&text, cancel), |_, _| Ok(()));
        }
        Ok(())
    }

    /// Runs `work` behind the screen, and then `sequel` with its result.
    pub fn start<T: Send + 'static>(
        &mut self,
        label: &'static str,
        work: impl FnOnce(&Crew, &CancellationToken) -> Result<T> + Send + 'static,
        sequel: impl FnOnce(&mut App, T) -> Result<()> + Send + 'static,
    ) {
        let (crew, news, cancel) = (self.crew.clone(), self.news.clone(), CancellationToken::new());
        let token = cancel.clone();
        let thread =
            std::thread::Builder::new().stack_size(crate::sys::process::STACK).spawn(move || {
                let result = catch_unwind(AssertUnwindSafe(|| work(&crew, &token))).unwrap_or_else(
                    |panic| {
                        let words = panic
                            .downcast_ref::<String>()
                            .map(String::as_str)
                            .or(panic.downcast_ref::<&str>().copied());
                        Err(anyhow!("fable-agent has a bug: {}", words.unwrap_or("it panicked")))
                    },
                );
                _ = news.send(News::Finished(Box::new(move |app| sequel(app, result?))));
            });
        let started = thread
            .map(|thread| self.task = Some(Task { label, since: Instant::now(), cancel, thread }));
        self.report(started.map_err(Into::into));
    }

    pub fn shut_down(&mut self) {
        if let Some(task) = self.task.take() {
            task.cancel.cancel();
            _ = task.thread.join();
        }
        self.crew.finish();
    }
}
