//! Lists of globs, read as `.gitignore` reads its lines, with `{a,b}` as well.

use std::path::Path;
use std::sync::OnceLock;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

#[derive(Clone, Default, serde::Serialize)]
#[serde(transparent)]
pub struct Globs {
    lines: Vec<String>,
    /// Compiling costs more than a whole call, so it waits for the first path.
    #[serde(skip)]
    compiled: OnceLock<Gitignore>,
}

fn builder(lines: &[String]) -> Result<GitignoreBuilder, ignore::Error> {
    let mut builder = GitignoreBuilder::new(".");
    builder.allow_unclosed_class(false);
    for line in lines {
        builder.add_line(None, line.trim_start_matches("./"))?;
    }
    Ok(builder)
}

impl Globs {
    pub fn new(lines: Vec<String>) -> Result<Self, ignore::Error> {
        builder(&lines)?;
        Ok(Self { lines, compiled: OnceLock::new() })
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// `relative` is the path from the folder that the globs are for. A glob that starts with a
    /// slash may also spell the `absolute` path.
    pub fn cover(&self, relative: &str, absolute: &str) -> bool {
        let anchored = || {
            let lines = self.lines.iter().filter(|line| line.starts_with(['/', '!']));
            Self { lines: lines.cloned().collect(), compiled: OnceLock::new() }
        };
        self.matches(relative)
            || (self.lines.iter().any(|line| line.starts_with('/')) && anchored().matches(absolute))
    }

    fn matches(&self, path: &str) -> bool {
        let compile = || builder(&self.lines)?.build();
        let compiled =
            || self.compiled.get_or_init(|| compile().unwrap_or_else(|_| Gitignore::empty()));
        // As in git, nothing inside a covered folder can be taken back with `!`.
        let mut ancestors = Path::new(path.trim_start_matches('/')).ancestors().enumerate();
        !self.is_empty()
            && ancestors.any(|(up, one)| {
                one.file_name().is_some() && compiled().matched(one, up > 0).is_ignore()
            })
    }
}
