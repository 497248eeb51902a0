//! Approval policies, and which one holds for a role.

use std::collections::BTreeMap;

use crate::roles::{self, role_key};

/// From loosest to strictest.
#[derive(
    Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, clap::ValueEnum, serde::Deserialize,
)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
pub enum Policy {
    /// Add nothing to the client's own permissions
    #[value(alias = "yolo")]
    #[serde(alias = "yolo")]
    Host,
    /// Deny dangerous commands
    #[value(aliases = ["on_fail", "on-fail"])]
    #[serde(alias = "on_fail")]
    Auto,
    /// Also ask before commands that are not read-only
    #[value(alias = "auto-edit")]
    AutoEdit,
    /// Also ask before edits
    #[value(alias = "on-request")]
    OnRequest,
    /// Deny all but read-only commands
    Never,
}

impl Policy {
    pub const NAMES: [(&str, Self); 7] = [
        ("host", Self::Host),
        ("auto", Self::Auto),
        ("auto_edit", Self::AutoEdit),
        ("on_request", Self::OnRequest),
        ("never", Self::Never),
        ("yolo", Self::Host),
        ("on_fail", Self::Auto),
    ];

    pub fn next_looser(self) -> Self {
        Self::NAMES[(self as usize).saturating_sub(1)].1
    }

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }
}

/// Any agent's name is a valid key, so only a name one slip away from one of ours is taken for a typo.
pub fn check_role_key(key: &str) -> Result<(), String> {
    let ours = roles::all().map(|role| role.name).chain(["default", "main"]);
    let near = ours.into_iter().find(|name| {
        name.len().abs_diff(key.len()) < 2
            && !key.ends_with(|c: char| c.is_ascii_digit())
            && strsim::damerau_levenshtein(name, key) == 1
    });
    near.map_or(Ok(()), |name| Err(format!("unknown role `{key}`; did you mean `{name}`?")))
}

#[derive(Clone, Default)]
pub struct Policies {
    pub user: BTreeMap<String, Policy>,
    /// One for each project file at or above the working folder.
    pub projects: Vec<BTreeMap<String, Policy>>,
}

impl Policies {
    pub fn of_user(&self, role: &str) -> Policy {
        Self::pick(&self.user, role)
    }

    /// A project can only tighten what the user chose.
    pub fn of(&self, role: &str) -> Policy {
        self.projects
            .iter()
            .map(|project| Self::pick(project, role))
            .fold(self.of_user(role), Policy::max)
    }

    /// The keys that any file sets, perhaps more than once.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.user.keys().chain(self.projects.iter().flat_map(BTreeMap::keys)).map(String::as_str)
    }

    fn pick(policies: &BTreeMap<String, Policy>, role: &str) -> Policy {
        policies
            .get(&role_key(role))
            .or_else(|| policies.get("default"))
            .copied()
            .unwrap_or(Policy::Host)
    }
}
