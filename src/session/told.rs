//! What a session has been told, so that nothing is said twice.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Told {
    /// Whether the model was last told that fable is on.
    pub briefed: Option<bool>,
    #[serde(rename = "told")]
    last_words: BTreeMap<String, String>,
    /// What the user is to be told at the main agent's next event.
    pub notices: Vec<String>,
}

/// Something that is spoken of only when it changes.
#[derive(Clone, Copy)]
pub enum Topic<'a> {
    Limits,
    Config,
    Quota,
    Auto,
    ColdCache,
    NoCheaperModel,
    MainModel,
    Aside,
    Undo,
    AnyDearDelegate,
    DearDelegate(&'a str),
}

impl Topic<'_> {
    fn key(self) -> String {
        match self {
            Self::Limits => "limits".to_owned(),
            Self::Config => "config".to_owned(),
            Self::Quota => "quota".to_owned(),
            Self::Auto => "auto".to_owned(),
            Self::ColdCache => "cold".to_owned(),
            Self::NoCheaperModel => "pointless".to_owned(),
            Self::MainModel => "model".to_owned(),
            Self::Aside => "aside".to_owned(),
            Self::Undo => "undo".to_owned(),
            Self::AnyDearDelegate => "dear-delegate".to_owned(),
            Self::DearDelegate(role) => format!("dear-delegate:{role}"),
        }
    }
}

impl Told {
    pub fn has_heard_of(&self, topic: Topic) -> bool {
        self.last_words.contains_key(&topic.key())
    }

    /// Keeps `word` as the last on a topic, and returns whether it differs. Empty is no word.
    pub fn record(&mut self, topic: Topic, word: &str) -> bool {
        let old = if word.is_empty() {
            self.last_words.remove(&topic.key())
        } else {
            self.last_words.insert(topic.key(), word.to_owned())
        };
        old.unwrap_or_default() != word
    }
}
