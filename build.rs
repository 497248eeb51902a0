//! Settings that make the hook start faster on Linux, however fable is installed. They apply to the
//! `fable` binary alone.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = |name: &str| std::env::var(format!("CARGO_CFG_TARGET_{name}")).unwrap_or_default();
    if target("OS") != "linux" || target("ENV") != "gnu" {
        return;
    }
    // See src/sys/entry.rs.
    println!("cargo::rustc-cfg=own_entry");
    if !target("FEATURE").contains("crt-static") {
        // Relocating the tables of crates that the hook never calls costs as much as a whole start.
        println!("cargo::rustc-link-arg-bin=fable=-no-pie");
    }
}
