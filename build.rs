//! Linker settings that must hold however fable is installed.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = |name: &str| std::env::var(format!("CARGO_CFG_TARGET_{name}")).unwrap_or_default();
    if target("OS") == "windows" {
        // The shell reader counts on the 8 MB of stack that other systems give; see `shell/limits.rs`.
        let flag = if target("ENV") == "msvc" { "/STACK:" } else { "-Wl,--stack," };
        println!("cargo::rustc-link-arg-bins={flag}{}", 8 << 20);
    }
    if target("OS") != "linux" || target("ENV") != "gnu" {
        return;
    }
    // The rest makes the hook start faster. See src/sys/entry.rs.
    println!("cargo::rustc-cfg=own_entry");
    if !target("FEATURE").contains("crt-static") {
        // Relocating the tables of crates that the hook never calls costs as much as a whole start.
        println!("cargo::rustc-link-arg-bin=fable=-no-pie");
    }
}
