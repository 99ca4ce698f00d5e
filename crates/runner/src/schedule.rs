//! Which trials a run holds, and in what order.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::files::safe_name;

/// One planned trial.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Slot {
    /// The task's name.
    pub task: String,
    /// The variant's name.
    pub variant: String,
    /// Which attempt at the task, from 1.
    pub repeat: u32,
}

impl Slot {
    /// The name of its trace and its log, without an extension.
    pub(crate) fn file_name(&self) -> String {
        format!("{}--{}--{}", safe_name(&self.task), safe_name(&self.variant), self.repeat)
    }
}

impl fmt::Display for Slot {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} under {}, repeat {}", self.task, self.variant, self.repeat)
    }
}

/// One of several parts of an experiment, each of whole tasks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shard {
    /// Which part, from 1.
    pub index: usize,
    /// How many parts there are.
    pub count: usize,
}

impl Shard {
    /// Whether this part holds the task at `position` among all the tasks, sorted by name. The
    /// seed plays no part, so shards agree without talking to each other.
    pub fn holds(self, position: usize) -> bool {
        position % self.count == self.index - 1
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.split_once('/').and_then(|(i, n)| i.parse().ok().zip(n.parse().ok()));
        match numbers {
            Some((index, count)) if (1..=count).contains(&index) => Ok(Self { index, count }),
            _ => Err("write I/N with I from 1 to N, as in 2/4".to_owned()),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.index, self.count)
    }
}

/// A name's place in a seeded random order. Hashing, unlike a generator's stream, gives the same
/// order in every version, and for every subset of the names.
pub fn rank(seed: u64, names: &[&str]) -> [u8; 32] {
    let mut hasher = blake3::Hasher::new();
    hasher.update(&seed.to_le_bytes());
    for name in names {
        hasher.update(name.as_bytes()).update(&[0]);
    }
    hasher.finalize().into()
}

/// One task's trials. Each repeat runs every variant, in an order of its own, so that no variant
/// is always the one to find the provider's cache warm, and a stopped run is balanced.
pub fn block(seed: u64, task: &str, variants: &[&str], repeats: u32) -> Vec<Slot> {
    let mut slots = Vec::new();
    for repeat in 1..=repeats {
        let mut order = variants.to_vec();
        order.sort_by_cached_key(|variant| rank(seed, &[task, &repeat.to_string(), variant]));
        let slot = |variant: &str| Slot { task: task.into(), variant: variant.into(), repeat };
        slots.extend(order.into_iter().map(slot));
    }
    slots
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_repeat_is_balanced_and_each_variant_often_goes_first() {
        let slots = block(7, "task", &["a", "b", "c"], 300);
        for round in slots.chunks(3) {
            let mut variants: Vec<_> = round.iter().map(|slot| slot.variant.as_str()).collect();
            variants.sort_unstable();
            assert_eq!(variants, ["a", "b", "c"]);
        }
        let firsts = slots.chunks(3).filter(|round| round[0].variant == "a").count();
        assert!((75..=125).contains(&firsts), "{firsts}");
        assert_eq!(slots, block(7, "task", &["c", "b", "a"], 300));
        assert_ne!(slots, block(8, "task", &["a", "b", "c"], 300));
    }

    #[test]
    fn shards_share_out_every_task_once() {
        let shards = ["1/3", "2/3", "3/3"].map(|text| text.parse::<Shard>().unwrap());
        for position in 0..10 {
            assert_eq!(shards.iter().filter(|shard| shard.holds(position)).count(), 1);
        }
        for wrong in ["0/3", "4/3", "1/0", "1", "a/b", "-1/2"] {
            assert!(wrong.parse::<Shard>().is_err(), "{wrong}");
        }
    }
}
