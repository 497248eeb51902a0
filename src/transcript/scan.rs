//! Reads a tree of transcripts on every core, a line at a time.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::SystemTime;

use ruzstd::decoding::StreamingDecoder;
use walkdir::WalkDir;

use super::ledger::Ledger;
use super::period::Period;
use crate::sys::clock;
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
    let Listing { found, files, unreadable } = list(roots);
    let mut transcripts = select(found, roots, period);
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

#[derive(Default)]
struct Listing {
    found: Vec<Found>,
    files: usize,
    unreadable: usize,
}

/// Ordered by age.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Found {
    created: Option<SystemTime>,
    written: i64,
    path: PathBuf,
    size: u64,
}

fn list(roots: &[PathBuf]) -> Listing {
    let mut listing = Listing::default();
    let roots = roots.iter().filter(|root| root.exists());
    for entry in roots.flat_map(|root| WalkDir::new(root).follow_links(true)) {
        let Ok((metadata, entry)) = entry.and_then(|entry| Ok((entry.metadata()?, entry))) else {
            listing.unreadable += 1;
            continue;
        };
        // Codex can be set to compress its older rollouts.
        if !entry.file_name().to_string_lossy().trim_end_matches(".zst").ends_with(".jsonl") {
            continue;
        }
        listing.files += 1;
        if !metadata.is_file() {
            listing.unreadable += 1;
            continue;
        }
        let modified = metadata.modified().ok();
        listing.found.push(Found {
            created: metadata.created().ok().or(modified),
            written: modified.map_or(i64::MAX, |time| clock::seconds(time).cast_signed()),
            path: entry.into_path(),
            size: metadata.len(),
        });
    }
    listing
}

/// A file last written before the period holds nothing from it, but it may name the main model of a
/// subagent that ran on.
fn select(mut found: Vec<Found>, roots: &[PathBuf], period: &Period) -> Vec<Transcript> {
    let is_recent = |file: &Found| period.start.is_none_or(|start| file.written >= start);
    let active: HashSet<PathBuf> = found
        .iter()
        .filter(|file| is_recent(file))
        .flat_map(|file| file.path.ancestors().skip(1).map(Path::to_owned))
        .collect();
    found.retain(|file| is_recent(file) || active.contains(&file.path.with_extension("")));
    found.sort();
    let transcript = |(Found { path, size, .. }, age_rank)| {
        let below = roots.iter().find_map(|root| path.strip_prefix(root).ok());
        let parts = below.into_iter().flatten().map(|part| part.to_string_lossy().into_owned());
        Transcript { parts: parts.collect(), path, age_rank, size }
    };
    found.into_iter().zip(0..).map(transcript).collect()
}

impl Transcript {
    fn open(&self) -> io::Result<Box<dyn Read>> {
        let file = File::open(&self.path)?;
        if self.path.extension().is_some_and(|extension| extension == "zst") {
            let unpacked = StreamingDecoder::new(BufReader::new(file));
            return Ok(Box::new(unpacked.map_err(io::Error::other)?));
        }
        Ok(Box::new(file))
    }

    /// Gives `read` each line and its offset. It answers `None` if the line is corrupt.
    pub fn lines(
        &self,
        ledger: &Ledger,
        mut read: impl FnMut(&[u8], u64) -> Option<()>,
    ) -> io::Result<()> {
        let mut reader = BufReader::with_capacity(128 << 10, self.open()?);
        let mut offset = 0;
        let mut long_line = Vec::new();
        let mut read = |bytes: &[u8]| {
            let line = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes).trim_ascii();
            let is_whole = line.starts_with(b"{")
                && line.ends_with(b"}")
                && matches!(line[1..].trim_ascii_start(), [b'"' | b'}', ..]);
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
