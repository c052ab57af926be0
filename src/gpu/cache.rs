//! Caches of WebGPU objects, which cost far more to create than to look up.

use std::hash::Hasher;

/// A cache of this size drops what it has not been asked for lately, which is half or more.
const MAX_ENTRIES: usize = 4096;
const BUCKET_BITS: u32 = 11;

/// A cache key. It keeps every word that was hashed, so two keys never collide. The digest is
/// compared first, which settles most comparisons.
#[derive(Clone, Default, PartialEq)]
pub struct Key {
    digest: u32,
    words: Vec<u32>,
}

impl Key {
    pub fn with_capacity(words: usize) -> Self {
        Self { digest: 0, words: Vec::with_capacity(words) }
    }

    pub fn clear(&mut self) {
        self.digest = 0;
        self.words.clear();
    }

    pub fn words(&self) -> &[u32] {
        &self.words
    }

    fn bucket(&self) -> usize {
        (self.digest >> (32 - BUCKET_BITS)) as usize
    }
}

impl Hasher for Key {
    fn write_u32(&mut self, word: u32) {
        self.digest = (self.digest.rotate_left(5) ^ word).wrapping_mul(0x9e37_79b9);
        self.words.push(word);
    }

    fn write_u8(&mut self, word: u8) {
        self.write_u32(word.into());
    }

    fn write_u16(&mut self, word: u16) {
        self.write_u32(word.into());
    }

    fn write_usize(&mut self, word: usize) {
        self.write_u32(word as u32);
    }

    fn write_u64(&mut self, words: u64) {
        self.write_u32(words as u32);
        self.write_u32((words >> 32) as u32);
    }

    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u8(byte));
    }

    fn finish(&self) -> u64 {
        self.digest.into()
    }
}

struct Entry<T> {
    key: Key,
    value: T,
    last_use: u64,
}

pub struct Cache<T> {
    buckets: Vec<Vec<Entry<T>>>,
    len: usize,
    uses: u64,
}

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self { buckets: (0..1 << BUCKET_BITS).map(|_| Vec::new()).collect(), len: 0, uses: 0 }
    }
}

impl<T> Cache<T> {
    /// The value of `key`, which `make` gives if there is none.
    pub fn get_or_insert(&mut self, key: &Key, make: &dyn Fn() -> T) -> &mut T {
        self.uses += 1;
        let found = self.buckets[key.bucket()].iter().position(|entry| entry.key == *key);
        if found.is_none() && self.len == MAX_ENTRIES {
            self.len = 0;
            for bucket in &mut self.buckets {
                bucket.retain(|entry| self.uses - entry.last_use <= MAX_ENTRIES as u64 / 2);
                self.len += bucket.len();
            }
        }
        let bucket = &mut self.buckets[key.bucket()];
        let position = found.unwrap_or_else(|| {
            self.len += 1;
            bucket.push(Entry { key: key.clone(), value: make(), last_use: 0 });
            bucket.len() - 1
        });
        bucket[position].last_use = self.uses;
        &mut bucket[position].value
    }
}
