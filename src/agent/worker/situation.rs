//! What an agent is told besides its task: the approval policy, and a delegate the user's own words.

use anyhow::Result;

use super::Worker;
use crate::agent::crew::Mode;
use crate::agent::events::MAIN_AGENT;
use crate::agent::session::Record;
use crate::agent::tools::ends_of;
use crate::config::Policy;
use crate::sys::lock::Hold;

const LONGEST_USERS_WORDS: usize = 8000;

/// As fable-agent's manual calls it.
pub fn name_of(policy: Policy) -> &'static str {
    if policy == Policy::Host { "yolo" } else { policy.name() }
}

impl Worker<'_> {
    pub fn reads_secrets_freely(&self) -> bool {
        self.gate_config().policy.of(&self.role.name) == Policy::Host
    }

    /// So that the model does not pay for work that cannot land.
    fn policy_in_words(&self) -> String {
        let policies = self.gate_config().policy;
        let own = policies.of(&self.role.name);
        let in_words = |policy: Policy| {
            let asked = match policy {
                Policy::Host => return "yolo".to_owned(),
                Policy::Never => {
                    return "never, which allows only reading in the project".to_owned();
                }
                Policy::Auto => "secret files",
                Policy::AutoEdit => "commands that are not read-only, the web, secret files",
                Policy::OnRequest => {
                    "edits, commands that are not read-only, the web, secret files"
                }
            };
            let outcome = if self.crew.is_attended { "need the user's yes" } else { "are refused" };
            format!("{}, so {asked} and paths outside the project {outcome}", policy.name())
        };
        let mut words = format!("Approval policy: {}.", in_words(own));
        for role in self.kit.roles.iter().filter(|role| policies.of(role) != own) {
            words += &format!(" For the {role}: {}.", in_words(policies.of(role)));
        }
        words
    }

    /// At first this goes into the system prompt. A change is returned, to be appended to the
    /// conversation, since a changed system prompt would lose the cache.
    pub(super) fn tell_situation(&mut self) -> Result<Option<String>> {
        let mut present = self.policy_in_words();
        let users_words = self.crew.users_words.hold().join("\n\n");
        if self.id != MAIN_AGENT && !users_words.is_empty() {
            present += "\n\nFor context, the user's own words. Do only your task.\n";
            present += &ends_of(&users_words, LONGEST_USERS_WORDS);
        }
        if self.told_situation.as_ref() == Some(&present) {
            return Ok(None);
        }
        self.crew.record(Record::Situation { agent: self.id, words: present.clone() })?;
        if self.told_situation.replace(present.clone()).is_some() {
            return Ok(Some(format!("[{present}]")));
        }
        self.system += &format!("\n\n{present}");
        Ok(None)
    }

    /// The one in the system prompt, and the latest that the conversation still has.
    pub(super) fn situations_told<'r>(
        records: impl Iterator<Item = &'r Record>,
    ) -> [Option<String>; 2] {
        let mut first = None;
        let mut latest = None;
        for record in records {
            match record {
                Record::Situation { words, .. } => {
                    first.get_or_insert(words);
                    latest = Some(words);
                }
                Record::Compacted { .. } => latest = first,
                _ => {}
            }
        }
        [first.cloned(), latest.cloned()]
    }

    /// `--approval` moves neither a role's own policy nor a project's.
    pub(super) fn how_to_loosen(&self, needed: Policy) -> String {
        let role = &self.role.name;
        let mut policies = self.gate_config().policy;
        let mode = Mode { approval: Some(needed), ..self.crew.mode.hold().clone() };
        mode.override_policy(&mut policies);
        let name = name_of(needed);
        if policies.of(role) <= needed {
            return format!("The user can rerun with --approval {name}");
        }
        policies.user.insert(role.clone(), needed);
        if policies.of(role) <= needed {
            format!("The user can run `fable policy {name} --role {role} --host agent`")
        } else {
            "The project's .fable/fable.toml sets this policy, and no option loosens it".to_owned()
        }
    }
}
