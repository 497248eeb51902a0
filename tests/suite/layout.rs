//! The shape that ARCHITECTURE.md describes.

use crate::support::fixture;

/// Each module, and the only ones that it may import. A longer name wins over its start.
const IMPORTS: &[(&str, &str)] = &[
    ("sys", ""),
    ("ui", "sys"),
    ("shell", "sys::paths"),
    ("roles", ""),
    ("prices", ""),
    ("config", "sys ui prices roles"),
    ("gate", "sys::paths ui shell roles config"),
    ("host", "sys ui shell roles config gate"),
    ("store", "sys ui config gate host"),
    ("session", "sys gate host store"),
    ("undo", "sys ui shell config gate host store session"),
    ("transcript", "sys ui prices roles config gate host"),
    ("week", "sys ui prices config host store transcript"),
    ("engine", "sys ui prices shell roles config gate host store session undo transcript week"),
    ("hook", "sys ui config gate host store session engine week"),
    ("usage", "sys ui prices shell config gate host store transcript engine week"),
    ("replay", "sys ui prices roles config gate host store session transcript engine usage week"),
    ("launcher", "sys ui roles config host store"),
    (
        "agent",
        "sys ui shell prices roles config gate host store session undo transcript engine setup",
    ),
    ("setup", "sys ui roles config gate host store session week"),
    (
        "cli",
        "sys ui shell roles launcher config gate host store session undo transcript engine hook usage replay setup week",
    ),
];

/// Each source file's path as a module's, with its code less the comments.
fn sources() -> Vec<(String, String)> {
    let root = fixture("../src");
    let files = walkdir::WalkDir::new(&root)
        .sort_by_file_name()
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    let source = |entry: walkdir::DirEntry| {
        let name = entry.path().strip_prefix(&root).unwrap().to_str().unwrap().replace('/', "::");
        let text = std::fs::read_to_string(entry.path()).unwrap();
        (
            name,
            text.lines()
                .filter(|line| !line.trim().starts_with("//"))
                .collect::<Vec<_>>()
                .join("\n"),
        )
    };
    files.map(source).collect()
}

fn module_of(path: &str) -> Option<(&'static str, &'static str)> {
    IMPORTS
        .iter()
        .copied()
        .filter(|(name, _)| path.starts_with(name))
        .max_by_key(|(name, _)| name.len())
}

#[test]
fn src_has_no_loose_files() {
    let loose = sources().into_iter().map(|(name, _)| name).filter(|name| !name.contains("::"));
    assert_eq!(loose.collect::<Vec<_>>(), ["lib.rs", "main.rs"]);
}

#[test]
fn imports_point_one_way() {
    let mut seen = 0;
    for (file, code) in sources().iter().filter(|(name, _)| name.contains("::")) {
        let (own, allowed) =
            module_of(file).unwrap_or_else(|| panic!("{file} is in no known module"));
        assert!(!code.contains("super::super"), "{file} must say `crate::`");
        assert!(
            !(file.ends_with("::mod.rs")
                && file.matches("::").count() == 1
                && code.contains("super::")),
            "{file} must say `crate::`"
        );
        for path in code.split("crate::").skip(1) {
            let (target, _) =
                module_of(path).unwrap_or_else(|| panic!("{file}: import one module a line"));
            let is_allowed =
                |one: &str| one == target || (one.contains("::") && path.starts_with(one));
            assert!(
                target == own || allowed.split(' ').any(is_allowed),
                "{file} imports {path:.40}"
            );
            seen += 1;
        }
    }
    assert!(seen > 300);
}

#[test]
fn only_sys_knows_the_system_and_the_environment() {
    let of_the_system = [
        "std::env",
        "std::os",
        "libc::",
        "rustix::",
        "signal_hook",
        "(unix",
        "(windows",
        "target_os",
        "target_env",
        "target_family",
    ];
    let of_the_world = [
        "std::fs",
        "std::io",
        "std::process",
        "SystemTime",
        ".exists()",
        ".is_dir()",
        ".is_symlink()",
    ];
    for (file, code) in sources().iter().filter(|(name, _)| !name.starts_with("sys::")) {
        let is_pure = ["gate", "shell", "config"].iter().any(|module| file.starts_with(module));
        for word in of_the_system.iter().chain(of_the_world.iter().filter(|_| is_pure)) {
            assert!(!code.contains(word), "{file} uses {word}");
        }
    }
}
