//! Recurrent layers. A few sequences of one layer form a group, which one thread takes through many
//! time steps. The states live in the output, so a run can stop after any step and go on later.

mod cell;
mod dots;
mod product;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;

use super::matmul::grid::Grid;
use super::matmul::operand::{panel_width, piece};
use super::parallel::{self, Disjoint};
use super::{Buffer, Piece};
use crate::error::Result;
use crate::kernel::{PassInput, Recurrence, RecurrenceSizes, Step};
use cell::Cell;
use product::StateProduct;
use std::ops::Range;

/// A batch is worked through in bands of this many sequences, which bounds the working memory and
/// the time between two pieces.
const BAND: usize = 256;
/// With this many sequences, arithmetic outweighs reading the weights even from main memory.
const MAX_GROUP: usize = 32;

/// About how many `float32` multiply-adds take as long as the step.
pub fn work(step: &Step) -> u64 {
    let RecurrenceSizes { steps, layers, batch, size, gates, .. } = RecurrenceSizes::of(step);
    // Reading a weight takes as long as multiplying by it several times.
    let units = (layers * size) as u64 * batch.max(4) as u64;
    units.saturating_mul(steps as u64).saturating_mul((gates * size) as u64 + 256)
}

pub fn run(
    step: &Step,
    recurrence: &Recurrence,
    inputs: &[&[u8]],
    output: &mut [u8],
    piece: Piece,
) -> Result<()> {
    let (sizes, output) = (RecurrenceSizes::of(step), Disjoint::new(output));
    let layers = Layers { step, recurrence, sizes, width: step.dtype.size(), inputs, output };
    // A task is one time step of one band.
    let mut tasks = piece.share_of(sizes.batch.div_ceil(BAND) * sizes.steps);
    while !tasks.is_empty() {
        let (band, first) = (tasks.start / sizes.steps, tasks.start % sizes.steps);
        let count = tasks.len().min(sizes.steps - first);
        layers.run_band(self::piece(sizes.batch, BAND, band), first..first + count)?;
        tasks.start += count;
    }
    Ok(())
}

struct Layers<'a> {
    step: &'a Step,
    recurrence: &'a Recurrence,
    sizes: RecurrenceSizes,
    /// The size of one element, in bytes.
    width: usize,
    inputs: &'a [&'a [u8]],
    output: Disjoint<'a, u8>,
}

/// Neighbouring sequences of one layer.
struct Group {
    layer: usize,
    rows: Range<usize>,
}

impl Layers<'_> {
    fn run_band(&self, band: Range<usize>, times: Range<usize>) -> Result<()> {
        let (RecurrenceSizes { layers, size, gates, .. }, dtype) = (self.sizes, self.step.dtype);
        let panel = panel_width(dtype);
        let panels = layers * band.len().div_ceil(panel);
        let step_cost = |rows: usize| (gates * size * size).saturating_mul(rows.max(4)) / 4;
        let cost = |rows: usize| step_cost(rows.min(band.len())).saturating_mul(times.len());
        // Threads that share one product must synchronise at every step, so that is chosen only if
        // it uses many more of them.
        let by_groups = parallel::threads_for(panels, cost(panel));
        let by_units = parallel::threads_for(size, step_cost(band.len().min(MAX_GROUP)) / size);
        let threads = if by_units > 2 * by_groups { 1 } else { by_groups };
        let rows = (panels.div_ceil(threads) * panel).min(MAX_GROUP).min(band.len());
        let per_layer = band.len().div_ceil(rows);

        // A job that ran short of scratch memory would run again, from states that it had changed.
        // So all its memory is taken here.
        let room = StateProduct::room(self.sizes, rows, dtype);
        let mut memory = Buffer::new(room.saturating_mul(layers * per_layer))?;
        let memory = Disjoint::new(&mut memory);
        let cell = Cell::new(&self.recurrence.passes, dtype, rows * size);
        let job = |tasks: Range<usize>| {
            for task in tasks {
                let own = piece(band.len(), rows, task % per_layer);
                let rows = band.start + own.start..band.start + own.end;
                // SAFETY: each task has its own group, and its own part of the memory.
                unsafe {
                    let memory = memory.slice(task * room..(task + 1) * room);
                    let product = StateProduct::new(self.sizes, rows.len(), dtype, memory);
                    let group = Group { layer: task / per_layer, rows };
                    self.run_group(&group, times.clone(), &product, &cell)?;
                }
            }
            Ok(())
        };
        let groups = layers * per_layer;
        if threads == 1 { job(0..groups) } else { parallel::split(groups, cost(rows), &job) }
    }

    /// # Safety
    /// Nothing else may touch the group's part of the output meanwhile.
    unsafe fn run_group(
        &self,
        group: &Group,
        times: Range<usize>,
        product: &StateProduct,
        cell: &Cell,
    ) -> Result<()> {
        let RecurrenceSizes { size, states, gates, keeps_steps, .. } = self.sizes;
        let (shape, width) = ([group.rows.len(), size], self.width);
        let first_weight = self.step.inputs[0].offset + group.layer * gates * size * size;
        let weights =
            Grid::new(self.inputs[0][first_weight * width..].as_ptr(), size * width, width);
        let state = |index: usize| self.output_part(group, index);
        let mut registers = cell.registers(shape, |input| match input {
            PassInput::Given(position) => {
                let step = self.step.inputs[position].strides[0].wrapping_mul(width as isize);
                (self.input_part(group, position, 0), step)
            }
            PassInput::State(index) => (state(index), 0),
            PassInput::Product(gate) => (product.of_gate(gate), 0),
        });
        // SAFETY: every grid is the group's part of an input or of the output.
        unsafe {
            if times.start == 0 {
                for index in 0..states {
                    self.input_part(group, 1, index).copy_to(state(index), shape, width);
                }
            }
            for time in times {
                for (index, pass) in self.recurrence.passes.iter().enumerate() {
                    let own_weights = weights.at(pass.gates.start * size, 0);
                    // The weights that one step reads last are still in cache as the next begins.
                    let is_reversed = time % 2 == 1;
                    product.multiply(
                        state(pass.state),
                        own_weights,
                        pass.gates.len(),
                        is_reversed,
                    )?;
                    cell.update(index, &mut registers, time);
                }
                if keeps_steps {
                    state(0).copy_to(state(states + time), shape, width);
                }
            }
        }
        Ok(())
    }

    /// The group's rows of an input, at `index` of its first axis.
    #[inline(always)]
    fn input_part(&self, group: &Group, position: usize, index: usize) -> Grid {
        let (view, width) = (&self.step.inputs[position], self.width);
        let &[outer, layer, row, unit] = &view.strides[..] else { unreachable!() };
        let bytes = |stride: isize| stride.wrapping_mul(width as isize);
        let start = self.inputs[position][view.offset * width..].as_ptr();
        let matrix = Grid { start, strides: [bytes(outer), bytes(layer)] }.at(index, group.layer);
        Grid { strides: [bytes(row), bytes(unit)], ..matrix }.at(group.rows.start, 0)
    }

    /// The group's rows of the output, at `index` of its first axis.
    #[inline(always)]
    fn output_part(&self, group: &Group, index: usize) -> Grid {
        let RecurrenceSizes { layers, batch, size, .. } = self.sizes;
        let row = (index * layers + group.layer) * batch + group.rows.start;
        Grid::new(self.output.as_ptr(), size * self.width, self.width).at(row, 0)
    }
}
