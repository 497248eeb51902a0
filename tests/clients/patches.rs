//! Codex's own `apply_patch` as an oracle for fable-agent's. Where Codex would guess, fable-agent
//! refuses; where both apply a patch, the files must be the same.

use serde_json::json;

use crate::support::Home;
use crate::support::provider::{Provider, calls};

/// A file's text, and the hunks for it.
fn random_case(random: &mut fastrand::Rng, has_repeats: bool) -> (String, String) {
    let line = |number: usize| format!("{}줄 {number};", "    ".repeat(number % 3));
    let lines: Vec<String> = (0..random.usize(4..20))
        .map(|at| line(if has_repeats { random.usize(..6) } else { at }))
        .collect();
    let mut hunks = String::new();
    let mut at = random.usize(..3);
    while at + 1 < lines.len() {
        if at > 0 && random.bool() {
            hunks += &format!("@@ {}\n", lines[at - 1]);
        } else {
            hunks += "@@\n";
        }
        let end = lines.len().min(at + random.usize(1..5));
        for old in &lines[at..end] {
            hunks += &format!("{}{old}\n", if random.bool() { ' ' } else { '-' });
            if random.u8(..4) == 0 {
                hunks += "+between\n";
            }
        }
        hunks += &format!("+{}\n", line(random.usize(5000..6000)));
        if end == lines.len() && random.bool() {
            hunks += "*** End of File\n";
        }
        at = end + random.usize(1..6);
    }
    (lines.join("\n") + "\n", hunks)
}

#[test]
fn a_patch_gives_what_codex_gives_or_is_refused() {
    let mut random = fastrand::Rng::with_seed(26);
    let mut cases: Vec<(String, String)> = [
        "@@\n+appended\n",
        "@@ one\n-two\n",
        "*** Move to: moved/there.txt\n@@\n one\n+half\n",
        "@@\n two  \n-three\n+3\n",
        "@@\n-one\n+1\n@@\n-three\n+3\n*** Add File: added.txt\n+a\n+\n+b\n",
        "-one\n-two\n-three\n+all\n",
    ]
    .map(|hunks| ("one\ntwo\nthree\n".to_owned(), hunks.to_owned()))
    .into();
    cases.extend((0..60).map(|_| random_case(&mut random, false)));
    let clear_cases = cases.len();
    cases.extend((0..60).map(|_| random_case(&mut random, true)));
    let patch = |at: usize| {
        format!("*** Begin Patch\n*** Update File: {at}.txt\n{}*** End Patch", cases[at].1)
    };

    let made: Vec<_> =
        (0..cases.len()).map(|at| ("apply_patch", json!({ "patch": patch(at) }))).collect();
    let provider = Provider::scripted([calls(&made)]);
    let ours = Home::served_by(&provider);
    let theirs = Home::new();
    for (at, (text, _)) in cases.iter().enumerate() {
        ours.put(&format!("{at}.txt"), text);
        theirs.put(&format!("{at}.txt"), text);
    }
    ours.turn("--solo --approval auto_edit");
    let codex = std::env::var("FABLE_TEST_CODEX").expect("run tests/clients/run");
    let mut refused = 0;
    for (at, result) in provider.results().iter().enumerate() {
        if result.starts_with("Error") {
            assert!(
                at >= clear_cases && result.contains("places"),
                "{}\n{}\n{result}",
                cases[at].0,
                patch(at)
            );
            refused += 1;
        } else {
            let applied = theirs
                .command(&codex)
                .args(["--codex-run-as-apply-patch", &patch(at)])
                .output()
                .unwrap();
            assert!(applied.status.success(), "{}\n{applied:?}", patch(at));
        }
    }
    assert!((1..60).contains(&refused), "{refused}");
    let our_files = ours.tree("");
    let their_files = theirs.tree("");
    for (name, text) in &their_files {
        assert_eq!(our_files.get(name), Some(text), "{name}");
    }
    assert_eq!(our_files.len(), their_files.len());
}
