//! `./install`, with a stand-in for cargo that "builds" the binary under test.

use crate::support::{Home, Outcome, finish, fixture, start};

/// Fails a static build, as on a machine with no static libc.
const CARGO: &str = r#"#!/bin/sh
[ "$1" = install ] || exit 0
[ -z "$RUSTFLAGS" ] || exit 1
while [ "$1" != --root ]; do shift; done
mkdir -p "$2/bin" && cp "$BUILT" "$2/bin/fable"
"#;

fn with_cargo() -> Home {
    let mut home = Home::new();
    home.put_program("~/tools/cargo", CARGO);
    home.set("PATH", format!("{}:/usr/bin:/bin", home.at("~/tools").display()));
    home.set("BUILT", home.binary.clone());
    home.set("CARGO_TARGET_DIR", home.at("~/target"));
    home
}

fn install(home: &Home, arguments: &[&str]) -> Outcome {
    finish(start(home.command("sh").arg(fixture("../install")).args(arguments), ""))
}

#[test]
fn it_falls_back_installs_switches_on_and_explains_the_path() {
    let home = with_cargo();
    install(&home, &["--dry-run"]).succeeds().says("nothing was changed");
    assert!(!home.has("~/.claude") && !home.has("~/.cargo"));
    install(&home, &[])
        .succeeds()
        .says("default link mode")
        .says("fable is on")
        .omits("run `fable on`")
        .says("not on your PATH");
    assert_eq!(
        home.json("~/.claude/settings.json")["hooks"]["PreToolUse"][0]["hooks"][0]["command"],
        home.at("~/.cargo/bin/fable").to_str().unwrap()
    );
}

#[test]
fn the_old_toggle_script_is_saved_or_named_as_a_shadow() {
    let mut home = with_cargo();
    home.set("CARGO_INSTALL_ROOT", home.at("~/my root"));
    home.put_program("~/my root/bin/fable", "#!/bin/sh\n# old");
    home.put_program("~/tools/fable", "#!/bin/sh\n# older");
    install(&home, &[])
        .succeeds()
        .says("fable.old")
        .says("tools/fable comes first on your PATH and shadows");
    install(&home, &[]).succeeds().omits("Saved");
    assert_eq!(home.read("~/my root/bin/fable.old"), "#!/bin/sh\n# old");
}

#[test]
fn a_missing_toolchain_is_explained() {
    let home = with_cargo();
    home.put_program("~/tools/cargo", "#!/bin/sh\nexit 127");
    install(&home, &[]).fails().says("rustup.rs");
}

#[test]
fn a_first_install_ends_with_a_replay_if_there_is_history() {
    install(&with_cargo(), &[]).succeeds().omits("transcripts").omits("Replayed");
    let home = with_cargo();
    crate::support::history::History::new("s").prompt("go").work(3).answer().save(&home);
    install(&home, &[]).succeeds().says("modelled on 1 turn");
    install(&home, &[]).succeeds().omits("Replayed");
}
