//! Cuts tasks into the ranges that threads take, one after another.
//!
//! Each thread has a *share* of neighbouring tasks, so it finds their operands in its own cache, and
//! what it has packed serves its next chunk too. Each chunk of a share is half of what is left of it.
//! Large chunks spread their set-up over many tasks, and the small last ones, which any thread may
//! take, let all finish together.

use std::ops::Range;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

const MOST_HALVINGS: usize = 5;

pub struct Chunks {
    tasks: usize,
    per_share: usize,
    /// Whether each task is a chunk of its own.
    are_single: bool,
    /// For each share, how many of its chunks have been asked for.
    taken: Vec<AtomicU8>,
}

impl Chunks {
    /// Halves no further than leaves each chunk `least` tasks. `threads` is at most `tasks`.
    pub fn new(tasks: usize, threads: usize, least: usize) -> Self {
        let halvings = (tasks / threads / least.max(1)).max(1).ilog2() as usize;
        // With few tasks for each thread, uneven chunks would leave threads idle.
        let are_single = halvings < 3 && least <= 1;
        let per_share =
            if are_single { tasks.div_ceil(threads) } else { 1 + halvings.min(MOST_HALVINGS) };
        Self { tasks, per_share, are_single, taken: (0..threads).map(|_| 0.into()).collect() }
    }

    pub fn count(&self) -> usize {
        self.taken.len() * self.per_share
    }

    /// The ranges follow each other. The last of a share may be empty.
    pub fn range(&self, chunk: usize) -> Range<usize> {
        self.start(chunk)..self.start(chunk + 1)
    }

    fn start(&self, chunk: usize) -> usize {
        let (share, place) = (chunk / self.per_share, chunk % self.per_share);
        let first = |share| (self.tasks as u64 * share as u64 / self.taken.len() as u64) as usize;
        let len = first(share + 1) - first(share);
        first(share) + if self.are_single { place } else { len - (len >> place) }
    }

    /// Gives a chunk that nobody has had: the next of the thread's own share, unless that is finished
    /// or another is two chunks behind it. There must be at most [`Chunks::count`] calls.
    pub fn take(&self, thread: usize) -> usize {
        let shares = self.taken.len();
        loop {
            let (mut share, mut least) = (0, usize::MAX);
            for distance in 0..shares {
                let other = (thread + distance) % shares;
                let taken = usize::from(self.taken[other].load(Relaxed));
                let rank = taken + distance.min(1);
                if taken < self.per_share && rank < least {
                    (share, least) = (other, rank);
                }
            }
            let place = usize::from(self.taken[share].fetch_add(1, Relaxed));
            if place < self.per_share {
                return share * self.per_share + place;
            }
        }
    }

    /// Lets every chunk be taken again.
    pub fn restore(&mut self) {
        self.taken.fill_with(AtomicU8::default);
    }
}

#[cfg(test)]
mod tests {
    use super::Chunks;

    #[test]
    fn chunks_cover_the_tasks_once() {
        for tasks in (2..200).chain([4097, (1 << 31) - 1]) {
            for threads in [2, 3, 16, 64].map(|threads: usize| threads.min(tasks)) {
                for least in [0, 1, 2, 5, 1000] {
                    let chunks = Chunks::new(tasks, threads, least);
                    let mut end = 0;
                    for range in (0..chunks.count()).map(|chunk| chunks.range(chunk)) {
                        assert!(range.start == end && range.end >= end, "{tasks} {threads}");
                        end = range.end;
                    }
                    assert_eq!(end, tasks);
                }
            }
        }
    }

    #[test]
    fn threads_that_keep_pace_stay_in_their_own_shares() {
        let chunks = Chunks::new(160, 16, 1);
        for turn in 0..chunks.count() {
            let thread = turn % 16;
            let range = chunks.range(chunks.take(thread));
            assert!(range.start >= 10 * thread && range.end <= 10 * (thread + 1));
        }
    }

    #[test]
    fn any_threads_take_every_chunk_once() {
        let mut chunks = Chunks::new(1000, 5, 1);
        for takers in [1, 2, 7] {
            let mut taken: Vec<_> = (0..chunks.count()).map(|i| chunks.take(i % takers)).collect();
            taken.sort();
            assert!(taken.into_iter().eq(0..chunks.count()));
            chunks.restore();
        }
    }
}
