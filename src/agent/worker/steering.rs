//! Messages that the user types while agents are at work. Each is read at the next round trip.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Worker;
use crate::agent::crew::Crew;
use crate::agent::events::{AgentId, Event, MAIN_AGENT};
use crate::agent::prompt;
use crate::agent::session::Record;
use crate::sys::lock::Hold;

#[derive(Default)]
pub struct Inboxes {
    letters: BTreeMap<AgentId, Vec<Letter>>,
    /// The delegate that the user has addressed, while the main agent sits the turn out.
    pub(super) stand_in: Option<AgentId>,
}

struct Letter {
    text: String,
    /// Whether it is a copy of one to the main agent.
    is_copy: bool,
}

impl Crew {
    /// Returns false if that delegate is no longer at work. Delegates hear what the main agent is
    /// told, since it reads nothing until they have finished.
    pub fn steer(&self, agent: AgentId, text: &str) -> bool {
        let running = self.running.hold();
        if agent != MAIN_AGENT && !running.contains_key(&agent) {
            return false;
        }
        let text = self.hide(text.to_owned());
        let mut inboxes = self.inboxes.hold();
        let agent = if agent == MAIN_AGENT { inboxes.stand_in.unwrap_or(agent) } else { agent };
        if agent == MAIN_AGENT {
            for delegate in running.keys() {
                inboxes
                    .letters
                    .entry(*delegate)
                    .or_default()
                    .push(Letter { text: text.clone(), is_copy: true });
            }
            self.users_words.hold().push(text.clone());
        }
        inboxes.letters.entry(agent).or_default().push(Letter { text, is_copy: false });
        true
    }

    /// What has been typed, and not yet read by the agent that it is for.
    pub fn unread(&self) -> Vec<String> {
        let inboxes = self.inboxes.hold();
        let letters = inboxes.letters.values().flatten().filter(|letter| !letter.is_copy);
        letters.map(|letter| letter.text.clone()).collect()
    }

    /// For when the turn has ended.
    pub fn take_unread(&self) -> Vec<String> {
        let unread = self.unread();
        self.inboxes.hold().letters.clear();
        unread
    }

    /// The main agent gets what came too late for a delegate.
    pub(super) fn close_inbox(&self, delegate: AgentId) {
        let mut inboxes = self.inboxes.hold();
        inboxes.stand_in.take_if(|stand_in| *stand_in == delegate);
        let late = inboxes.letters.remove(&delegate).unwrap_or_default();
        inboxes
            .letters
            .entry(MAIN_AGENT)
            .or_default()
            .extend(late.into_iter().filter(|letter| !letter.is_copy));
    }
}

impl Worker<'_> {
    /// Returns whether there was any.
    pub(super) fn read_inbox(&mut self) -> Result<bool> {
        let letters = self.crew.inboxes.hold().letters.remove(&self.id).unwrap_or_default();
        for Letter { text, is_copy } in &letters {
            let text = if *is_copy {
                format!(
                    "The user has just told the main agent this. Follow it if it bears on your task:\n{text}"
                )
            } else {
                self.receipt.hold().messages.push(text.clone());
                text.clone()
            };
            self.tell(Event::Prompt(text.clone()));
            self.attach_images(&text);
            self.note(Record::Steered { agent: self.id, text })?;
        }
        Ok(!letters.is_empty())
    }

    /// The words go even if an image cannot, since they may be a call to stop.
    fn attach_images(&self, text: &str) {
        for image in prompt::images(self.crew, &self.role.model, text, &self.cancel) {
            match image {
                Ok(image) => self.show_image(image),
                Err(error) => {
                    let why = self.crew.hide(format!("an image was not attached: {error:#}"));
                    self.pass_note(format!("[{why}]"));
                    self.crew.notice(why);
                }
            }
        }
    }
}
