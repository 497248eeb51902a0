//! What the main agent has read, changed and had refused goes to the executor, so that the main
//! model need neither type it again nor see it.

use anyhow::Result;

use super::Inquiry;
use crate::gate::event::{Action, Edit, Moment};
use crate::gate::{Audience, Decision, Facts, Finding, Verdict};
use crate::roles::EXECUTOR;
use crate::shell::{self, Typed};
use crate::store::drafts;
use crate::store::session::{Draft, Handoff};
use crate::sys::{files, paths};
use crate::ui::text;

/// A shorter edit is quicker to describe than to point to.
const SHORTEST_DRAFT: usize = 200;
const LONGEST_DRAFT: usize = 1 << 20;
const MOST_DRAFTS: usize = 8;
const MOST_FILES: usize = 40;

/// Keeps track of an event of the main agent's.
pub fn follow(inquiry: &Inquiry, handoff: &mut Handoff, decision: &mut Decision) {
    match &inquiry.event.moment {
        Moment::RoundTrip(calls) => {
            calls
                .iter()
                .flat_map(|call| reads(inquiry, call))
                .for_each(|file| list(&mut handoff.read, file));
        }
        Moment::BeforeTool(action) if decision.verdict() == Verdict::Deny => {
            let kept = keep_draft(inquiry, action, handoff, &mut decision.findings[0]);
            decision.survive("draft", kept);
        }
        _ => {
            let effects = decision.analysis.effects.iter().filter(|effect| effect.reached);
            for file in
                effects.flat_map(|effect| effect.change.paths()).filter_map(|path| path.known())
            {
                // The main agent was let through after all.
                handoff.drafts.retain(|draft| draft.file != inquiry.real_path(file));
                list(&mut handoff.changed, paths::normalize(file));
            }
        }
    }
}

/// The latest are kept.
fn list(files: &mut Vec<String>, file: String) {
    files.retain(|listed| *listed != file);
    files.push(file);
    files.drain(..files.len().saturating_sub(MOST_FILES));
}

fn reads(inquiry: &Inquiry, call: &Action) -> Vec<String> {
    let cwd = &inquiry.event.cwd;
    match call {
        Action::Read(path) => vec![paths::join(cwd, path)],
        Action::Shell(command) => shell::analyze(command, cwd, &inquiry.world()).reads,
        _ => Vec::new(),
    }
}

fn keep_draft(
    inquiry: &Inquiry,
    action: &Action,
    handoff: &mut Handoff,
    denial: &mut Finding,
) -> Result<()> {
    let (form, text) = match action {
        Action::Shell(command) => ("a shell command", command.text.clone()),
        Action::Edit(Edit { patch: Some(patch), .. }) => ("a patch", patch.clone()),
        Action::Edit(edit) => match edit.typed.as_slice() {
            [Typed { old: None, new, .. }] => ("the whole file", new.clone()),
            parts => ("text to replace", parts.iter().map(replacement).collect()),
        },
        _ => return Ok(()),
    };
    if !denial.wastes_typing || !(SHORTEST_DRAFT..=LONGEST_DRAFT).contains(&text.len()) {
        return Ok(());
    }
    let folders = &inquiry.context.folders;
    let saved_at = drafts::save(folders, &inquiry.event.session, &text)?;
    denial.advice += &if folders.reports_agent_starts() {
        " This one is saved as a draft, which the next executor is given: do not retype it."
            .to_owned()
    } else {
        format!(
            " This one is saved as a draft: do not retype it, but point the executor to {}.",
            saved_at.display()
        )
    };
    let file = inquiry.real_path(denial.file.as_deref().unwrap_or_default());
    let draft = Draft { file, form: form.to_owned(), saved_at };
    handoff.drafts.retain(|old| *old != draft);
    handoff.drafts.push(draft);
    handoff.drafts.drain(..handoff.drafts.len().saturating_sub(MOST_DRAFTS));
    Ok(())
}

fn replacement(typed: &Typed) -> String {
    format!(
        "<old>\n{}\n</old>\n<new>\n{}\n</new>\n",
        typed.old.as_deref().unwrap_or_default(),
        typed.new
    )
}

/// Tells an executor that is starting. Only the first gets the drafts.
pub fn deliver(inquiry: &Inquiry, decision: &mut Decision) -> Result<()> {
    let (sessions, event) = (&inquiry.context.sessions, inquiry.event);
    if event.caller.name() != EXECUTOR || sessions.peek(&event.session).is_none() {
        return Ok(());
    }
    let mut session = sessions.open(&event.session)?;
    let drafts = std::mem::take(&mut session.state.handoff.drafts);
    let Handoff { read, changed, .. } = session.save()?.handoff;
    let shown = |path: &String| text::shown_from(&event.cwd, path);
    let mut lines = Vec::new();
    for (verb, files) in [("changed", changed), ("read", read)] {
        if !files.is_empty() {
            lines.push(format!(
                "The main agent {verb}: {}",
                files.iter().map(shown).collect::<Vec<_>>().join(", ")
            ));
        }
    }
    // Copied in, since reading fable's folder would need the user's permission.
    let mut copies = Vec::new();
    for Draft { file, form, saved_at } in &drafts {
        let Some(copy) = files::read_text(saved_at)? else { continue };
        lines.push(format!("Its edit of {} was refused and not applied. The draft ({form}) is copied below from {}", shown(file), saved_at.display()));
        copies.push(format!("<draft for=\"{}\">\n{copy}\n</draft>", shown(file)));
    }
    if !copies.is_empty() {
        lines.push(
            "If your task covers a draft, start from it, and check it as your own work.".to_owned(),
        );
    }
    let news = || {
        format!("fable: earlier in this turn:\n{}", [lines.as_slice(), &copies].concat().join("\n"))
    };
    decision.tell(Audience::Model, (!lines.is_empty()).then(news));
    Ok(())
}
