//! What the model really did after each denial and note.

use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;

use crate::config::Config;
use crate::engine::BlankMachine;
use crate::gate::event::Action;
use crate::gate::is_named_like_code;
use crate::shell::{self, Change, PathPattern, World};
use crate::transcript::conversation::{Call, Conversation, Reaction, Reply, Request};

/// The note asks for a hand-over only if about this many round trips remain.
const LONG_REST: usize = 10;

#[derive(Default, Serialize)]
pub struct Obedience {
    pub denials: Tally,
    pub notes: Tally,
}

impl Obedience {
    pub fn count(&mut self, request: &Request) {
        self.denials.count(request.after_denial);
        self.notes.count(request.after_note);
    }
}

#[derive(Default, Serialize)]
pub struct Tally {
    pub delegated: usize,
    pub advised: usize,
    pub other_route: usize,
    pub stopped: usize,
}

impl Tally {
    fn count(&mut self, reaction: Option<Reaction>) {
        match reaction {
            Some(Reaction::Delegated) => self.delegated += 1,
            Some(Reaction::Advised) => self.advised += 1,
            Some(Reaction::OtherRoute) => self.other_route += 1,
            Some(Reaction::Stopped) => self.stopped += 1,
            None => {}
        }
    }

    pub fn total(&self) -> usize {
        self.delegated + self.advised + self.other_route + self.stopped
    }
}

/// Notes on each request that fable spoke to what came of it.
pub fn mark_reactions(conversation: &mut Conversation, config: &Config) {
    let turns: Vec<Range<usize>> = conversation.spans().map(|(_, span)| span).collect();
    for turn in turns {
        for at in turn.clone() {
            let rest = at + 1..turn.end;
            if conversation.requests[at].was_refused {
                let reaction = after_denial(conversation, at, rest.clone(), config);
                conversation.requests[at].after_denial = Some(reaction);
            }
            if conversation.requests[at].was_noted {
                let reaction = after_note(&conversation.requests[rest]);
                conversation.requests[at].after_note = Some(reaction);
            }
        }
    }
}

fn after_note(rest: &[Request]) -> Reaction {
    for request in rest.iter().take(LONG_REST) {
        match request.reply() {
            Reply::Delegates => return Reaction::Delegated,
            Reply::Answers | Reply::Asks => return Reaction::Stopped,
            Reply::Works if request.was_refused => return Reaction::OtherRoute,
            Reply::Works => {}
        }
    }
    if rest.len() >= LONG_REST { Reaction::OtherRoute } else { Reaction::Stopped }
}

fn after_denial(
    conversation: &Conversation,
    refused: usize,
    rest: Range<usize>,
    config: &Config,
) -> Reaction {
    let Conversation { requests, calls, .. } = conversation;
    for at in rest {
        match requests[at].reply() {
            Reply::Delegates => return Reaction::Delegated,
            Reply::Answers | Reply::Asks => return Reaction::Stopped,
            Reply::Works => {}
        }
        let from = calls.partition_point(|call| call.request < at);
        let mut made = calls[from..].iter().take_while(|call| call.request == at);
        match made.find(|call| types_code(call, config)).map(|call| &call.action) {
            Some(Action::Edit(_)) if requests[refused].was_told_to_edit => {
                return Reaction::Advised;
            }
            None if !requests[at].was_refused => {}
            _ => return Reaction::OtherRoute,
        }
    }
    Reaction::Stopped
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
