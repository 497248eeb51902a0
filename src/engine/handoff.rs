//! What the main agent has read, changed and had refused goes to the executor, so that the main
//! model need neither type it again nor see it.

use super::{Inquiry, Job, Outcome};
use crate::gate::event::{Action, Edit};
use crate::gate::{Audience, Case, Facts, Verdict};
use crate::roles::EXECUTOR;
use crate::session::{Draft, Handoff};
use crate::shell::Typed;
use crate::store::drafts;
use crate::sys::{files, paths};
use crate::ui::text;

/// A shorter edit is quicker to describe than to point to.
const SHORTEST_DRAFT: usize = 200;
const LONGEST_DRAFT: usize = 1 << 20;
const MOST_DRAFTS: usize = 8;
const MOST_FILES: usize = 40;

pub(super) fn follow_call(
    inquiry: &Inquiry,
    case: &Case,
    handoff: &mut Handoff,
    out: &mut Outcome,
) {
    if out.decision.verdict() == Verdict::Deny {
        return keep_draft(inquiry, case.action, handoff, out);
    }
    for file in &case.analysis.reads {
        list(&mut handoff.read, file.clone());
    }
    let effects = case.analysis.effects.iter().filter(|effect| effect.reached);
    for file in effects.flat_map(|effect| effect.change.paths()).filter_map(|path| path.known()) {
        // The main agent was let through after all.
        handoff.drafts.retain(|draft| draft.file != inquiry.real_path(file));
        list(&mut handoff.changed, paths::normalize(file));
    }
}

pub fn follow_round_trip(inquiry: &Inquiry, calls: &[Action], handoff: &mut Handoff) {
    for call in calls {
        if let Action::Read(path) = call {
            list(&mut handoff.read, paths::join(&inquiry.event.cwd, path));
        }
    }
}

/// The latest are kept.
fn list(files: &mut Vec<String>, file: String) {
    files.retain(|listed| *listed != file);
    files.push(file);
    files.drain(..files.len().saturating_sub(MOST_FILES));
}

fn keep_draft(inquiry: &Inquiry, action: &Action, handoff: &mut Handoff, out: &mut Outcome) {
    let denial = &out.decision.findings[0];
    let (true, Some(file)) = (denial.is_labour, &denial.file) else { return };
    let (form, text) = match action {
        Action::Shell(command) => ("a shell command", command.text.clone()),
        Action::Edit(Edit { patch: Some(patch), .. }) => ("a patch", patch.clone()),
        Action::Edit(edit) => match edit.typed.as_slice() {
            [Typed { old: None, new, .. }] => ("the whole file", new.clone()),
            parts => ("text to replace", parts.iter().map(replacement).collect()),
        },
        _ => return,
    };
    if !(SHORTEST_DRAFT..=LONGEST_DRAFT).contains(&text.len()) {
        return;
    }
    let path = drafts::path_of(&inquiry.context.folders, &inquiry.event.session, &text);
    let file = inquiry.real_path(file);
    handoff.drafts.retain(|old| old.file != file || old.saved_at != path);
    handoff.drafts.push(Draft {
        file,
        form: form.to_owned(),
        saved_at: path.clone(),
        is_old: false,
    });
    handoff.drafts.drain(..handoff.drafts.len().saturating_sub(MOST_DRAFTS));
    out.jobs.push(Job::KeepDraft { path, text });
}

fn replacement(typed: &Typed) -> String {
    format!(
        "<old>\n{}\n</old>\n<new>\n{}\n</new>\n",
        typed.old.as_deref().unwrap_or_default(),
        typed.new
    )
}

/// Tells an executor that is starting. Only the first gets the drafts.
pub(super) fn deliver(inquiry: &Inquiry, handoff: &mut Handoff, out: &mut Outcome) {
    let event = inquiry.event;
    if event.caller.name() != EXECUTOR {
        return;
    }
    let shown = |path: &String| text::shown_from(&event.cwd, path);
    let mut lines = Vec::new();
    for (verb, files) in [("changed", &handoff.changed), ("read", &handoff.read)] {
        if !files.is_empty() {
            let names: Vec<String> = files.iter().map(shown).collect();
            lines.push(format!("The main agent {verb}: {}", names.join(", ")));
        }
    }
    // Copied in, since reading fable's folder would need the user's permission.
    let mut copies = Vec::new();
    for draft in std::mem::take(&mut handoff.drafts) {
        let Some(Some(copy)) = out.decision.survive("draft", files::read_text(&draft.saved_at))
        else {
            continue;
        };
        let file = shown(&draft.file);
        lines.push(format!(
            "Its edit of {file} was refused and not applied. The draft ({}) is copied below from {}",
            draft.form,
            draft.saved_at.display()
        ));
        copies.push(format!("<draft for=\"{file}\">\n{copy}\n</draft>"));
    }
    if !copies.is_empty() {
        lines.push(
            "If your task covers a draft, start from it, and check it as your own work.".to_owned(),
        );
        lines.append(&mut copies);
    }
    if !lines.is_empty() {
        let news = format!("fable: before you started:\n{}", lines.join("\n"));
        out.decision.tell(Audience::Model, news);
    }
}
