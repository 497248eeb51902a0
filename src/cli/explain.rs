use std::io::Read;

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::{HostChoice, current_folder, print, print_json};
use crate::engine::facts::DiskFacts;
use crate::gate::event::{Action, Caller, Event, Moment};
use crate::gate::{self, Class, Facts, Verdict};
use crate::shell::{Change, Effect, Means, partial};
use crate::store;
use crate::sys::paths;
use crate::ui::screen::{BAD, DIM, GOOD, WARY, paint};
use crate::ui::text::{printable, printable_lines};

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
            Action::Shell(crate::ui::text::decode(&bytes).replace("\r\n", "\n"))
        }
        (None, command) => Action::Shell(command),
    };
    let caller = Caller { role: arguments.role.filter(|role| role != "main"), model: None };
    let event = Event {
        host: folders.host,
        session: String::new(),
        prompt_id: None,
        call_id: String::new(),
        in_background: false,
        cwd: cwd.to_string_lossy().into_owned(),
        caller,
        moment: Moment::Other,
    };
    let config = store::config::load(&folders, &cwd);
    let facts = DiskFacts::new(&folders, &event, &config).with_imaginary_turn();
    let judgement = gate::judge(&event, &action, &config, &facts);
    let finding = judgement.findings.first().filter(|finding| finding.verdict > Verdict::Note);
    let counted = judgement.turn.as_ref().is_some_and(|turn| !turn.files.is_empty());
    let rule = finding.map(|finding| finding.rule.name()).or(counted.then_some("budget"));
    let class = Class::of(&judgement.analysis, facts.places()).name();
    let effects = judgement.analysis.effects.iter().filter(|effect| effect.reached);
    let mut files: Vec<(&str, &str, &Effect)> = effects
        .flat_map(|effect| {
            effect.change.paths().map(move |path| (verb(&effect.change, path), path, effect))
        })
        .collect();
    files.dedup_by_key(|(verb, path, effect)| (*verb, *path, effect.part.clone()));
    let is_code = |path: &str| gate::is_code(path, &config, &facts);
    if arguments.json {
        let files = files.iter().map(|(verb, path, effect)| {
            json!({
                "path": partial::display(path),
                "change": verb,
                "known": partial::is_known(path),
                "code": is_code(path),
                "by": partial::display(&effect.part),
            })
        });
        return print_json(&json!({
            "verdict": judgement.verdict().name(),
            "rule": rule,
            "class": class,
            "files": files.collect::<Vec<_>>(),
            "message": finding.map(gate::Finding::message),
            "incomplete": judgement.analysis.incomplete,
        }));
    }
    let style = match judgement.verdict() {
        Verdict::Deny => BAD,
        Verdict::Pass | Verdict::Note => GOOD,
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
        paint(style, judgement.verdict().name()),
        rule.unwrap_or_default()
    );
    for (verb, path, effect) in files {
        let by = if effect.part.is_empty() {
            String::new()
        } else {
            format!("  by: {}", printable(&partial::display(&effect.part)))
        };
        text += &format!(
            "{verb:<8} {}{}{}\n",
            paths::shown_from(&event.cwd, path),
            if is_code(path) { " (code)" } else { "" },
            paint(DIM, &by)
        );
    }
    text.extend(judgement.analysis.incomplete.map(|why| format!("note     {why}\n")));
    text.extend(finding.map(|finding| format!("\n{}\n", printable_lines(&finding.message()))));
    print(&text)
}

fn verb(change: &Change, path: &str) -> &'static str {
    match change {
        Change::Copy { to, .. } if to != path => "removes",
        Change::Remove { .. } => "removes",
        Change::Create { .. } | Change::MakeFolder { .. } => "creates",
        Change::Alter { .. } => "alters",
        _ => "writes",
    }
}
