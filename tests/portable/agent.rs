use serde_json::json;

use crate::support::Home;
use crate::support::provider::{Provider, call, calls};

#[test]
fn a_delegated_turn_is_saved_billed_and_undone() {
    let made = [
        ("edit", json!({ "path": "src/a.py", "old": "1", "new": "2" })),
        ("grep", json!({ "pattern": "x", "glob": "src/*.py" })),
        ("write", json!({ "path": "../outside.py", "content": "x" })),
    ];
    let provider = Provider::scripted([
        call("delegate", json!({ "role": "executor", "task": "fix" })),
        calls(&made),
    ]);
    let home = Home::served_by(&provider);
    home.put("src/a.py", "x = 1\r\n");
    home.agent(&["--approval", "auto", "go"]).fails().says("outside the project");
    assert_eq!(home.read("src/a.py"), "x = 2\r\n");
    assert!(provider.requests()[2].body.to_string().contains("src/a.py:1:x = 2"));
    home.turn("--continue");
    home.run(&["report", "--host", "agent"]).succeeds().says("$0.05");
    home.run(&["undo", "-y"]).succeeds();
    assert_eq!(home.read("src/a.py"), "x = 1\r\n");
}
