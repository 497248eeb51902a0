//! Running a reply's calls. Every one takes the same way: its tool prepares a plan, the gate and the
//! user are asked, the plan runs, and undo and the receipt are told.

use anyhow::{Result, anyhow, ensure};

use super::Worker;
use super::gatekeeper::Refused;
use super::repeats::Repeats;
use crate::agent::events::Event;
use crate::agent::message::{Call, Message};
use crate::agent::secrets::MASK;
use crate::agent::session::Record;
use crate::agent::tools::{self, Draft, Intent, Job, Outcome};
use crate::sys::lock::Hold;
use crate::sys::{files, process};
use crate::ui::screen;

const MOST_AT_ONCE: usize = 8;
/// In bytes, for each call in a saved session.
const LONGEST_KEPT_DIFF: usize = 8000;

/// With secrets hidden.
pub(super) struct Failure {
    pub text: String,
    /// Whether it was kept from running at all.
    pub is_refusal: bool,
}

impl Worker<'_> {
    /// In order, but delegates that stand together run together.
    pub(super) fn answer_calls(&mut self, calls: &[Call], repeats: &mut Repeats) -> Result<()> {
        let is_delegate = |call: &Call| call.name == tools::DELEGATE;
        let groups = calls.chunk_by(|one, next| is_delegate(one) && is_delegate(next));
        let mut left = calls.len();
        for group in groups.flat_map(|group| group.chunks(MOST_AT_ONCE)) {
            for (call, result) in group.iter().zip(self.perform_together(group)) {
                let failed = result.is_err();
                let mut content =
                    result.unwrap_or_else(|failure| format!("Error: {}", failure.text));
                repeats.add(call, &content);
                left -= 1;
                if left == 0 {
                    for note in
                        [self.close_round_trip(calls), repeats.close_round()].into_iter().flatten()
                    {
                        content += &format!("\n\n{note}");
                    }
                }
                self.add(Message::Tool { call: call.id.clone(), content, failed })?;
            }
        }
        Ok(())
    }

    fn perform_together(&self, calls: &[Call]) -> Vec<Result<String, Failure>> {
        let perform =
            |call| Self::perform(Job { worker: self, call, cancel: &self.cancel }, tools::prepare);
        if let [call] = calls {
            return vec![perform(call)];
        }
        let crashed =
            || Err(Failure { text: "the delegate crashed".to_owned(), is_refusal: false });
        std::thread::scope(|scope| {
            let thread = || std::thread::Builder::new().stack_size(process::STACK);
            let threads: Vec<_> = calls
                .iter()
                .map(|call| thread().spawn_scoped(scope, move || perform(call)))
                .collect();
            let ends = threads.into_iter().map(|thread| thread.ok()?.join().ok());
            ends.map(|end| end.unwrap_or_else(crashed)).collect()
        })
    }

    pub(super) fn perform(job: Job, prepare: tools::Prepare) -> Result<String, Failure> {
        let Job { worker, call, cancel } = job;
        let id = call.id.clone();
        let summary = worker.crew.hide(tools::summary(call));
        worker.tell(Event::Call { id: id.clone(), name: call.name.clone(), summary });
        let result = match call.flaw {
            _ if cancel.is_cancelled() => Err(anyhow!("not run, as the user interrupted")),
            Some(flaw) => Err(anyhow!(flaw)),
            None => Self::carry_out(job, prepare),
        };
        let result = result.map(|text| worker.crew.hide(text)).map_err(|error| Failure {
            text: worker.crew.hide(format!("{error:#}")),
            is_refusal: error.is::<Refused>(),
        });
        let (Ok(text) | Err(Failure { text, .. })) = &result;
        worker.tell(Event::Done { id, result: text.clone(), failed: result.is_err() });
        result
    }

    fn carry_out(job: Job, prepare: tools::Prepare) -> Result<String> {
        let worker = job.worker;
        let mut plan = prepare(job)?;
        loop {
            let intent = plan.intent;
            let leave = worker
                .authorize(job, &intent)
                .inspect_err(|_| worker.receipt.hold().refusals += 1)?;
            let is_unseen_change = leave.may_change && !matches!(intent, Intent::Edit(_));
            ensure!(
                !is_unseen_change || !job.call.arguments.contains(MASK),
                "{MASK} stands for a secret that you cannot see, so it is never written anywhere; name its variable instead"
            );
            let before =
                if is_unseen_change { worker.watch_files(&leave.named_files) } else { None };
            let outcome = (plan.run)();
            if leave.may_change {
                worker.after_change(job.call);
            }
            if let Some(before) = before {
                worker.note_changes_since(&before);
            }
            match &intent {
                Intent::Edit(drafts) if outcome.is_ok() => worker.note_edit(job.call, drafts)?,
                Intent::Look(paths) => {
                    paths.iter().for_each(|path| worker.works_at(&files::real_text(path.as_ref())));
                }
                Intent::Command(command) => {
                    worker.receipt.hold().note_command(&command.text, &outcome);
                    leave.named_files.iter().for_each(|path| worker.works_at(path));
                }
                _ => {}
            }
            match outcome? {
                Outcome::Next(next) => plan = next,
                Outcome::Done(text) => {
                    return Ok(leave.notes.iter().fold(text, |text, note| text + "\n\n" + note));
                }
            }
        }
    }

    fn note_edit(&self, call: &Call, drafts: &[Draft]) -> Result<()> {
        // A file that has moved is as secret as it was.
        let holds_secret = drafts.iter().any(|draft| self.is_secret(&draft.path));
        for draft in drafts {
            self.receipt.hold().note_draft(draft, holds_secret);
            self.has_written(draft)?;
            self.works_at(&draft.path);
        }
        if holds_secret {
            return Ok(());
        }
        self.show_diff(call, self.diff_of(drafts))
    }

    pub(super) fn diff_of(&self, drafts: &[Draft]) -> String {
        let diff = |draft: &Draft| {
            screen::diff(&self.shown(&draft.path), draft.old.bytes(), draft.new.bytes())
        };
        drafts.iter().map(diff).collect()
    }

    pub(super) fn show_diff(&self, call: &Call, diff: String) -> Result<()> {
        let diff = self.crew.hide(diff);
        let kept = tools::ends_of(&diff, LONGEST_KEPT_DIFF);
        self.tell(Event::Diff { id: call.id.clone(), diff });
        self.crew.record(Record::Edited { agent: self.id, call: call.id.clone(), diff: kept })
    }
}
