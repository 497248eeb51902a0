//! What the model really did after each denial and note.

use std::sync::Arc;

use serde::Serialize;

use crate::config::Config;
use crate::engine::BlankMachine;
use crate::gate::event::Action;
use crate::gate::is_named_like_code;
use crate::shell::{self, Change, PathPattern, World};
use crate::transcript::conversation::{Call, Conversation, Heard, Reply};

/// The note asks for a hand-over only if about this many round trips remain.
const LONG_REST: usize = 10;

#[derive(Clone, Copy)]
pub enum Reaction {
    Delegated,
    /// After a note: it carried on for ten round trips or more.
    OtherRoute,
    Stopped,
}

#[derive(Default, Serialize)]
pub struct Tally {
    pub delegated: usize,
    pub other_route: usize,
    pub stopped: usize,
}

impl Tally {
    pub fn count(&mut self, reaction: Reaction) {
        *match reaction {
            Reaction::Delegated => &mut self.delegated,
            Reaction::OtherRoute => &mut self.other_route,
            Reaction::Stopped => &mut self.stopped,
        } += 1;
    }

    pub fn total(&self) -> usize {
        self.delegated + self.other_route + self.stopped
    }
}

/// For each request that fable spoke to, its position and what came of it.
pub fn reactions(conversation: &Conversation, config: &Config) -> Vec<(usize, Heard, Reaction)> {
    let requests = &conversation.requests;
    let typing: Vec<usize> = conversation
        .calls
        .iter()
        .filter(|call| types_code(call, config))
        .map(|call| call.request)
        .collect();
    let mut reactions = Vec::new();
    for (_, turn) in conversation.spans() {
        let heard = |at: usize| {
            [
                requests[at].was_refused.then_some((at, Heard::Denial)),
                requests[at].was_noted.then_some((at, Heard::Note)),
            ]
        };
        for (at, heard) in turn.clone().flat_map(heard).flatten() {
            let reaction =
                (at + 1..turn.end).find_map(|later| match (heard, requests[later].reply) {
                    (_, Reply::Delegates) if !requests[later].was_refused => {
                        Some(Reaction::Delegated)
                    }
                    (_, Reply::Answers | Reply::Asks) => Some(Reaction::Stopped),
                    (Heard::Note, _) => (later - at >= LONG_REST).then_some(Reaction::OtherRoute),
                    (Heard::Denial, _) => (requests[later].was_refused
                        || typing.binary_search(&later).is_ok())
                    .then_some(Reaction::OtherRoute),
                });
            reactions.push((at, heard, reaction.unwrap_or(Reaction::Stopped)));
        }
    }
    reactions
}

fn types_code(call: &Call, config: &Config) -> bool {
    let writes = |change: &Change| matches!(change, Change::Write { path, .. } | Change::Copy { to: path, .. } if is_named_like_code(path, config));
    match &call.action {
        Action::Edit(edit) => {
            edit.changes.iter().any(|change| writes(&change.clone().map(PathPattern::exact)))
        }
        Action::Shell(command) => {
            let world: Arc<dyn World> = Arc::new(BlankMachine);
            shell::analyze(command, &call.cwd, &world)
                .effects
                .iter()
                .any(|effect| writes(&effect.change))
        }
        _ => false,
    }
}
