use anyhow::Result;

use super::{HostChoice, say};
use crate::session::Session;

pub fn run(choice: &HostChoice, is_paused: bool) -> Result<()> {
    let (folders, id) = choice.session(if is_paused { "pause" } else { "resume" })?;
    let mut session = Session::open(&folders, &id)?;
    session.state.turn.is_paused = is_paused;
    session.save()?;
    say(if is_paused {
        "The limits are lifted in this session until `fable resume`. Undo, policies and protection go on."
    } else {
        "The limits apply in this session again."
    })
}
