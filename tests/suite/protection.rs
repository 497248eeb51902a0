//! These commands are only ever judged. None may be executed.

use crate::support::{Home, bash, by, merged, write};

#[test]
fn no_agent_may_weaken_the_gate() {
    let home = Home::installed(&[]);
    home.put(".claude/fable.toml", "");
    home.link("shortcut", home.at("~/.claude/.fable-state"));
    let commands = [
        "fable off",
        "~/.cargo/bin/fable off --host claude",
        "sudo env A=1 bash -c 'fable uninstall'",
        "fable allow 9",
        "fable policy yolo --role main",
        "echo {} | fable hook",
        "cargo uninstall fable",
        "claude plugin disable fable@skills-dir",
        "FABLE=off claude -p go",
        "export FABLE=0; claude -p go",
        "echo {} | fable",
        "echo off > ~/.claude/.fable-state",
        "echo off > shortcut",
        "cd $HOME/.claude && rm .fable-state",
        "rm -rf ~/.claude/fable",
        "rm -rf ~/.claude/*",
        "rm -f ~/.claude/fable/state/*.json",
        "find ~/.claude/fable/state -type f -delete",
        "mv ~/.claude /tmp/x",
        "ln -sf empty.md ~/.claude/fable/active.md",
        "chmod 000 ~/.claude/.fable-state",
        "sed -i s/2/9/ .claude/fable.toml",
        "rm -r .claude",
        "cp x ~/.codex/.fable-state",
        "python3 -c \"import os; open(os.path.expanduser('~/.claude/.fable-state'), 'w')\"",
    ];
    for command in commands {
        println!("{command}");
        home.bash(command).denies("protection").says("they can ");
        home.hook(&by("executor", bash(command))).denies("protection");
    }
    for file in [
        "~/.claude/.fable-state",
        "~/.claude/fable/config.toml",
        "~/.claude/fable/state/s1.json",
        "~/.claude/fable/active.md",
        ".claude/fable.toml",
    ] {
        home.hook(&by("executor", write(home.at(file)))).denies("protection").says("themselves");
    }
}

#[test]
fn looking_and_unrelated_changes_pass() {
    let home = Home::installed(&[]);
    let commands = [
        "fable status",
        "fable on",
        "fable policy --role runner",
        "fable off --help",
        "fable uninstall --dry-run",
        "cat ~/.claude/.fable-state",
        "echo 'fable off'",
        "git commit -m 'fable off'",
        "cp ~/.claude/fable/config.toml /tmp/copy.toml",
        "rm -rf fable target",
        "rm ~/.claude/plans/*.md",
        "find ~/.claude -name '*.tmp' -delete",
    ];
    commands
        .iter()
        .for_each(|command| assert_eq!(home.bash(command).verdict(), "pass", "{command}"));
    home.write("~/.claude/fable/fable.md").passes();
    home.write("fable/config.toml").passes();
}

#[test]
fn warn_mode_and_a_cheap_main_model_do_not_lift_it() {
    let home = Home::configured("[gate]\nmode = \"warn\"");
    home.bash("fable off").denies("protection");
    home.hook(&merged(bash("fable off"), &serde_json::json!({ "model": "haiku" })))
        .denies("protection");
}

#[test]
fn the_file_behind_a_symlinked_config_is_guarded_too() {
    let home = Home::on();
    home.put("~/dotfiles/gate.toml", "[gate]\nlimit = 1");
    home.link("~/.claude/fable/config.toml", home.at("~/dotfiles/gate.toml"));
    home.write("~/dotfiles/gate.toml").denies("protection").says("themselves");
    home.bash("sed -i s/1/9/ ~/dotfiles/gate.toml").denies("protection");
    home.write("~/dotfiles/other.toml").passes();
}
