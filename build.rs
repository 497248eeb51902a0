//! Links the binary without PIE on Linux. Relocating the tables of crates that the hook never
//! calls would otherwise cost as much as starting an empty program, on every tool call.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let setting = |name: &str| env::var(format!("CARGO_CFG_{name}")).unwrap_or_default();
    let linux_gnu = setting("TARGET_OS") == "linux" && setting("TARGET_ENV") == "gnu";
    let already_static = setting("TARGET_FEATURE").contains("crt-static");
    if linux_gnu && !already_static {
        println!("cargo::rustc-link-arg-bins=-no-pie");
        // Linking the unwinder in spares loading libgcc_s.
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
}
