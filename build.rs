//! Linker settings that must hold however fable is installed.

use std::{env, fs, io};

/// Modules and crates that a typical hook call never enters, in the order in which they are taken
/// out of its way. A stale name costs only speed, which `tests/speed/faults` watches.
const COMMANDS: &str = "fable::cli fable::usage fable::replay fable::launcher";
const SELDOM_RUN: &str = "
    fable::setup fable::transcript fable::week fable::prices fable::ui fable::store::log
    fable::shell::script fable::shell::powershell
    fable::undo::history fable::undo::restore fable::undo::steps fable::undo::timeline
    fable::undo::view fable::undo::noting fable::undo::tree fable::undo::listing
    fable::undo::discards core::slice::sort core::num::flt2dec core::num::dec2flt
    std::backtrace_rs std::thread std::process std::sys::process std::sync::mpmc
    addr2line gimli miniz_oxide rustc_demangle encoding_rs::variant jiff jiff_core poshtree ruzstd
    similar clap_builder clap_complete clap_mangen console indicatif jsonc_parser toml_edit walkdir
    rmcp futures_util schemars tokio tokio_util tracing";
/// Shared code, which may bear the name of whichever crate used it first.
const SHARED: &str = "
    alloc::raw_vec alloc::str alloc::borrow alloc::collections::btree::map core::str indexmap
    serde_json::value::Value drop_slow allocate_for_slice";
const FOR_EDITS: &str = "fable::undo fable::session fable::roles saphyr_parser";
/// Parts of the names of the static C library's files.
const SELDOM_RUN_IN_LIBC: &str = "
    -sse2 -ssse3 -sse4_2 -rtm wcs printf scanf strto gconv iconv locale fileops nss
    pthread_create spawn dl-open dl-close dl-lookup dl-cache tz mul divrem gettext _fp";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let target = |name: &str| setting(&format!("CARGO_CFG_TARGET_{name}"));
    if target("OS") == "windows" {
        // The shell reader counts on the 8 MB of stack that other systems give; see `shell/limits.rs`.
        let flag = if target("ENV") == "msvc" { "/STACK:" } else { "-Wl,--stack," };
        println!("cargo::rustc-link-arg-bins={flag}{}", 8 << 20);
    }
    if target("OS") != "linux" || target("ENV") != "gnu" {
        return Ok(());
    }
    // The rest makes the hook start faster. See src/sys/entry.rs.
    println!("cargo::rustc-cfg=own_entry");
    if !target("FEATURE").contains("crt-static") {
        // Relocating the tables of crates that the hook never calls costs as much as a whole start.
        println!("cargo::rustc-link-arg-bin=fable=-no-pie");
    }
    // GNU ld and lld read the script. A linker that somebody has chosen, such as mold, may not.
    let flags = setting("CARGO_ENCODED_RUSTFLAGS");
    let is_usual_linker = !flags.contains("link") && setting("RUSTC_LINKER").is_empty();
    if setting("PROFILE") == "release" && is_usual_linker {
        let script = format!("{}/order.ld", setting("OUT_DIR"));
        fs::write(&script, link_order())?;
        println!("cargo::rustc-link-arg-bin=fable=-T{script}");
    }
    Ok(())
}

fn setting(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

/// A function goes with the first pattern that it matches. What is left is mostly the hook's.
fn link_order() -> String {
    let in_libc = |part| format!("*libc.a:*{part}*(.text*)");
    let libc: Vec<String> = SELDOM_RUN_IN_LIBC.split_whitespace().map(in_libc).collect();
    format!(
        "SECTIONS {{
            .text.commands : {{ {} }}
            .text.shared : {{ {} }}
            .text.seldom : {{ {} {} *libm*.a:*(.text*) }}
            .text.edits : {{ {} }}
        }} INSERT BEFORE .text;\n",
        functions_of(COMMANDS),
        functions_of(SHARED),
        functions_of(SELDOM_RUN),
        libc.join(" "),
        functions_of(FOR_EDITS),
    )
}

/// A symbol spells `fable::cli` as `5fable3cli`. With `v0` mangling, so does generic code made for it.
fn functions_of(modules: &str) -> String {
    let pattern = |module: &str| {
        let names: Vec<_> =
            module.split("::").map(|name| format!("{}{name}", name.len())).collect();
        format!(".text.*{}*", names.concat())
    };
    format!("*({})", modules.split_whitespace().map(pattern).collect::<Vec<_>>().join(" "))
}
