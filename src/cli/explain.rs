use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use clap::{ArgGroup, Args};
use serde_json::json;

use super::{HostChoice, current_folder, print, print_json};
use crate::config::Preset;
use crate::engine::{self, Context, Inquiry};
use crate::gate::event::{Action, Delegate, Edit, Event, Moment, Workflow};
use crate::gate::{self, Class, Decision, Facts, Verdict};
use crate::session::State;
use crate::shell::{Change, Effect, PathPattern};
use crate::store;
use crate::sys::clock::HOUR;
use crate::sys::files;
use crate::transcript::tail::Request;
use crate::ui::screen::{BAD, DIM, GOOD, WARY, paint};
use crate::ui::text::{printable, printable_lines, shown_from};

/// Stands for the main model where a rule needs to know it.
const MAIN_MODEL: &str = "claude-fable-5-2";

#[derive(Args)]
#[command(group(ArgGroup::new("subject").required(true).args(["command", "file", "agent", "workflow", "steps", "cold"])))]
#[command(after_help = "Examples:
  fable explain 'grep -rl old src | xargs sed -i s/old/new/'
  fable explain --role runner 'rm -rf build'
  fable explain --preset saver --file src/app.py --lines 120
  fable explain --agent executor --times 9
  fable explain --preset saver --steps 9")]
pub struct Arguments {
    /// The command, in quotes, or - to read it from standard input
    command: Option<String>,
    /// Read the command as PowerShell
    #[arg(long, requires = "command")]
    powershell: bool,
    /// Explain an edit of this file instead, as the first of a turn
    #[arg(long, value_name = "PATH")]
    file: Option<String>,
    /// The new lines that the edit types
    #[arg(long, value_name = "N", requires = "file")]
    lines: Option<u16>,
    /// Explain starting this agent
    #[arg(long, value_name = "TYPE")]
    agent: Option<String>,
    /// The model that the call asks for
    #[arg(long, requires = "agent")]
    model: Option<String>,
    /// The effort that the call asks for
    #[arg(long, requires = "agent")]
    effort: Option<String>,
    /// Explain running the Workflow script in this file
    #[arg(long, value_name = "PATH")]
    workflow: Option<PathBuf>,
    /// Explain a turn's Nth round trip of work
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    steps: Option<u16>,
    /// Explain a prompt that resends this many tokens after two idle hours
    #[arg(long, value_name = "TOKENS")]
    cold: Option<u64>,
    /// Make the call N times in one turn, and explain the last
    #[arg(long, value_name = "N", default_value = "1", value_parser = clap::value_parser!(u16).range(1..))]
    times: u16,
    /// Under this preset, not the one in force
    #[arg(long, ignore_case = true)]
    preset: Option<Preset>,
    /// As this subagent, not the main agent
    #[arg(long)]
    role: Option<String>,
    #[command(flatten)]
    host: HostChoice,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Arguments {
    fn moment(&self) -> Result<Moment> {
        let shell = if self.powershell { Action::powershell } else { Action::bash };
        let action = if let Some(path) = &self.file {
            Action::Edit(Edit::of(
                path,
                [(Some(String::new()), "x\n".repeat(self.lines.unwrap_or(1).into()))],
            ))
        } else if let Some(path) = &self.workflow {
            let script = files::read_text(path)?
                .with_context(|| format!("there is no {}", path.display()))?;
            Action::Workflow(Workflow::Script(script))
        } else if self.agent.is_some() {
            Action::Delegate(Delegate {
                agent_type: self.agent.clone(),
                model: self.model.clone(),
                effort: self.effort.clone(),
            })
        } else if self.steps.is_some() {
            Action::Look
        } else if self.cold.is_some() {
            return Ok(Moment::Prompt { typed: Some(String::new()) });
        } else if let Some(command) = self.command.clone().filter(|command| command != "-") {
            shell(command)
        } else {
            let mut bytes = Vec::new();
            std::io::stdin().take(16 << 20).read_to_end(&mut bytes)?;
            shell(crate::sys::content::decode(&bytes).replace("\r\n", "\n"))
        };
        Ok(Moment::BeforeTool(action))
    }

    /// The event, and a session in memory to play it in.
    fn scene(&self) -> Result<(Event, Context)> {
        let folders = self.host.folders()?;
        let cwd = current_folder()?;
        let mut event =
            Event::new(&folders.host.traits().client, &cwd.to_string_lossy(), self.moment()?);
        event.caller.role = self.role.clone().filter(|role| role != "main");
        if event.caller.is_main() {
            event.caller.model = Some(MAIN_MODEL.to_owned());
        }
        let mut config = store::config::load(&folders, &cwd);
        config.use_preset(self.preset.unwrap_or(config.gate.preset));
        let mut context = Context { config: config.into(), ..Context::imagined(folders) };
        let time = context.now - 2 * HOUR;
        context.latest_request = self.cold.map(|tokens| Request {
            model: MAIN_MODEL.to_owned(),
            tokens,
            time,
            cached_for: HOUR,
        });
        Ok((event, context))
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let (event, context) = arguments.scene()?;
    let mut state = State::default();
    let decision = play(arguments, &event, &context, &mut state);
    let facts = Inquiry::new(&context, &event);
    let finding = decision.findings.first().filter(|finding| finding.verdict > Verdict::Pass);
    let counted = !state.turn.files.is_empty();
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
        "preset": facts.config().gate.preset,
        }));
    }
    let style = match decision.verdict() {
        Verdict::Deny | Verdict::Hold => BAD,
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
        "verdict  {}{}\npreset   {}\n",
        paint(style, decision.verdict().name()),
        rule.unwrap_or_default(),
        facts.config().gate.preset.name()
    );
    if arguments.command.is_some() || arguments.file.is_some() {
        text += &format!("class    {class}\n");
    }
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

/// Each call has a round trip to itself.
fn play(arguments: &Arguments, event: &Event, context: &Context, state: &mut State) -> Decision {
    let mut decision = Decision::default();
    for _ in 0..arguments.steps.unwrap_or(arguments.times) {
        decision = engine::rehearse(event, context, state);
        let Moment::BeforeTool(action) = &event.moment else { continue };
        let has_run = decision.verdict() < Verdict::Ask;
        let calls = if has_run && action.is_work() { vec![Action::Look] } else { Vec::new() };
        let mut end = Event::new(event.client, &event.cwd, Moment::RoundTrip(calls));
        end.caller.role.clone_from(&event.caller.role);
        let after = engine::rehearse(&end, context, state);
        if arguments.steps.is_some() && decision.verdict() == Verdict::Pass {
            decision = after;
        }
        if decision.findings.first().is_some_and(|one| one.is_labour) {
            break;
        }
    }
    decision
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
