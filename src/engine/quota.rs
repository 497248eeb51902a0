//! The week, at the main agent's prompts and at the ends of its turns. No tool call pays for it.

use std::path::Path;

use super::{Context, Inquiry};
use crate::config::Preset;
use crate::gate::event::{Event, Limit, Moment};
use crate::gate::model::Tier;
use crate::gate::{Audience, Decision, Facts};
use crate::host::Host;
use crate::host::quota::Reading;
use crate::session::{Told, Topic};
use crate::store;
use crate::transcript::tail;
use crate::week::{Week, refresh};

pub(super) struct Review {
    week: Week,
    /// Whether `auto` has just changed its choice.
    has_steered: bool,
    is_paying: bool,
    /// Whether to start an update in the background.
    updates: bool,
}

/// Comes before the config is settled, since `auto` chooses its preset here.
pub(super) fn load(event: &Event, context: &Context) -> Option<Review> {
    let is_prompt = matches!(event.moment, Moment::Prompt { typed: Some(_) });
    let is_due = is_prompt || matches!(event.moment, Moment::TurnEnd { .. });
    let folders = &context.folders;
    if !is_due || !context.is_on || !event.caller.is_main() || !folders.host.is_hooked {
        return None;
    }
    let mut week = Week::read(folders, context.now);
    let mut is_paying = false;
    match folders.host {
        Host::Claude if !is_prompt => {
            week.hit_fable_limit(fable_hit(event, context.now));
            is_paying = event.is_shown && is_on_credits(event, &week);
        }
        Host::Codex => week.learn_of_all_models(tail::codex_week(&event.transcript)),
        Host::Claude | Host::Agent => {}
    }
    let mut config = store::config::load(folders, Path::new(&event.cwd));
    let is_auto = config.quota.named == Preset::Auto;
    week.count(config.quota.named);
    let has_steered = is_auto && is_prompt && week.steer();
    store::config::follow_week(folders, &mut config, week.steering());
    week.go_on_under(config.preset_in_force());
    _ = context.config.set(config);
    let updates = week.begin_update(is_auto);
    Some(Review { week, has_steered, is_paying, updates })
}

/// The transcript has the reset, but may not have been written yet.
fn fable_hit(event: &Event, now: u64) -> Option<Reading> {
    let recorded = tail::fable_hit(&event.transcript, tail::NEAR);
    if !matches!(event.limit_hit, Some(Limit::Fable)) {
        return recorded;
    }
    let resets_at = recorded.and_then(|hit| hit.week.resets_at);
    Some(Reading::full(now, resets_at.filter(|end| *end > now)))
}

/// The client says nothing of this. It only asks for a shorter cache, and answers past the limit.
fn is_on_credits(event: &Event, week: &Week) -> bool {
    let is_fable = event.caller.model.as_deref().and_then(Tier::of) == Some(Tier::Top);
    let is_past_limit = week.fable.is_some_and(|figure| {
        let latest = || tail::claude_request(&event.transcript);
        figure.is_hit() && latest().is_none_or(|request| request.time >= figure.reading.time)
    });
    let has_fallen = || !week.rules_out_credits() && tail::has_cache_shortened(&event.transcript);
    is_fable && (is_past_limit || has_fallen())
}

impl Review {
    pub(super) fn tell(&mut self, inquiry: &Inquiry, told: &mut Told, decision: &mut Decision) {
        if !inquiry.event.is_shown {
            return;
        }
        let config = inquiry.config();
        if config.gate.preset == Preset::Auto {
            // A session hears of a change that another's prompt has brought about, too.
            let has_heard = told.has_heard_of(Topic::Auto);
            let is_news = told.record(Topic::Auto, config.preset_in_force().name());
            if is_news && (has_heard || self.has_steered) {
                decision.tell(Audience::User, format!("fable: {}", self.week.choice_in_words()));
            }
        }
        // Nobody would read it, and it is said only once.
        if inquiry.event.is_attended {
            for notice in self.week.notices(self.is_paying, inquiry.command_start()) {
                decision.tell(Audience::User, notice);
            }
        }
    }

    pub(super) fn commit(&self, inquiry: &Inquiry) -> anyhow::Result<()> {
        self.week.save(&inquiry.context.folders)?;
        if self.updates {
            refresh::start_update(inquiry.config().quota.named == Preset::Auto)?;
        }
        Ok(())
    }
}

/// What a client reports of the all-models week. Claude Code mostly tells the status line instead.
pub(super) fn reported(inquiry: &Inquiry) -> Option<Reading> {
    let event = inquiry.event;
    let context = inquiry.context;
    match (context.folders.host, &event.moment, event.limit_hit) {
        _ if !event.caller.is_main() => None,
        (_, _, Some(Limit::AllModels)) => {
            let known = Week::read(&context.folders, context.now).all_models;
            Some(Reading::full(context.now, known.and_then(|one| one.reading.week.resets_at)))
        }
        (Host::Codex, Moment::RoundTrip(_), _) => tail::codex_week(&event.transcript),
        _ => None,
    }
}
