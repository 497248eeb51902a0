//! What the model learns in the middle of a turn, besides its tools' results. It is appended before
//! the next request, since changing the system prompt would lose the cache.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Worker;
use crate::agent::message::{Image, Message};
use crate::agent::rule_files::RuleFiles;
use crate::sys::lock::Hold;

#[derive(Default)]
pub struct Waiting {
    notes: Vec<String>,
    images: Vec<Image>,
    /// The files and folders that calls have worked on.
    places: BTreeSet<String>,
}

impl Worker<'_> {
    /// A tool's own result can hold only text.
    pub fn show_image(&self, image: Image) {
        self.waiting.hold().images.push(image);
    }

    pub(super) fn hand_images_to(&self, delegate: &Worker) {
        delegate.waiting.hold().images.append(&mut self.waiting.hold().images);
    }

    pub fn pass_note(&self, note: String) {
        self.waiting.hold().notes.push(note);
    }

    pub fn works_at(&self, path: &str) {
        self.waiting.hold().places.insert(path.to_owned());
    }

    pub(super) fn add_waiting(&mut self) -> Result<()> {
        let Waiting { notes, images, places } = std::mem::take(&mut *self.waiting.hold());
        let crew = self.crew;
        let warn = |warning: String| crew.notice_once(&warning, &warning);
        let mut files = RuleFiles::new(&crew.settings, &warn);
        for place in &places {
            files.read_down_to(place);
        }
        for section in files.sections {
            if !self.has_been_told(&section) {
                self.add(Message::Note { content: crew.hide(section) })?;
            }
        }
        notes.into_iter().try_for_each(|content| self.add(Message::Note { content }))?;
        images.into_iter().try_for_each(|image| self.add(Message::Image(image)))
    }

    /// Going by the conversation itself keeps this right after a resume, a rewind or a compaction.
    fn has_been_told(&self, section: &str) -> bool {
        let heading = section.split_inclusive('\n').next().unwrap_or(section);
        let is_it = |message: &Message| matches!(message, Message::Note { content } if content.starts_with(heading));
        self.system.contains(heading) || self.history.messages.iter().any(|message| is_it(message))
    }
}
