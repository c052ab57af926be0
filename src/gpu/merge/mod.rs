//! Merges a session's small, neighbouring dispatches into one. On a large GPU, a decoder's kernels
//! take less time to run than to launch.
//!
//! Workgroups cannot wait for each other. So a dispatch joins a [`Chain`] only if all that it reads
//! of the chain's results is made by its own workgroup: see [`Role`]. A chain that keeps coming back
//! is compiled in the background. Until then, or if it does not compile, its parts run one by one.

mod source;

use super::Device;
use super::cache::Key;
use super::compiled_step::{Launch, Slot};
use super::encode::Dispatch;
use super::pool::Allocation;
use super::shader::{Binding, Program};
use std::cell::OnceCell;
use std::hash::{Hash, Hasher};
use std::rc::Rc;
use wasm_bindgen_futures::spawn_local;

pub const MOST_PARTS: usize = 6;
/// A chain is compiled once this many runs have had it.
const RUNS_TO_COMPILE: u32 = 16;
/// The longest result that is passed on in workgroup memory.
const MOST_SHARED_BYTES: usize = 8192;
// These are for each core. Past them, a launch is long beside the time that it takes to start.
const MOST_GROUPS: usize = 4;
const MOST_WORK: u64 = 1 << 21;
/// The multiply-adds that a core may spend on repeating shared parts.
const MOST_REPEATED_WORK: u64 = 1 << 17;

/// Which workgroups run a part of a chain.
#[derive(Clone, Copy, PartialEq, Hash)]
enum Role {
    /// Its own.
    Apart,
    /// All: it has only one workgroup's work, and they keep its result in workgroup memory for the
    /// later parts. The first of them also writes the result's buffer.
    Shared { words: usize },
    /// Those of an earlier part, of whose result each reads only what it wrote itself.
    Beside(usize),
}

/// What stands for one of a part's bindings.
#[derive(Clone, Copy, Hash)]
enum Route {
    /// One of the chain's buffers.
    Buffer(usize),
    /// The result of a shared part.
    Result(usize),
}

/// What is known of one kind of chain.
#[derive(Default)]
pub struct Merged {
    runs: u32,
    last_round: u64,
    /// It holds `None` if the chain does not compile, as when it needs too much workgroup memory.
    program: Rc<OnceCell<Option<Rc<Program>>>>,
}

