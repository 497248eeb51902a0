//! `/fable` and the question of ask mode, on Claude Code's own screen.

use crate::claude_rig::Rig;
use crate::support::{Home, eventually, write};

#[test]
fn the_command_costs_no_request_and_leaves_no_history_on_either_route() {
    for route in [&[][..], &["--plugin"]] {
        let rig = Rig::new(Home::installed(route));
        rig.script("main", &[]);
        let terminal = rig.terminal(&[]);
        terminal.enter("/fable on");
        terminal.shows("fable is on for Claude Code.");
        terminal.enter("[[main]] go");
        eventually(|| !rig.requests("main").is_empty());
        let request = rig.last_request("main");
        assert!(
            !request.contains("/fable on")
                && !request.contains("is on for Claude")
                && !request.contains("with no request to the model")
        );
    }
}

#[test]
fn ask_mode_puts_the_edit_to_the_user() {
    let rig = Rig::new(Home::installed(&["--on"]));
    rig.home.put("~/.claude/fable/config.toml", "[gate]\nmode = 'ask'\nlimit = 0");
    rig.script("main", &[write("a.py"), write("b.py")]);
    let terminal = rig.terminal(&[]);
    terminal.enter("[[main]] go");
    terminal.shows("create a.py");
    assert!(!rig.home.has("a.py"));
    terminal.press("Enter");
    terminal.shows("create b.py");
    terminal.press("Escape");
    terminal.shows("Rejected write");
    let asked = rig.requests("main").len();
    terminal.enter("go on");
    eventually(|| rig.requests("main").len() > asked);
    assert!(rig.home.has("a.py") && !rig.home.has("b.py"));
    assert_eq!(rig.last_request("main").matches("did not go through. The user asks").count(), 1);
}
