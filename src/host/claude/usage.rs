//! The weekly limits, as Claude Code stores them and as it answers when asked.

use std::path::PathBuf;

use crate::gate::event::Limit;
use crate::gate::model::Tier;
use crate::host::quota::{Reading, Window};
use crate::host::{Folders, Payload};
use crate::sys::{clock, content, env, files};

/// Makes no model request, and starts no hook or MCP server.
pub const ASK_ARGUMENTS: &str = "-p --verbose --input-format stream-json --output-format \
                                 stream-json --safe-mode --no-session-persistence";
pub const ASK: &str = r#"{"type":"control_request","request_id":"1","request":{"subtype":"get_usage","skip_behaviors":true}}"#;
/// The file grows with each project that the user opens.
const LARGEST_FILE: u64 = 64 << 20;

#[derive(Default)]
pub struct Usage {
    /// False if the file is missing, or the client is in the middle of rewriting it.
    pub is_readable: bool,
    /// Set on a subscription.
    pub account: Option<String>,
    pub fable: Option<Reading>,
    pub all_models: Option<Reading>,
    /// Whether requests past a limit are paid for, and not refused.
    pub has_credits: bool,
}

fn file(folders: &Folders) -> PathBuf {
    let is_moved = env::variable(folders.host.folder_variable).is_some();
    if is_moved { folders.root.join(".claude.json") } else { folders.root.with_extension("json") }
}

/// The file also holds the user's address and MCP settings, so only two members are decoded.
pub fn stored(folders: &Folders, now: u64) -> Usage {
    let bytes = files::read_start(&file(folders), LARGEST_FILE).unwrap_or_default();
    let text = content::decode(&bytes);
    let Ok(file) = Payload::parse(&text) else { return Usage::default() };
    let account = file.object("oauthAccount").text("accountUuid");
    let cached = file.object("cachedUsageUtilization");
    match cached.get::<u64>("fetchedAtMs") {
        Some(time) if cached.text("accountUuid") == account => {
            Usage { account, ..usage(&cached.object("utilization"), (time / 1000).min(now)) }
        }
        _ => Usage { is_readable: true, account, ..Usage::default() },
    }
}

/// `None` unless the answer is fresh: after a failure, the client repeats old figures with no `limits`.
pub fn answered(output: &str, now: u64) -> Option<Usage> {
    output.lines().find_map(|line| {
        let body = Payload::parse(line).ok()?.object("response").object("response");
        let body = body.object("rate_limits");
        (!body.list("limits").is_empty()).then(|| usage(&body, now))
    })
}

fn usage(body: &Payload, time: u64) -> Usage {
    let reading = |row: &Payload, key: &str| {
        let used = row.get::<f64>(key)?.clamp(0.0, 100.0);
        let resets_at = row.text("resets_at").and_then(|text| clock::parse(&text));
        Some(Reading { week: Window { used, resets_at }, time })
    };
    let rows = body.list("limits");
    let of_kind = |kind: &'static str| {
        rows.iter().filter(move |row| row.text("kind").as_deref() == Some(kind))
    };
    let is_fables = |row: &&Payload| {
        let name = row.object("scope").object("model").text("display_name");
        name.is_some_and(|name| Tier::of(&name) == Some(Tier::Top))
    };
    let all_models = of_kind("weekly_all").find_map(|row| reading(row, "percent"));
    Usage {
        is_readable: true,
        account: None,
        fable: of_kind("weekly_scoped").find(is_fables).and_then(|row| reading(row, "percent")),
        all_models: all_models.or_else(|| reading(&body.object("seven_day"), "utilization")),
        has_credits: body.object("extra_usage").get("is_enabled") == Some(true),
    }
}

/// The weekly limit that a `StopFailure` names.
pub fn limit_hit(payload: &Payload) -> Option<Limit> {
    if payload.text("error")? != "rate_limit" {
        return None;
    }
    let message = payload.text("last_assistant_message")?;
    let which = message.split_once("hit your ")?.1.split_once(" limit")?.0;
    match Tier::of(which) {
        Some(Tier::Top) => Some(Limit::Fable),
        _ => (which == "weekly").then_some(Limit::AllModels),
    }
}
