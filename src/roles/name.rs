//! Roles' names, which match as loosely as Claude Code matches them.

/// The one spelling under which a role is stored and looked up.
pub fn role_key(name: &str) -> String {
    name.trim().trim_start_matches("fable:").to_lowercase().replace([' ', '_'], "-")
}

/// The client ignores case and separators in `subagent_type`.
pub fn same_name(one: &str, other: &str) -> bool {
    let letters = |name: &str| name.to_lowercase().replace([' ', '-', '_'], "");
    letters(one) == letters(other)
}

pub fn check_name(name: &str) -> anyhow::Result<()> {
    let is_plain = name.starts_with(char::is_alphabetic)
        && name.chars().all(|c| c.is_alphanumeric() || c == '-');
    anyhow::ensure!(is_plain, "a role's name is made of letters, digits and dashes");
    Ok(())
}
