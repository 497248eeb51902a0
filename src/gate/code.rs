//! Which files are code.

use super::Facts;
use crate::config::{Config, Treatment};
use crate::shell::PathPattern;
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

pub fn is_code(path: &PathPattern, config: &Config, facts: &dyn Facts) -> bool {
    kind(path, config, facts) == Kind::Code
}

/// By its name alone.
pub fn is_named_like_code(path: &PathPattern, config: &Config) -> bool {
    by_name(path, config) == Kind::Code
}

pub fn kind(path: &PathPattern, config: &Config, facts: &dyn Facts) -> Kind {
    let by_name = by_name(path, config);
    // `notes.txt` may be a symlink to `app.py`.
    let real =
        path.known().map_or_else(|| path.clone(), |path| PathPattern::exact(facts.real_path(path)));
    let kind = if by_name == Kind::Other { self::by_name(&real, config) } else { by_name };
    if kind != Kind::Other && is_exempt(&real.to_string(), config, facts) {
        Kind::Other
    } else {
        kind
    }
}

fn by_name(path: &PathPattern, config: &Config) -> Kind {
    let name = path.name();
    let mut extensions =
        EXTENSIONS.iter().copied().chain(config.gate.extensions.iter().map(String::as_str));
    let extension = name.extension();
    let may_be_code = match &extension {
        Some(extension) if extension.known().is_some() => {
            // A configured extension may have several parts, as `yaml.j2` does.
            let ends_with = |known: &str| {
                name.end().strip_suffix(known).is_some_and(|stem| stem.ends_with('.'))
            };
            return if extensions.any(ends_with) { Kind::Code } else { Kind::Other };
        }
        Some(extension) => extensions.any(|known| extension.could_be(known)),
        None => name.known().is_none() && name.end().is_empty(),
    };
    if !may_be_code || NEVER_CODE.iter().any(|start| name.start().starts_with(start)) {
        Kind::Other
    } else if extension.unwrap_or(name).is_list() {
        Kind::UnknownList
    } else {
        Kind::Unknown
    }
}

fn is_exempt(path: &str, config: &Config, facts: &dyn Facts) -> bool {
    let gate = &config.gate;
    if gate.scratch == Treatment::Code && gate.exempt.is_empty() {
        return false;
    }
    let project = facts.project();
    let configured =
        config.project.as_ref().map(|folder| facts.real_path(&folder.to_string_lossy()));
    let is_scratch = || facts.places().is_temporary(path) && !paths::is_within(&project, path);
    (gate.scratch == Treatment::Free && is_scratch())
        || configured
            .iter()
            .chain([&project])
            .any(|root| crate::config::covers(&gate.exempt, root, path))
}
