//! Reads a tree of transcripts on every core, a line at a time.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use walkdir::WalkDir;

use super::ledger::Ledger;
use super::period::Period;
use crate::ui::progress::Progress;

pub struct Transcript {
    pub path: PathBuf,
    /// The path below the folder being scanned.
    pub parts: Vec<String>,
    /// Its place among all the files, oldest first.
    pub age_rank: u32,
    size: u64,
}

/// Has `read` put each file's messages into the ledger, and collects whatever else it makes of them.
pub fn scan<T: Send>(
    roots: &[PathBuf],
    period: &Period,
    read: impl Fn(&Transcript, &Ledger) -> io::Result<T> + Sync,
) -> (Ledger, Vec<T>) {
    let (mut transcripts, files, unreadable) = find(roots, period);
    // So that no core is left with a large one at the end.
    transcripts.sort_by_key(|one| std::cmp::Reverse(one.size));
    let ledger = Ledger::new(files);
    ledger.unreadable_files.store(unreadable, Relaxed);
    let progress =
        Progress::new("reading transcripts", transcripts.iter().map(|one| one.size).sum());
    let next = AtomicUsize::new(0);
    let work = || {
        let mut results = Vec::new();
        while let Some(transcript) = transcripts.get(next.fetch_add(1, Relaxed)) {
            match read(transcript, &ledger) {
                Ok(result) => results.push((transcript.age_rank, result)),
                Err(_) => _ = ledger.unreadable_files.fetch_add(1, Relaxed),
            }
            progress.advance(transcript.size);
        }
        results
    };
    let mut results: Vec<_> = std::thread::scope(|scope| {
        let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(8));
        // The shell reader counts on a main thread's stack.
        let spawn =
            |_| std::thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, work).ok();
        let helpers: Vec<_> = (1..cores).filter_map(spawn).collect();
        let join = |helper: std::thread::ScopedJoinHandle<_>| {
            helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        work().into_iter().chain(helpers.into_iter().flat_map(join)).collect()
    });
    results.sort_by_key(|(rank, _)| *rank);
    (ledger, results.into_iter().map(|(_, result)| result).collect())
}

/// The files that may fall in the period, how many there are in all, and how many are unreadable.
fn find(roots: &[PathBuf], period: &Period) -> (Vec<Transcript>, usize, usize) {
    let (mut found, mut files, mut unreadable) = (Vec::new(), 0, 0);
    for entry in roots
        .iter()
        .filter(|root| root.exists())
        .flat_map(|root| WalkDir::new(root).follow_links(true))
    {
        let Ok((metadata, path)) =
            entry.and_then(|entry| Ok((entry.metadata()?, entry.into_path())))
        else {
            unreadable += 1;
            continue;
        };
        if path.extension().is_none_or(|extension| extension != "jsonl") {
            continue;
        }
        files += 1;
        unreadable += usize::from(!metadata.is_file());
        let written = metadata
            .modified()
            .map_or(i64::MAX, |time| crate::sys::clock::seconds(time).cast_signed());
        if metadata.is_file() {
            found.push((
                metadata.created().or_else(|_| metadata.modified()).ok(),
                written,
                path,
                metadata.len(),
            ));
        }
    }
    // A file last written before the period holds nothing from it, but it may name the main model of
    // a subagent that ran on.
    let is_recent = |written: i64| period.start.is_none_or(|start| written >= start);
    let active: HashSet<PathBuf> = found
        .iter()
        .filter(|(_, written, ..)| is_recent(*written))
        .flat_map(|(_, _, path, _)| path.ancestors().skip(1).map(Path::to_owned))
        .collect();
    found.retain(|(_, written, path, _)| {
        is_recent(*written) || active.contains(&path.with_extension(""))
    });
    found.sort();
    let transcript = |((_, _, path, size), age_rank): ((_, _, PathBuf, u64), u32)| {
        let parts = roots
            .iter()
            .find_map(|root| path.strip_prefix(root).ok())
            .into_iter()
            .flatten()
            .map(|part| part.to_string_lossy().into_owned())
            .collect();
        Transcript { path, parts, age_rank, size }
    };
    (found.into_iter().zip(0..).map(transcript).collect(), files, unreadable)
}

impl Transcript {
    /// Gives `read` each line and its offset. It answers `None` if the line is corrupt.
    pub fn lines(
        &self,
        ledger: &Ledger,
        mut read: impl FnMut(&[u8], u64) -> Option<()>,
    ) -> io::Result<()> {
        let mut reader = BufReader::with_capacity(128 << 10, File::open(&self.path)?);
        let (mut offset, mut long_line) = (0, Vec::new());
        let mut read = |bytes: &[u8]| {
            let line = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes).trim_ascii();
            let inside = line.strip_prefix(b"{").filter(|_| line.ends_with(b"}"));
            let is_whole =
                inside.is_some_and(|rest| matches!(rest.trim_ascii_start(), [b'"' | b'}', ..]));
            if !line.is_empty() && (!is_whole || read(line, offset).is_none()) {
                ledger.skipped_lines.fetch_add(1, Relaxed);
            }
            offset += bytes.len() as u64;
        };
        while !reader.fill_buf()?.is_empty() {
            // Most lines lie whole in the buffer, and need no copying.
            if let Some(end) = memchr::memchr(b'\n', reader.buffer()) {
                read(&reader.buffer()[..=end]);
                reader.consume(end + 1);
            } else {
                long_line.clear();
                reader.read_until(b'\n', &mut long_line)?;
                read(&long_line);
            }
        }
        Ok(())
    }
}
