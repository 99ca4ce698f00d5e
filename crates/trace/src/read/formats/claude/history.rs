//! A session log is a tree of lines. A prompt that hangs from an old line is a rewind.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

/// Where a conversation stood after a line.
#[derive(Clone, Copy)]
pub(super) struct Point {
    pub requests: usize,
    pub blocks: usize,
}

/// The lines seen so far, by a hash of their ids. Those from before a compaction have no point.
#[derive(Default)]
pub(super) struct History(FxHashMap<u64, Option<Point>>);

impl History {
    pub fn has(&self, line: &str) -> bool {
        self.0.contains_key(&FxBuildHasher.hash_one(line))
    }

    pub fn after(&self, line: &str) -> Option<Point> {
        *self.0.get(&FxBuildHasher.hash_one(line))?
    }

    pub fn note(&mut self, line: &str, point: Point) {
        self.0.insert(FxBuildHasher.hash_one(line), Some(point));
    }

    pub fn compact(&mut self) {
        self.0.values_mut().for_each(|point| *point = None);
    }
}
