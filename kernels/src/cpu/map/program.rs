//! The expression interpreter. It runs each node's SIMD loop, or a chain of cheap nodes, over a block
//! that fits the L1 cache.
//!
//! A node's values for the block lie in an input, in the output, or in a *register*, which is a
//! block of scratch memory. Where they are all equal they are a *splat*: one [`STEP`] of bytes,
//! read again and again.

use super::chain::{self, Action};
use super::forms::Form;
use super::loops::{Call, Operand, STEP};
use super::rows;
use super::schedule::{Pass, Schedule};
use super::source::Source;
use crate::cpu::copy::{move_run, repeated};
use crate::cpu::scratch::{Scratch, ScratchBuffer};
use crate::cpu::simd::{store, unroll};
use crate::error::Result;
use crate::kernel::{Expr, Kernel, Node, NodeId, Step};
use smallvec::SmallVec;
use std::ops::Range;

const REGISTER_FILE_BYTES: usize = 24 * 1024;
const REGISTER_BYTES: usize = 4096;
/// This has room for the slots and a tile too.
const SCRATCH_BYTES: usize = REGISTER_FILE_BYTES + 8192;

pub struct Program<'a> {
    expr: &'a Expr,
    schedule: Schedule,
    sources: SmallVec<[Source<'a>; 4]>,
    register_bytes: usize,
    /// The bytes of the registers, and of the tiles that follow them.
    room: usize,
    /// Loops work on whole multiples of this many elements, a power of two.
    granule: usize,
    block: usize,
}

/// The state of one node while a program runs.
#[derive(Clone, Copy)]
#[repr(C)]
struct Slot {
    splat: [u8; STEP],
    values: Operand,
    /// The position for which a repeating input's tile or splat was filled.
    filled_at: Option<usize>,
    /// If `values` points into a dense row of the input, this many elements are left in that row.
    ahead: usize,
}

impl<'a> Program<'a> {
    #[inline(always)]
    pub fn new(expr: &'a Expr) -> Self {
        let (schedule, sources) = (Schedule::default(), SmallVec::new());
        Self { expr, schedule, sources, register_bytes: 0, room: 0, granule: 0, block: 0 }
    }

    /// `len` is the number of elements in the step's output.
    pub fn compile(&mut self, step: &Step, inputs: &[&'a [u8]], len: usize) {
        let (mut narrowest, mut widest) = (8, 1);
        let is_map = matches!(step.kernel, Kernel::Map);
        for &(node, dtype) in &self.expr.nodes {
            (narrowest, widest) = (narrowest.min(dtype.size()), widest.max(dtype.size()));
            if let Node::Input(input) = node {
                let input = usize::from(input);
                self.sources.push(Source::new(&step.inputs[input], inputs[input], len, is_map));
            }
        }
        self.schedule.fill(self.expr, &self.sources);

        self.granule = STEP / narrowest;
        let registers = usize::from(self.schedule.registers);
        let room = (REGISTER_FILE_BYTES / registers.max(1)).min(REGISTER_BYTES) / widest;
        self.block = (room & !(self.granule - 1)).max(self.granule);
        self.register_bytes = self.block * widest;
        self.room = registers * self.register_bytes;
        for source in &mut self.sources {
            if let Some(tile) = &mut source.tile {
                *tile = self.room;
                self.room += ((source.period + self.block) * source.width).next_multiple_of(STEP);
            }
        }
    }

    pub fn form(&self, len: usize) -> Option<Form<'_>> {
        Form::of(self.expr, &self.sources, len)
    }

    /// # Safety
    /// `range` is inside the output. `target` has room for its elements, and `results`, which may
    /// equal `target`, holds their results if the expression reads them.
    pub unsafe fn run(
        &self,
        range: Range<usize>,
        results: *const u8,
        target: *mut u8,
    ) -> Result<()> {
        let row = rows::length(self.expr, &self.sources, self.granule);
        // SAFETY: the caller's promise. An expression of two inputs reads no results.
        unsafe {
            let Some(row) = row.filter(|&row| range.len() / 2 >= row) else {
                return self.interpret(range, results, target);
            };
            let whole = range.start.div_ceil(row)..range.end / row;
            let at = |position| target.add((position - range.start) * self.expr.dtype(2).size());
            let Pass::Node(_, operation) = self.schedule.passes[2] else { unreachable!() };
            self.interpret(range.start..whole.start * row, results, target)?;
            rows::run(
                self.expr,
                &self.sources,
                operation,
                [row, self.granule],
                whole.clone(),
                at(whole.start * row),
            );
            self.interpret(whole.end * row..range.end, results, at(whole.end * row))
        }
    }

