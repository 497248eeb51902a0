//! Whether git tracks what fable generates. Ignoring does nothing for a file that is already in.

use std::collections::BTreeSet;

use super::{Examiner, Layer};
use crate::host::{Folders, GENERATED, Host};
use crate::sys::{git, paths};
use crate::ui::text::shell_quote;

impl Examiner<'_> {
    /// fable-agent has no status of its own, so its folder is examined too.
    pub(super) fn tracked_by_git(&mut self) {
        let mut places = BTreeSet::from([self.folders.own("")]);
        places.extend(Folders::of(Host::Agent).map(|agent| agent.own("")));
        for place in places.iter().filter(|place| place.is_dir()) {
            let mut listing = git::command(place);
            listing.args(["ls-files", "-z", "--"]).args(GENERATED.split(' '));
            // Outside a repository, git fails.
            let Ok(answer) = git::answer(&mut listing, b"") else { continue };
            let names: BTreeSet<&str> =
                git::records(&answer).filter_map(|path| path.split('/').next()).collect();
            if names.is_empty() {
                continue;
            }
            let names = Vec::from_iter(names);
            let place = paths::text(place);
            self.fail(
                Layer::Enforcement,
                format!("git tracks private files in {place}: {}", names.join(", ")),
                format!(
                    "run `git -C {} rm -rqf --cached {}` and commit. Earlier commits still hold \
                     them, so if you have shared those, replace any key that may be in them",
                    shell_quote(&place),
                    names.join(" ")
                ),
            );
        }
    }
}
