//! Keeps a thread, and every process that it starts, from writing files.

use std::path::Path;

#[cfg(target_os = "linux")]
fn rules() -> Result<landlock::RulesetCreated, landlock::RulesetError> {
    use landlock::{ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr};
    // Before the third version, a file could still be truncated.
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(ABI::V3))?
        .create()
}

#[cfg(target_os = "linux")]
pub fn is_available() -> bool {
    rules().is_ok()
}

/// For the rest of this thread's life.
#[cfg(target_os = "linux")]
pub fn write_only_in(folder: &Path) -> anyhow::Result<()> {
    use landlock::{ABI, AccessFs, RulesetCreatedAttr, path_beneath_rules};
    let writable =
        path_beneath_rules([folder, Path::new("/dev/null")], AccessFs::from_write(ABI::V3));
    rules()?.add_rules(writable)?.restrict_self()?;
    Ok(())
}

#[cfg(not(target_os = "linux"))]
pub fn is_available() -> bool {
    false
}

#[cfg(not(target_os = "linux"))]
pub fn write_only_in(_: &Path) -> anyhow::Result<()> {
    anyhow::bail!("this system has no Landlock")
}
