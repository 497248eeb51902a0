//! Link settings that make the hook start faster on Linux, however fable is installed.

use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=tests/speed/hot.ld");
    let setting = |name: &str| env::var(name).unwrap_or_default();
    if setting("CARGO_CFG_TARGET_OS") != "linux" || setting("CARGO_CFG_TARGET_ENV") != "gnu" {
        return Ok(());
    }
    println!("cargo::rustc-cfg=own_entry");
    if !setting("CARGO_CFG_TARGET_FEATURE").contains("crt-static") {
        // Relocating the tables of crates that the hook never calls costs as much as a whole start.
        println!("cargo::rustc-link-arg-bin=fable=-no-pie");
    }
    // GNU ld and lld read this script; a linker of the user's own choosing, such as mold, may not.
    let flags = setting("CARGO_ENCODED_RUSTFLAGS");
    let has_own_linker =
        flags.contains("-ld") || flags.contains("linker") || !setting("RUSTC_LINKER").is_empty();
    if setting("PROFILE") == "release" && !has_own_linker {
        // Cargo keeps this line when the sources move, so it must not point into them.
        let script = format!("{}/hot.ld", setting("OUT_DIR"));
        fs::write(&script, fs::read("tests/speed/hot.ld")?)?;
        println!("cargo::rustc-link-arg-bin=fable=-T{script}");
    }
    Ok(())
}
