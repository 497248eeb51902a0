//! Link settings that make the hook start faster on Linux, however fable is installed.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=hot.ld");
    let setting = |name: &str| env::var(name).unwrap_or_default();
    if setting("CARGO_CFG_TARGET_OS") != "linux" || setting("CARGO_CFG_TARGET_ENV") != "gnu" {
        return;
    }
    if !setting("CARGO_CFG_TARGET_FEATURE").contains("crt-static") {
        // Relocating the tables of crates that the hook never calls costs as much as a whole start.
        println!("cargo::rustc-link-arg-bins=-no-pie");
        // Linking the unwinder in spares loading libgcc_s.
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
    // GNU ld and lld read this script; a linker of the user's own choosing, such as mold, may not.
    let flags = setting("CARGO_ENCODED_RUSTFLAGS");
    let has_own_linker =
        flags.contains("-ld") || flags.contains("linker") || !setting("RUSTC_LINKER").is_empty();
    if setting("PROFILE") == "release" && !has_own_linker {
        println!("cargo::rustc-link-arg-bins=-T{}/hot.ld", setting("CARGO_MANIFEST_DIR"));
    }
}
