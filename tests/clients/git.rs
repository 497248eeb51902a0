//! Undo beside the real git.

use crate::support::{Home, bash};

const COMMIT: &str = "git -c user.name=t -c user.email=t@t commit -q --allow-empty -m x";

#[test]
fn work_that_git_discards_comes_back_and_the_repository_stays_as_it_is() {
    for (command, ignored_files) in
        [("git checkout -q .", 0), ("git checkout -q a", 0), ("git restore .", 1100)]
    {
        let home = Home::on();
        let run = |script: &str| drop(home.sh(script).succeeds());
        home.put("a", "committed");
        run(&format!("git init -q -b main && git add a && {COMMIT}"));
        (0..ignored_files).for_each(|number| home.put(&format!("vendor/{number}"), ""));
        home.put("a", "uncommitted");
        home.play(&bash(command), || run(command));
        run(COMMIT);
        let repository = home.tree(".git");
        home.run(&["undo", "--yes", "--force"]).succeeds();
        assert_eq!(home.read("a"), "uncommitted", "{command}");
        assert_eq!(home.tree(".git"), repository, "{command}");
    }
}
