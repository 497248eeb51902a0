//! What the screen holds, and the one piece of work that runs behind it.

use std::any::Any;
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
use super::commands::{self, Invocation};
use super::completion::Completion;
use super::delegates::Delegates;
use super::dialog::Dialog;
use super::entry::{Entry, Look};
use super::event::{AppEvent, AppEvents, Work};
use super::input::Input;
use super::terminal::Effect;
use super::transcript::Transcript;
use super::{keys, replay, welcome};
use crate::agent::crew::{Crew, Interrupted};
use crate::agent::events::{AgentId, Event, MAIN_AGENT};
use crate::agent::session::shelf;

/// The label of the one kind of task that can be steered.
const TURN: &str = "working";

pub enum News {
    Terminal(event::Event),
    /// The user wants the editor. No key is read until this sender is dropped.
    Editor(Sender<()>),
    Agent(AgentId, Event),
    /// The task has ended, and this is what comes of it.
    Finished(Result<AppEvents>),
    Quit,
}

pub struct Task {
    pub label: &'static str,
    pub since: Instant,
    /// When the main agent's failed request is made again.
    pub retry_at: Option<Instant>,
    pub cancel: CancellationToken,
    rings: bool,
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
    /// What is to be sent when the task has ended.
    pub queue: VecDeque<String>,
    /// Whether the mouse is left to the terminal.
    pub is_selecting: bool,
    pub is_done: bool,
    /// What the terminal is to do before the next frame.
    pub effects: Vec<Effect>,
    listed_sessions: Vec<String>,
    news: Sender<News>,
}