pub struct Chain<'a> {
    device: &'a Device,
    /// The batch's buffers.
    all_buffers: &'a [Rc<Allocation>],
    parts: Vec<(&'a Dispatch, Role)>,
    /// For each binding of each part.
    routes: Vec<Route>,
    pub buffers: Vec<Rc<Allocation>>,
    /// For each of `buffers`, the first part that binds it, and how.
    users: Vec<(usize, &'a Binding)>,
    key: Key,
}

impl Device {
    /// Whether a launch with this many workgroups and multiply-adds is worth merging.
    pub(super) fn is_brief(&self, groups: usize, work: u64) -> bool {
        (1..=MOST_GROUPS * self.cores).contains(&groups) && work <= MOST_WORK * self.cores as u64
    }
}

impl<'a> Chain<'a> {
    pub fn new(device: &'a Device, all_buffers: &'a [Rc<Allocation>]) -> Self {
        let (parts, routes, buffers, users, key) = Default::default();
        Self { device, all_buffers, parts, routes, buffers, users, key }
    }

    /// Becomes the longest chain at the start of `dispatches`. Gives its program, if that is ready.
    pub fn merge_first(&mut self, dispatches: &'a [Dispatch]) -> Option<Rc<Program>> {
        let is_alike = |other: &&Dispatch| {
            let threads = |dispatch: &Dispatch| dispatch.launch.pipeline.listing.threads;
            other.may_merge && threads(other) == threads(&dispatches[0])
        };
        let mut most = dispatches.iter().take(MOST_PARTS).take_while(is_alike).count();
        loop {
            self.parts.clear();
            self.routes.clear();
            self.buffers.clear();
            self.users.clear();
            if most < 2 || !dispatches[..most].iter().all(|next| self.extend(next)) {
                most = self.parts.len();
            }
            if most < 2 {
                return None;
            }
            match self.program() {
                Some(None) => most -= 1,
                known => return known.flatten(),
            }
        }
    }

    /// The dispatches that it stands for, which are at least one.
    pub fn len(&self) -> usize {
        self.parts.len().max(1)
    }

    pub fn groups(&self) -> u32 {
        groups_of(&self.parts)
    }

    /// Adds a part, or changes nothing and gives `false`.
    fn extend(&mut self, next: &'a Dispatch) -> bool {
        let (routes, buffers) = (self.routes.len(), self.buffers.len());
        let mut parts = [(next, Role::Apart); MOST_PARTS];
        parts[..self.parts.len()].copy_from_slice(&self.parts);
        let parts = &mut parts[..=self.parts.len()];
        let fits = self.route(parts).is_some() && {
            let shared = parts.iter().filter(|(_, role)| matches!(role, Role::Shared { .. }));
            let repeated: u64 = shared.map(|(part, _)| part.launch.work).sum();
            repeated * u64::from(groups_of(parts)) <= MOST_REPEATED_WORK * self.device.cores as u64
                && self.buffers.len() <= self.device.max_bindings()
        };
        if fits {
            self.parts.clear();
            self.parts.extend_from_slice(parts);
        } else {
            self.routes.truncate(routes);
            self.buffers.truncate(buffers);
            self.users.truncate(buffers);
        }
        fits
    }

    /// Routes the bindings of the last of `parts`, and gives parts the roles that this needs.
    fn route(&mut self, parts: &mut [(&'a Dispatch, Role)]) -> Option<()> {
        let (last, earlier) = (parts.len() - 1, self.buffers.len());
        let Dispatch { launch, buffers, .. } = parts[last].0;
        for (slot, buffer) in self.all_buffers[buffers.clone()].iter().enumerate() {
            let binding = &launch.pipeline.listing.bindings[slot];
            let mut route = None;
            for at in 0..earlier {
                if !Rc::ptr_eq(&self.buffers[at], buffer) {
                    continue;
                }
                let (user, known) = self.users[at];
                let is_alike = binding.unit.is_some() && binding.unit == known.unit;
                if binding.writable {
                    return None;
                } else if !known.writable {
                    route = route.or(is_alike.then_some(Route::Buffer(at)));
                } else if let Some(words) = shared_words(parts[user].0, known) {
                    parts[user].1 = Role::Shared { words };
                    route = Some(binding.unit.map(|_| Route::Result(user))?);
                } else if is_alike
                    && reads_own_share(launch, slot, &parts[user].0.launch)
                    && [Role::Apart, Role::Beside(user)].contains(&parts[last].1)
                {
                    parts[last].1 = Role::Beside(user);
                    route = Some(Route::Buffer(at));
                } else {
                    return None;
                }
            }
            self.routes.push(route.unwrap_or(Route::Buffer(self.buffers.len())));
            if route.is_none() {
                self.buffers.push(buffer.clone());
                self.users.push((last, binding));
            }
        }
        Some(())
    }

    /// The outcome of compiling the chain, once there is one.
    fn program(&mut self) -> Option<Option<Rc<Program>>> {
        self.key.clear();
        for (part, role) in &self.parts {
            self.key.write_u64(part.launch.pipeline.id);
            role.hash(&mut self.key);
        }
        self.routes.hash(&mut self.key);
        let (mut known, round) =
            (self.device.merged.borrow_mut(), self.device.uniforms.borrow().round);
        let merged = known.get_or_insert(&self.key, &Merged::default);
        if merged.runs < RUNS_TO_COMPILE
            && std::mem::replace(&mut merged.last_round, round) != round
        {
            merged.runs += 1;
            if merged.runs == RUNS_TO_COMPILE {
                let bindings = self.users.iter().map(|(_, binding)| binding.writable).collect();
                let compiled =
                    self.device.compile_later("merged", self.print(), self.parts.len(), bindings);
                let program = merged.program.clone();
                spawn_local(async move { drop(program.set(compiled.await.map(Rc::new))) });
            }
        }
        merged.program.get().cloned()
    }
}

fn groups_of(parts: &[(&Dispatch, Role)]) -> u32 {
    let apart = parts.iter().filter(|(_, role)| *role == Role::Apart);
    apart.map(|(part, _)| part.launch.grid[0]).sum()
}

/// The room that a part's result needs in workgroup memory, if it is `written` and can go there.
fn shared_words(part: &Dispatch, written: &Binding) -> Option<usize> {
    let Launch { grid, pipeline, slots, .. } = &*part.launch;
    let len = part.result_len.filter(|&len| len <= MOST_SHARED_BYTES)?;
    let mut uses = slots.iter().zip(&pipeline.listing.bindings);
    let writes_scratch =
        uses.any(|(slot, binding)| matches!(slot, Slot::ScratchUse(_)) && binding.writable);
    let fits = grid[0] == 1
        && written.unit.is_some()
        && !writes_scratch
        && !pipeline.listing.has_storage_barrier;
    // Nearby lengths share a shader.
    fits.then(|| len.div_ceil(4).next_power_of_two().max(64))
}

/// Whether each workgroup of `reader` takes from its `slot` only what the same one of `writer` wrote.
fn reads_own_share(reader: &Launch, slot: usize, writer: &Launch) -> bool {
    reader.elementwise >> slot & 1 == 1
        && (reader.share, reader.grid) == (writer.share, writer.grid)
        && reader.grid[0] > 1
}
