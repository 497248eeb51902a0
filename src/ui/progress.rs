//! A bar on standard error, for work that turns out to be slow.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

const SHOWN_AFTER: Duration = Duration::from_millis(500);

/// It is cleared when dropped.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn new(label: &str, bytes: u64) -> Self {
        let style = ProgressStyle::with_template(&format!(
            "{label} {{wide_bar}} {{bytes}}/{{total_bytes}}"
        ));
        let bar = ProgressBar::with_draw_target(Some(bytes), ProgressDrawTarget::hidden());
        Self(
            bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
                .with_finish(ProgressFinish::AndClear),
        )
    }

    pub fn advance(&self, bytes: u64) {
        if self.0.elapsed() > SHOWN_AFTER && self.0.is_hidden() {
            self.0.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.0.inc(bytes);
    }
}
