use crate::support::{Home, bash, finish, json_fixture};

#[test]
fn nothing_but_a_denial_exits_2() {
    let home = Home::on();
    for wrong in [
        &["nonsense"][..],
        &["--nonsense"],
        &["hook", "--host", "nonsense"],
        &["allow"],
        &["explain"],
        &["report", "--by", "x"],
    ] {
        home.run(wrong).fails();
    }
}

#[test]
fn with_no_home_commands_say_so_and_the_hook_passes() {
    let mut home = Home::new();
    home.env.remove("HOME");
    for command in [
        "install",
        "uninstall",
        "on",
        "off",
        "status",
        "config",
        "log",
        "report",
        "checkpoints",
        "undo",
        "policy",
        "roles",
        "mcp",
    ] {
        home.run(&[command]).fails().says("HOME");
    }
    home.hook(&bash("echo 1 > a.py")).passes();
}

#[test]
fn version_help_completions_and_man_page() {
    let home = Home::new();
    home.run(&["--version"])
        .succeeds()
        .says(json_fixture("../.claude-plugin/plugin.json")["version"].as_str().unwrap());
    home.run(&["--help"]).succeeds().says("Examples:");
    ["bash", "zsh", "fish"]
        .iter()
        .for_each(|shell| drop(home.run(&["completions", shell]).succeeds().says("checkpoints")));
    home.run(&["man"])
        .succeeds()
        .says(".TH fable")
        .says("portable")
        .says("EXIT STATUS")
        .omits("fable\\-on(1)");
}

#[test]
fn colour_is_off_for_pipes_and_no_color() {
    let mut home = Home::new();
    home.run(&["explain", "ls"]).omits("\u{1b}");
    home.set("CLICOLOR_FORCE", "1");
    home.run(&["explain", "ls"]).says("\u{1b}[");
    home.set("NO_COLOR", "1");
    home.run(&["explain", "ls"]).omits("\u{1b}");
}

#[test]
fn a_reader_that_has_gone_is_no_error() {
    let home = Home::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    finish(home.command(&home.binary).arg("man").stdout(writer).spawn().unwrap()).succeeds();
}

#[test]
fn help_lists_every_command_with_the_everyday_ones_first() {
    let home = Home::new();
    let help = home.run(&["--help"]).succeeds().stdout;
    let man = home.run(&["man"]).succeeds().stdout;
    let names: Vec<&str> = man.lines().filter_map(|line| line.strip_prefix(".SS fable ")).collect();
    assert!(names.len() > 20);
    let place = |name: &str| help.find(&format!("\n  {name} ")).unwrap_or_else(|| panic!("{name}"));
    assert!(names.iter().all(|name| place(name) > 0) && place("undo") < place("install"));
}
