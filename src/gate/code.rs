//! Which files are code.

use super::Facts;
use crate::config::{Config, Scratch};
use crate::shell::partial::{self, MEMBER};
use crate::sys::paths;

#[rustfmt::skip]
const EXTENSIONS: &[&str] = &[
    "py", "pyi", "pyx", "ipynb", "ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs", "coffee",
    "vue", "svelte", "astro", "html", "htm", "css", "scss", "sass", "less", "styl",
    "rs", "go", "zig", "nim", "c", "h", "cc", "cpp", "cxx", "hh", "hpp", "hxx", "cu", "cuh", "asm",
    "swift", "m", "mm", "dart", "java", "kt", "kts", "scala", "groovy", "clj", "cljs", "cljc",
    "cs", "fs", "fsx", "vb", "rb", "erb", "php", "pl", "pm", "lua", "r", "jl", "f90",
    "ex", "exs", "erl", "hrl", "hs", "ml", "mli", "elm", "sol", "gd", "sql",
    "sh", "bash", "zsh", "fish", "ps1", "psm1", "bat",
];

/// Names that are never code however they go on, as in `Dockerfile*`.
const NEVER_CODE: [&str; 8] =
    ["dockerfile", "makefile", "readme", "license", "changelog", "gemfile", ".env", "requirements"];

#[derive(PartialEq, Clone, Copy)]
pub enum Kind {
    Code,
    Other,
    /// An item of a list that may hold code.
    UnknownList,
    Unknown,
}

pub fn kind(path: &str, config: &Config, facts: &dyn Facts) -> Kind {
    let by_name = by_name(path, config);
    // `notes.txt` may be a symlink to `app.py`.
    let real = if partial::is_known(path) { facts.real_path(path) } else { path.to_owned() };
    let kind = if by_name == Kind::Other { self::by_name(&real, config) } else { by_name };
    if kind != Kind::Other && is_exempt(&real, config, facts) { Kind::Other } else { kind }
}

fn by_name(path: &str, config: &Config) -> Kind {
    let name = partial::file_name(path).to_lowercase();
    let mut extensions =
        EXTENSIONS.iter().copied().chain(config.gate.extensions.iter().map(String::as_str));
    let may_be_code = match name.rsplit_once('.') {
        Some((_, extension)) if partial::is_known(extension) => {
            // A configured extension may have several parts, as `yaml.j2` does.
            let ends_with =
                |known: &str| name.strip_suffix(known).is_some_and(|stem| stem.ends_with('.'));
            return if extensions.any(ends_with) { Kind::Code } else { Kind::Other };
        }
        Some((_, extension)) => extensions.any(|known| partial::could_be(extension, known)),
        None => name.ends_with(partial::is_gap),
    };
    if !may_be_code || NEVER_CODE.iter().any(|start| name.starts_with(start)) {
        Kind::Other
    } else if name.rsplit('.').next().is_some_and(|end| end.contains(MEMBER)) {
        Kind::UnknownList
    } else {
        Kind::Unknown
    }
}

fn is_exempt(path: &str, config: &Config, facts: &dyn Facts) -> bool {
    let gate = &config.gate;
    if gate.scratch == Scratch::Code && gate.exempt.is_empty() {
        return false;
    }
    let project = facts.project();
    let configured =
        config.project.as_ref().map(|folder| facts.real_path(&folder.to_string_lossy()));
    let is_scratch = || facts.places().is_temporary(path) && !paths::is_within(&project, path);
    (gate.scratch == Scratch::Free && is_scratch())
        || configured
            .iter()
            .chain([&project])
            .any(|root| paths::matches_any(&gate.exempt, root, path))
}
