//! Every message seen, each once. Transcripts repeat a message for each of its content blocks, in a
//! fork's file, and in a copied history; the copy with the most output is the final one.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::AtomicUsize;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::config::Bill;

/// Many small tables, so that threads rarely meet and growing one does not double the memory.
const SHARDS: usize = 64;

/// An index into [`Ledger::names`]. Messages are many, so each must stay small.
pub type Name = u32;

#[derive(Clone, Copy)]
pub struct Message {
    pub bill: Bill,
    /// Seconds since 1970.
    pub time: u32,
    pub origin: Name,
    /// Of two equal copies, the lower rank wins.
    pub rank: u32,
}

/// What messages have in common.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Origin {
    pub model: String,
    pub role: String,
    pub session: String,
    pub project: String,
}

pub const MAIN: &str = "main";

pub struct Ledger {
    shards: Vec<Mutex<HashMap<u64, Message>>>,
    names: Mutex<HashMap<Origin, Name>>,
    pub files: usize,
    pub skipped_lines: AtomicUsize,
    pub unreadable_files: AtomicUsize,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Ledger {
    pub fn new(files: usize) -> Self {
        let shards = (0..SHARDS).map(|_| Mutex::default()).collect();
        Self {
            shards,
            names: Mutex::default(),
            files,
            skipped_lines: AtomicUsize::new(0),
            unreadable_files: AtomicUsize::new(0),
        }
    }

    pub fn name(&self, origin: &Origin) -> Name {
        let mut names = locked(&self.names);
        let next = Name::try_from(names.len()).unwrap_or(Name::MAX);
        names.get(origin).copied().unwrap_or_else(|| *names.entry(origin.clone()).or_insert(next))
    }

    /// Indexed by [`Name`].
    pub fn origins(&self) -> Vec<Origin> {
        let mut origins: Vec<(Name, Origin)> =
            locked(&self.names).iter().map(|(origin, name)| (*name, origin.clone())).collect();
        origins.sort_by_key(|(name, _)| *name);
        origins.into_iter().map(|(_, origin)| origin).collect()
    }

    pub fn add(&self, id: &[u8], message: Message) {
        let mut hasher = DefaultHasher::new();
        id.hash(&mut hasher);
        let key = hasher.finish();
        let merit = |message: &Message| (message.bill.tokens[1], std::cmp::Reverse(message.rank));
        let mut shard = locked(&self.shards[usize::from(key.to_le_bytes()[0]) % SHARDS]);
        let kept = shard.entry(key).or_insert(message);
        if merit(&message) > merit(kept) {
            *kept = message;
        }
    }

    pub fn for_each(&self, mut visit: impl FnMut(&Message)) {
        self.shards.iter().for_each(|shard| locked(shard).values().for_each(&mut visit));
    }
}

pub fn seconds(timestamp: &str) -> Option<u32> {
    crate::sys::clock::parse(timestamp)?.try_into().ok()
}
