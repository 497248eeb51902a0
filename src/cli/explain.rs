use std::io::Read;

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::{HostChoice, current_folder, print, print_json};
use crate::engine::{self, Context, Inquiry};
use crate::gate::event::{Action, Event, Moment};
use crate::gate::{self, Class, Facts, Verdict};
use crate::shell::{Change, Effect, Means, PathPattern};
use crate::ui::screen::{BAD, DIM, GOOD, WARY, paint};
use crate::ui::text::{printable, printable_lines, shown_from};

#[derive(Args)]
#[command(after_help = "Examples:\n  fable explain 'grep -rl old src | xargs sed -i \
                        s/old/new/'\n  fable explain --file src/app.py\n  fable explain --role \
                        runner 'rm -rf build'")]
pub struct Arguments {
    /// The command, in quotes, or - to read it from standard input
    #[arg(required_unless_present = "file", conflicts_with = "file")]
    command: Option<String>,
    /// Explain an edit of this file instead, as the first of a turn
    #[arg(long, value_name = "PATH")]
    file: Option<String>,
    /// As this subagent, not the main agent
    #[arg(long)]
    role: Option<String>,
    #[command(flatten)]
    host: HostChoice,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let (folders, cwd) = (arguments.host.folders()?, current_folder()?);
    let action = match (arguments.file, arguments.command.unwrap_or_default()) {
        (Some(path), _) => Action::Edit(vec![Change::Write { path, means: Means::EditTool }]),
        (None, dash) if dash == "-" => {
            let mut bytes = Vec::new();
            std::io::stdin().take(16 << 20).read_to_end(&mut bytes)?;
            Action::Shell(crate::sys::content::decode(&bytes).replace("\r\n", "\n"))
        }
        (None, command) => Action::Shell(command),
    };
    let mut event = Event::new(
        &folders.host.traits().client,
        &cwd.to_string_lossy(),
        Moment::BeforeTool(action),
    );
    event.caller.role = arguments.role.filter(|role| role != "main");
    let context = Context::imagined(folders);
    let decision = engine::handle(&event, &context);
    let facts = Inquiry::new(&context, &event);
    let finding = decision.findings.first().filter(|finding| finding.verdict > Verdict::Pass);
    let counted = facts.turn().is_some_and(|turn| !turn.files.is_empty());
    let rule = finding.map(|finding| finding.rule).or(counted.then_some("budget"));
    let class = Class::of(&decision.analysis, facts.places()).name();
    let effects = decision.analysis.effects.iter().filter(|effect| effect.reached);
    let mut files: Vec<(&str, &PathPattern, &Effect)> = effects
        .flat_map(|effect| {
            effect.change.paths().map(move |path| (verb(&effect.change, path), path, effect))
        })
        .collect();
    files.dedup_by_key(|(verb, path, effect)| (*verb, *path, effect.part.clone()));
    let is_code = |path: &PathPattern| gate::is_code(path, facts.config(), &facts);
    if arguments.json {
        let files = files.iter().map(|(verb, path, effect)| {
            json!({
                "path": path.to_string(),
                "change": verb,
                "known": path.known().is_some(),
                "code": is_code(path),
                "by": &*effect.part,
            })
        });
        return print_json(&json!({
            "verdict": decision.verdict().name(),
            "rule": rule,
            "class": class,
            "files": files.collect::<Vec<_>>(),
            "message": finding.map(gate::Finding::message),
            "incomplete": decision.analysis.incomplete,
        }));
    }
    let style = match decision.verdict() {
        Verdict::Deny => BAD,
        Verdict::Pass => GOOD,
        _ => WARY,
    };
    let rule = rule.map(|rule| {
        format!(
            " (rule: {rule}{})",
            if finding.is_none() { "; it counts towards the turn's limit" } else { "" }
        )
    });
    let mut text = format!(
        "verdict  {}{}\nclass    {class}\n",
        paint(style, decision.verdict().name()),
        rule.unwrap_or_default()
    );
    for (verb, path, effect) in files {
        let by = if effect.part.is_empty() {
            String::new()
        } else {
            format!("  by: {}", printable(&effect.part))
        };
        text += &format!(
            "{verb:<8} {}{}{}\n",
            shown_from(&event.cwd, &path.to_string()),
            if is_code(path) { " (code)" } else { "" },
            paint(DIM, &by)
        );
    }
    text.extend(decision.analysis.incomplete.map(|why| format!("note     {why}\n")));
    text.extend(finding.map(|finding| format!("\n{}\n", printable_lines(&finding.message()))));
    print(&text)
}

fn verb(change: &Change, path: &PathPattern) -> &'static str {
    match change {
        Change::Copy { to, .. } if to != path => "removes",
        Change::Remove { .. } => "removes",
        Change::Create { .. } | Change::MakeFolder { .. } => "creates",
        Change::Alter { .. } => "alters",
        _ => "writes",
    }
}