impl App {
    pub fn new(crew: Crew, news: Sender<News>) -> Self {
        let folders = crew.settings.folders.clone();
        let cwd = crew.settings.cwd.clone();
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
            effects: Vec::new(),
            listed_sessions: Vec::new(),
            news,
        };
        replay::show_session(&mut app);
        if app.crew.provider.needs_login() {
            app.dialog = Some(welcome::dialog());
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
            News::Editor(keys_wait) => {
                if self.dialog.is_none() {
                    self.effects.push(Effect::Edit(keys_wait));
                }
                Ok(Vec::new())
            }
            News::Agent(agent, event) => {
                self.apply(agent, event);
                Ok(Vec::new())
            }
            News::Finished(outcome) => {
                self.end_task(&outcome);
                outcome
            }
            News::Quit => Ok(vec![AppEvent::Leave]),
        };
        self.act_on(outcome);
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
            self.act_on(outcome);
        }
    }

    pub fn act_on(&mut self, outcome: Result<AppEvents>) {
        match outcome {
            Err(error) if error.is::<Interrupted>() => {
                self.say("Interrupted. The session can go on.");
            }
            Err(error) => self.main.push(Entry::Failure(self.crew.hide(format!("{error:#}")))),
            Ok(events) => events.into_iter().for_each(|event| self.handle(event)),
        }
    }

    fn handle(&mut self, event: AppEvent) {
        match event {
            AppEvent::Show(entry) => self.main.push(entry),
            AppEvent::Open(dialog) => self.dialog = Some(dialog),
            AppEvent::Start(work) => self.start(work),
            AppEvent::Answer(answer) => {
                if let Some(asked) = self.next_approval() {
                    _ = asked.question.answer.send(answer);
                }
            }
            AppEvent::SetInput(text) => self.input.set(&text),
            AppEvent::SessionChanged => replay::show_session(self),
            AppEvent::SessionsListed(ids) => self.listed_sessions = ids,
            AppEvent::ShowReasoning(is_shown) => self.look.shows_reasoning = is_shown,
            AppEvent::Copy(text) => self.effects.push(Effect::Copy(text)),
            AppEvent::Leave => self.is_done = true,
        }
    }

    fn end_task(&mut self, outcome: &Result<AppEvents>) {
        self.main.settle();
        // These came too late for the turn.
        for text in self.crew.take_unread().into_iter().rev() {
            self.queue.push_front(text);
        }
        if outcome.is_err() {
            self.give_back_queue();
        }
        // Whoever has just interrupted it is looking already.
        let rings = self.task.take().is_some_and(|task| task.rings && !task.cancel.is_cancelled());
        if rings && self.queue.is_empty() {
            self.effects.push(Effect::Bell);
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
        if let Some(next) = self.approvals.front_mut() {
            next.show();
        }
        answered
    }

    pub fn apply(&mut self, agent: AgentId, event: Event) {
        match event {
            Event::Ask(question) => {
                self.approvals.push_back(Approval::new(*question));
                self.effects.push(Effect::Bell);
            }
            event if agent != MAIN_AGENT => self.delegates.apply(agent, event),
            event => {
                if let Event::Billed { tokens, .. } = event {
                    self.context = tokens;
                }
                if let Event::Retrying(pause) = event
                    && let Some(task) = &mut self.task
                {
                    task.retry_at = Some(Instant::now() + pause);
                }
                self.main.apply(event);
            }
        }
    }

    pub fn is_in_turn(&self) -> bool {
        self.task.as_ref().is_some_and(|task| task.label == TURN && !task.cancel.is_cancelled())
    }

    /// Gives a message to the agent in view, at once if that is at work.
    pub fn send(&mut self, text: String) -> Result<AppEvents> {
        self.shown().follow();
        let is_command = !matches!(commands::find(&self.crew, &text), Ok(None));
        let has_own_turn = text.starts_with(['/', '!']) || self.crew.direct_call(&text).is_some();
        if is_command || has_own_turn {
            self.delegates.opened = None;
            return self.submit(text);
        }
        if self.is_in_turn() && self.crew.steer(self.delegates.opened.unwrap_or(MAIN_AGENT), &text)
        {
            return Ok(Vec::new());
        }
        self.submit(self.delegates.addressed(text))
    }

    fn submit(&mut self, text: String) -> Result<AppEvents> {
        self.main.follow();
        let command = commands::find(&self.crew, &text)?;
        if self.task.is_some() && command.is_none_or(|(command, _)| command.needs_quiet) {
            self.queue.push_back(text);
            return Ok(Vec::new());
        }
        if let Some((command, words)) = command {
            return (command.run)(&Invocation {
                crew: &self.crew,
                words,
                listed_sessions: &self.listed_sessions,
                shows_reasoning: self.look.shows_reasoning,
            });
        }
        if let Some(line) = text.strip_prefix('!').map(str::to_owned) {
            return Ok(vec![AppEvent::Start(Work::short("running", move |crew, cancel| {
                crew.run_own_command(&line, cancel)?;
                Ok(Vec::new())
            }))]);
        }
        if self.crew.provider.needs_login() {
            return Ok(vec![AppEvent::SetInput(text), AppEvent::Open(welcome::dialog())]);
        }
        Ok(vec![AppEvent::Start(Work::long(TURN, move |crew, cancel| {
            crew.turn(&text, "", cancel)?;
            Ok(Vec::new())
        }))])
    }

    fn start(&mut self, Work { label, rings, run }: Work) {
        let crew = self.crew.clone();
        let news = self.news.clone();
        let cancel = CancellationToken::new();
        let token = cancel.clone();
        let work = move || {
            let outcome = catch_unwind(AssertUnwindSafe(|| run(&crew, &token)));
            _ = news.send(News::Finished(outcome.unwrap_or_else(|panic| Err(bug(&*panic)))));
        };
        match std::thread::Builder::new().stack_size(crate::sys::process::STACK).spawn(work) {
            Ok(thread) => {
                let since = Instant::now();
                self.task = Some(Task { label, since, retry_at: None, cancel, rings, thread });
            }
            Err(error) => self.act_on(Err(error.into())),
        }
    }

    pub fn shut_down(&mut self) {
        if let Some(task) = self.task.take() {
            task.cancel.cancel();
            _ = task.thread.join();
        }
        self.crew.finish();
    }
}

fn bug(panic: &(dyn Any + Send)) -> anyhow::Error {
    let owned = panic.downcast_ref::<String>().map(String::as_str);
    let words = owned.or(panic.downcast_ref::<&str>().copied());
    anyhow!("fable-agent has a bug: {}", words.unwrap_or("it panicked"))
}
