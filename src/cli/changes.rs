//! Which changes `diff` and `undo` are about.

use anyhow::{Result, ensure};
use clap::Args;

use super::{HostChoice, current_folder};
use crate::sys::files;
use crate::ui::text::{printable, shell_quote};
use crate::undo::{History, Request, Scope};

#[derive(Args)]
pub struct Changes {
    /// A turn's number in `fable checkpoints` [default: the latest], then any files or folders
    #[arg(value_name = "N] [PATH")]
    words: Vec<String>,
    /// That turn alone: keep later ones where they do not overlap
    #[arg(long)]
    only: bool,
    /// One agent's changes: its role, or words of its task
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    agent: Option<String>,
    #[command(flatten)]
    host: HostChoice,
}

impl Changes {
    fn turn(&self) -> Option<u64> {
        self.words.first()?.parse().ok()
    }

    fn paths(&self) -> &[String] {
        &self.words[usize::from(self.turn().is_some())..]
    }

    pub fn find(&self) -> Result<(History, Request)> {
        let cwd = current_folder()?;
        // The last part may be a link that is itself meant.
        let absolute = |path: &String| {
            let path = cwd.join(path);
            let real = path.parent().zip(path.file_name()).map_or_else(
                || files::real_path(&path),
                |(folder, name)| files::real_path(folder).join(name),
            );
            crate::sys::paths::text(&real)
        };
        let request = Request {
            turn: self.turn(),
            only: self.only,
            agent: self.agent.clone(),
            paths: self.paths().iter().map(absolute).collect(),
        };
        Ok((History::find(self.host.host, &cwd)?, request))
    }

    /// The same choice as a command, with the turn's number.
    pub fn command(&self, scope: &Scope) -> String {
        let mut words = vec![format!("fable undo {}", scope.first().header.number)];
        words.extend(self.paths().iter().map(|path| shell_quote(path)));
        words.extend(self.only.then(|| "--only".to_owned()));
        words.extend(self.agent.iter().map(|agent| format!("--agent {}", shell_quote(agent))));
        printable(&words.join(" "))
    }
}

/// Words of a task must single out one agent.
pub fn check_agent(scope: &Scope) -> Result<()> {
    let Some(wanted) = &scope.request.agent else { return Ok(()) };
    let names = |only_matching: bool| {
        let agents = scope.touches().filter(|touch| !only_matching || scope.is_by_agent(touch));
        let name = |by: &str, task: Option<&String>| {
            task.map_or_else(|| by.to_owned(), |task| format!("{by}: {task}"))
        };
        agents
            .map(|touch| name(&touch.by, touch.task.as_ref().or(touch.agent.as_ref())))
            .collect::<std::collections::BTreeSet<_>>()
    };
    let matching = names(true);
    let all = || {
        names(matching.len() > 1)
            .into_iter()
            .map(|name| format!("\n  {name}"))
            .collect::<Vec<_>>()
            .concat()
    };
    ensure!(
        !matching.is_empty(),
        "no agent of turn {} matches `{wanted}`; these changed files:{}",
        scope.first().header.number,
        all()
    );
    ensure!(matching.len() == 1 || scope.is_role, "`{wanted}` matches several agents:{}", all());
    Ok(())
}
