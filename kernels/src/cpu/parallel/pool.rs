//! The wasm side of `pkg-template/threads`, which owns the workers and hands them chunks.
//! A worker is another instance of this module over the same memory, with a stack of its own.

use super::Disjoint;
use super::chunks::Chunks;
use crate::cpu::Buffer;
use crate::cpu::scratch::workspace::{Workspace, Workspaces};
use crate::error::Result;
use crate::heap;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use wasm_bindgen::prelude::wasm_bindgen;

#[wasm_bindgen]
extern "C" {
    /// Has `run_chunk` called once for each chunk, on about `threads` threads, and returns when all
    /// those calls have ended. If one traps or its worker dies, it throws, which ends the instance.
    #[wasm_bindgen(js_namespace = threads)]
    fn run(work: *const u8, chunks: usize, threads: usize);
}

/// A thread's workspace starts at the size that earlier jobs needed, within these bounds.
const MIN_WORKSPACE: usize = 256 << 10;
const MAX_USUAL_WORKSPACE: usize = 4 << 20;

// The calling thread alone changes these, and only while no worker runs.
static THREADS: AtomicUsize = AtomicUsize::new(1);
static STARTED: AtomicUsize = AtomicUsize::new(1);
static LEAST_COST: AtomicUsize = AtomicUsize::new(usize::MAX);
static USUAL_WORKSPACE: AtomicUsize = AtomicUsize::new(MIN_WORKSPACE);
static ALLOCATIONS_IN_JOBS: AtomicUsize = AtomicUsize::new(0);

/// Sets the number of threads. Each is used only if it gets `least_cost` vector operations or more.
#[unsafe(export_name = "useThreads")]
extern "C" fn use_threads(threads: usize, least_cost: usize) {
    THREADS.store(threads, Relaxed);
    STARTED.fetch_max(threads, Relaxed);
    LEAST_COST.store(least_cost.max(1), Relaxed);
}

/// Grows memory until `bytes` bytes are free, so that no worker has to as it takes its stack.
#[unsafe(export_name = "makeRoom")]
extern "C" fn make_room(bytes: usize) -> bool {
    Buffer::new(bytes).is_ok()
}

/// For tests: how many allocations successful jobs have made. Jobs must make none.
#[unsafe(export_name = "allocationsInJobs")]
extern "C" fn allocations_in_jobs() -> usize {
    ALLOCATIONS_IN_JOBS.load(Relaxed)
}

/// How many threads [`super::split`] would use. A kernel may size its tasks by this, but the order
/// of its sums must not depend on it.
#[inline]
pub fn threads_for(tasks: usize, cost: usize) -> usize {
    let threads = THREADS.load(Relaxed);
    // A sealed heap means that this is already inside a parallel job, and those do not nest.
    if threads == 1 || heap::is_sealed() {
        return 1;
    }
    (tasks.saturating_mul(cost) / LEAST_COST.load(Relaxed)).min(tasks).clamp(1, threads)
}

/// A job that is also given the index of a workspace that no other thread is using.
type SlotJob<'a> = &'a (dyn Fn(Range<usize>, usize) -> Result<()> + Sync);
/// Runs one chunk, given how many were handed out before it and the number of the thread.
type ChunkRunner<'a> = &'a (dyn Fn(usize, usize) + Sync);

/// # Safety
/// `work` must be what a `run` that has not returned was given.
#[unsafe(export_name = "runChunk")]
unsafe extern "C" fn run_chunk(work: *const u8, turn: usize, thread: usize) {
    // SAFETY: `ParallelRun::run_round` keeps the closure alive until `run` returns.
    unsafe { (*work.cast::<ChunkRunner>())(turn, thread) }
}

/// One parallel job, run in rounds. Most jobs need only one round. Chunks that run out of scratch
/// memory are run again in the next round, with larger workspaces.
pub struct ParallelRun {
    chunks: Chunks,
    threads: usize,
    /// For each chunk, once it has run.
    results: Vec<Option<Result<()>>>,
    workspace_len: usize,
    workspaces: Option<Workspaces>,
}

impl ParallelRun {
    pub fn new(tasks: usize, cost: usize, threads: usize) -> Self {
        let chunks = Chunks::new(tasks, threads, LEAST_COST.load(Relaxed) / 2 / cost);
        let results = (0..chunks.count()).map(|_| None).collect();
        let workspace_len = USUAL_WORKSPACE.load(Relaxed);
        Self { chunks, threads, results, workspace_len, workspaces: None }
    }

    /// Allocates the next round's scratch memory, and gives its number of slots if there was room.
    pub fn prepare_round(&mut self) -> Option<usize> {
        // Any started worker may take a chunk, even if the thread count has just been lowered.
        let slots = self.results.len().min(STARTED.load(Relaxed));
        self.workspaces = None;
        self.workspaces = Some(Workspaces::new(slots, self.workspace_len).ok()?);
        Some(slots)
    }

    /// Gives the job's result, unless it needs another round.
    pub fn run_round(&mut self, job: SlotJob) -> Option<Result<()>> {
        let (chunks, count) = (&self.chunks, self.results.len());
        let workspaces = self.workspaces.as_ref().expect("the round is prepared");
        let (each, results) = (&workspaces.each[..], Disjoint::new(&mut self.results));
        let work: ChunkRunner = &|turn, thread| {
            let (slot, chunk) =
                (if each.len() == count { turn } else { thread }, chunks.take(thread));
            // SAFETY: each chunk is taken once, and a thread runs one chunk at a time.
            unsafe {
                let (result, tasks) =
                    (&mut results.slice(chunk..chunk + 1)[0], chunks.range(chunk));
                // After a shortfall the slot's state may be half built, so its chunks wait a round.
                if !tasks.is_empty()
                    && !matches!(result, Some(Ok(())))
                    && each[slot].shortfall() == 0
                {
                    *result = Some(each[slot].enter(|| job(tasks, slot)));
                }
            }
        };
        let allocations = heap::sealed(|| run((&raw const work).cast(), count, self.threads));

        let shortfall = each.iter().map(Workspace::shortfall).fold(0, usize::max);
        if shortfall == 0 {
            let failed = self.results.iter_mut().find(|result| matches!(result, Some(Err(_))));
            if failed.is_none() {
                ALLOCATIONS_IN_JOBS.fetch_add(allocations, Relaxed);
            }
            return failed.map_or(Some(Ok(())), Option::take);
        }
        self.chunks.restore();
        // An extra eighth allows for rounding up to the arena's units.
        let more = shortfall.saturating_add(shortfall / 8).max(self.workspace_len);
        self.workspace_len = self.workspace_len.saturating_add(more);
        USUAL_WORKSPACE.store(self.workspace_len.min(MAX_USUAL_WORKSPACE), Relaxed);
        None
    }
}