    /// # Safety
    /// As for [`Program::run`].
    #[inline(never)]
    unsafe fn interpret(
        &self,
        range: Range<usize>,
        results: *const u8,
        target: *mut u8,
    ) -> Result<()> {
        let (nodes, Schedule { passes, links, uses, .. }) = (&self.expr.nodes[..], &self.schedule);
        let (passes, uses) = (&passes[..], &uses[..]);
        let needed = self.room + nodes.len() * size_of::<Slot>();
        let mut stack = Scratch::<SCRATCH_BYTES>::new();
        let mut heap = (needed > SCRATCH_BYTES).then(|| ScratchBuffer::new(needed)).transpose()?;
        let registers = heap.as_mut().map_or(stack.as_ptr(), |heap| heap.as_mut_ptr());
        let root = self.expr.root();
        let root_width = self.expr.dtype(root).size();

        // SAFETY: the scratch holds every register and slot. A loop touches `padded` elements, so
        // it works outside a register only where that many are known to exist.
        unsafe {
            let slots = registers.add(self.room).cast::<Slot>();
            let values = move |id: NodeId| (*slots.add(id.into())).values;
            let register = |id: NodeId| {
                registers.add(usize::from(uses[usize::from(id)].register) * self.register_bytes)
            };
            for (id, &(node, dtype)) in nodes.iter().enumerate() {
                let slot = slots.add(id);
                ((*slot).filled_at, (*slot).ahead) = (None, 0);
                if let Node::Constant(bits) = node {
                    (*slot).fill(bits.to_le_bytes().as_ptr(), dtype.size());
                }
            }
            let (mut position, mut last_count, mut in_rows) = (range.start, 0, 0);
            while position < range.end {
                let (done, left) = (position - range.start, range.end - position);
                if in_rows == 0 {
                    in_rows = self.left_in_rows(position);
                }
                let count = self.block.min(in_rows).min(left);
                let padded = (count + self.granule - 1) & !(self.granule - 1);
                let target = target.add(done * root_width);
                // A loop may write past the block, since the next block overwrites that, unless
                // those elements hold results that are still to be read.
                let in_place = results.wrapping_add(done * root_width) == target;
                let direct = padded == count || (padded <= left && !in_place);

                let out = |id: NodeId| if id == root && direct { target } else { register(id) };

                for &pass in passes {
                    let (id, run) = match pass {
                        Pass::Node(id, run) => (id, run),
                        Pass::Input(id, source) => {
                            let (slot, source) =
                                (&mut *slots.add(id.into()), &self.sources[usize::from(source)]);
                            if slot.ahead >= last_count + padded {
                                slot.values.start =
                                    slot.values.start.add(last_count * source.width);
                                slot.ahead -= last_count;
                                continue;
                            }
                            let (place, most) = match source.tile {
                                Some(tile) => (registers.add(tile), source.period + self.block),
                                None => (register(id), count),
                            };
                            slot.read(source, position, [count, padded, most.min(left)], place);
                            continue;
                        }
                        Pass::Chain(first, end) => {
                            let links = &links[first as usize..end as usize];
                            for link in links.iter().filter(|link| link.action == Action::Store) {
                                let id = link.operands[0];
                                (*slots.add(id.into())).values = Operand::dense(out(id));
                            }
                            chain::run(links, values, count);
                            continue;
                        }
                    };
                    let ((node, dtype), slot) = (nodes[usize::from(id)], slots.add(id.into()));
                    let width = dtype.size();
                    let [a, b, c] = match node {
                        Node::Unary(_, x) | Node::Cast(x) => [x, x, x],
                        Node::Binary(_, a, b) => [a, b, a],
                        Node::Select(condition, yes, no) => [yes, no, condition],
                        // Only the kernel's result is left.
                        _ => {
                            let mut start = results.add(done * width);
                            if padded > left {
                                register(id).copy_from(start, count * width);
                                start = register(id);
                            }
                            (*slot).values = Operand::dense(start);
                            continue;
                        }
                    };
                    let operands = [values(a), values(b), values(c)];
                    let splat = operands[0].step | operands[1].step | operands[2].step == 0;
                    let (out, count) = if splat { (register(id), 1) } else { (out(id), count) };
                    let from = nodes[usize::from(a)].1;
                    run(&Call { operands, out, count, node, from, to: dtype });
                    (*slot).values = Operand::dense(out);
                    if splat {
                        (*slot).fill(out, width);
                    }
                }

                let answer = values(root);
                if answer.start != target {
                    move_run(root_width, answer.start, (answer.step != 0).into(), target, 1, count);
                }
                (position, last_count, in_rows) = (position + count, count, in_rows - count);
            }
        }
        Ok(())
    }

    /// The number of elements from `position` until the first of the inputs' long rows ends.
    #[inline(always)]
    fn left_in_rows(&self, position: usize) -> usize {
        let long = self.sources.iter().filter(|source| source.has_long_rows);
        long.fold(usize::MAX, |left, source| left.min(source.left_in_row(position)))
    }
}

impl Slot {
    /// # Safety
    /// `element` points to `width` bytes.
    unsafe fn fill(&mut self, element: *const u8, width: usize) {
        let start = self.splat.as_mut_ptr();
        // SAFETY: the caller's promise; a splat is four vectors long.
        unsafe {
            let vector = repeated(element, width);
            unroll!(i in 4 => { store(start.add(16 * i), vector) });
        }
        self.values = Operand { start, step: 0 };
    }

    /// Finds an input's `count` elements from `position` on, of which loops touch `padded`. If they
    /// must be gathered, `most` of them are.
    ///
    /// # Safety
    /// `most` outputs exist from `position` on. `place` is the source's tile, or else a register.
    #[inline(always)]
    unsafe fn read(
        &mut self,
        source: &Source,
        position: usize,
        [count, padded, most]: [usize; 3],
        place: *mut u8,
    ) {
        let width = source.width;
        self.ahead = 0;
        if let Some(first) = self.filled_at {
            if source.period > 1 {
                self.values.start = place.wrapping_add((position - first) % source.period * width);
            }
            return;
        }
        let (bytes, in_row) = source.locate(position);
        if source.stride == 0 && count <= in_row {
            self.filled_at = (source.period == 1).then_some(position);
            // SAFETY: `locate` gives at least one element.
            return unsafe { self.fill(bytes.as_ptr(), width) };
        }
        if source.stride == 1 && count <= in_row && padded * width <= bytes.len() {
            (self.values, self.ahead) = (Operand::dense(bytes.as_ptr()), in_row);
            return;
        }
        // SAFETY: the caller's promise.
        unsafe { source.gather(position, most, place) };
        (self.values, self.filled_at) = (Operand::dense(place), source.tile.map(|_| position));
    }
}
