//! Every message seen, each once. Transcripts repeat a message for each of its content blocks, in a
//! fork's file, and in a copied history; the copy with the most output is the final one.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

use crate::prices::Bill;
use crate::sys::lock::Hold;
use crate::ui::text::count;

/// Many small tables, so that threads rarely meet and growing one does not double the memory.
const SHARDS: usize = 64;

/// An index into [`Ledger::origins`]. Messages are many, so each must stay small.
pub type Name = u32;
/// The hash of a message's id.
pub type Key = u64;

#[derive(Clone, Copy)]
pub struct Message {
    pub bill: Bill,
    /// Seconds since 1970.
    pub time: u32,
    pub origin: Name,
    /// Of two equal copies, the lower rank wins.
    pub rank: u32,
}

impl Message {
    /// Whether it is this file's own, and not copied history.
    pub(super) fn is_from(&self, age_rank: u32) -> bool {
        const FLAGS: u32 = 0b111 << 29;
        self.rank & !FLAGS == age_rank
    }
}

/// What messages have in common.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Origin {
    pub model: String,
    pub role: String,
    pub session: String,
    pub project: String,
}

pub use crate::roles::MAIN;

pub struct Ledger {
    shards: Vec<Mutex<HashMap<Key, Message>>>,
    names: Mutex<HashMap<Origin, Name>>,
    origins: Mutex<Vec<Origin>>,
    /// Where the transcripts say what was billed.
    costs: Mutex<HashMap<Key, f64>>,
    pub files: usize,
    pub skipped_lines: AtomicUsize,
    pub unreadable_files: AtomicUsize,
}

impl Ledger {
    pub fn new(files: usize) -> Self {
        let shards = (0..SHARDS).map(|_| Mutex::default()).collect();
        Self {
            shards,
            names: Mutex::default(),
            origins: Mutex::default(),
            costs: Mutex::default(),
            files,
            skipped_lines: AtomicUsize::new(0),
            unreadable_files: AtomicUsize::new(0),
        }
    }

    pub fn name(&self, origin: &Origin) -> Name {
        let mut names = self.names.hold();
        let next = Name::try_from(names.len()).unwrap_or(Name::MAX);
        if let Some(name) = names.get(origin) {
            return *name;
        }
        self.origins.hold().push(origin.clone());
        *names.entry(origin.clone()).or_insert(next)
    }

    pub fn model_of(&self, name: Name) -> String {
        self.origins.hold()[name as usize].model.clone()
    }

    /// Indexed by [`Name`].
    pub fn origins(&self) -> Vec<Origin> {
        self.origins.hold().clone()
    }

    fn shard(&self, key: Key) -> MutexGuard<'_, HashMap<Key, Message>> {
        self.shards[usize::from(key.to_le_bytes()[0]) % SHARDS].hold()
    }

    /// The final copy of a message so far.
    pub fn get(&self, key: Key) -> Option<Message> {
        self.shard(key).get(&key).copied()
    }

    pub fn add(&self, id: impl Hash, message: Message) -> Key {
        let key = key_of(id);
        let merit =
            |message: &Message| (message.bill.tokens.output, std::cmp::Reverse(message.rank));
        let mut shard = self.shard(key);
        let kept = shard.entry(key).or_insert(message);
        if merit(&message) > merit(kept) {
            *kept = message;
        }
        key
    }

    /// A sentence for each kind of damage that was passed over.
    pub fn skipped(&self) -> Vec<String> {
        let kinds = [
            (&self.skipped_lines, "corrupt or half-written line"),
            (&self.unreadable_files, "unreadable file"),
        ];
        let counts = kinds.into_iter().map(|(number, what)| (number.load(Relaxed), what));
        counts
            .filter(|(number, _)| *number > 0)
            .map(|(number, what)| format!("Skipped {}.", count(number, what)))
            .collect()
    }

    pub fn note_cost(&self, key: Key, cost: Option<f64>) {
        if let Some(cost) = cost {
            self.costs.hold().insert(key, cost);
        }
    }

    pub fn for_each(&self, mut visit: impl FnMut(&Message)) {
        self.for_each_with_cost(|message, _| visit(message));
    }

    pub fn for_each_with_cost(&self, mut visit: impl FnMut(&Message, Option<f64>)) {
        let costs = self.costs.hold();
        for shard in &self.shards {
            shard.hold().iter().for_each(|(key, message)| visit(message, costs.get(key).copied()));
        }
    }
}

pub fn key_of(id: impl Hash) -> Key {
    let mut hasher = DefaultHasher::new();
    id.hash(&mut hasher);
    hasher.finish()
}

pub fn seconds(timestamp: &str) -> Option<u32> {
    crate::sys::clock::parse(timestamp)?.try_into().ok()
}
