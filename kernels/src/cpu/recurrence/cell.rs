//! Evaluates the passes' expressions with the loops of `map`, a block of units at a time.
//! Every node has a register of its own, so one evaluation gives all the new states.

use crate::cpu::copy::move_run;
use crate::cpu::map::loops::{self, Call, Loop, Operand, STEP};
use crate::cpu::matmul::grid::Grid;
use crate::cpu::scratch::Scratch;
use crate::dtype::DType;
use crate::kernel::{Node, NodeId, Pass, PassInput};

/// This is enough for 256 nodes with the shortest registers, which is twice what any cell has.
const REGISTERS_BYTES: usize = 128 << 10;
/// With blocks of this many elements, a usual cell's registers fit the L1 cache.
const MAX_BLOCK: usize = 256;

/// The most inputs and states that the passes of a cell name.
const MAX_PLACES: usize = 64;

/// Elements outside the registers: where they are at the first step, and how many bytes further at each next.
pub type Place = (Grid, isize);

/// What one thread needs to take a cell through time. It is worked out once, as a step may be short.
pub struct Registers {
    values: Scratch<REGISTERS_BYTES>,
    places: [Place; MAX_PLACES],
    /// The rows and units of the states, and of a block of them.
    shape: [usize; 2],
    block: [usize; 2],
}

pub struct Cell<'a> {
    passes: &'a [Pass],
    programs: Vec<PassProgram>,
    /// What the programs load and store.
    places: Vec<PassInput>,
    width: usize,
    /// The number of elements in a register. It is a multiple of [`STEP`], as the loops require.
    block: usize,
}

/// One compiled pass. Registers are named by their byte offsets, and places by their positions.
#[derive(Default)]
struct PassProgram {
    loads: Vec<(usize, usize)>,
    instructions: Vec<Instruction>,
    stores: Vec<(usize, usize)>,
}

struct Instruction {
    run: Loop,
    operands: [usize; 3],
    out: usize,
    node: Node,
    from: DType,
    to: DType,
}

impl PassProgram {
    fn new(
        Pass { expr, updates, .. }: &Pass,
        places: &mut Vec<PassInput>,
        register: impl Fn(NodeId) -> usize,
    ) -> Self {
        let mut program = Self::default();
        let mut place = |input| {
            places.push(input);
            places.len() - 1
        };
        for (id, &(node, to)) in (0..).zip(&expr.nodes) {
            let [a, b, c] = match node {
                Node::Input(code) => {
                    program.loads.push((place(PassInput::from_code(code)), register(id)));
                    continue;
                }
                Node::Constant(_) | Node::Result => continue,
                Node::Unary(_, x) | Node::Cast(x) => [x, x, x],
                Node::Binary(_, a, b) => [a, b, a],
                Node::Select(condition, yes, no) => [yes, no, condition],
            };
            let (from, operands) = (expr.dtype(a), [a, b, c].map(&register));
            let (run, out) = (loops::choose(node, from), register(id));
            program.instructions.push(Instruction { run, operands, out, node, from, to });
        }
        for &(state, id) in updates {
            program.stores.push((place(PassInput::State(state)), register(id)));
        }
        program
    }
}

impl<'a> Cell<'a> {
    /// `len` is the most elements that a state will have.
    pub fn new(passes: &'a [Pass], dtype: DType, len: usize) -> Self {
        let registers: usize = passes.iter().map(|pass| pass.expr.nodes.len()).sum();
        let (width, mut programs, mut first) = (dtype.size(), Vec::new(), 0);
        let mut places = Vec::new();
        let longest = REGISTERS_BYTES / registers / width / STEP * STEP;
        let block = len.next_multiple_of(STEP).min(MAX_BLOCK).min(longest);
        for pass in passes {
            programs.push(PassProgram::new(pass, &mut places, |id| {
                (first + usize::from(id)) * block * width
            }));
            first += pass.expr.nodes.len();
        }
        Self { passes, programs, places, width, block }
    }

    /// Registers that hold the constants. The rest are zeroed, since loops also work on the
    /// elements past a block's end, and would be slowed by stray subnormal numbers there.
    pub fn registers(
        &self,
        shape @ [rows, size]: [usize; 2],
        locate: impl Fn(PassInput) -> Place,
    ) -> Registers {
        let mut places = [(Grid::new(std::ptr::null(), 0, 0), 0); MAX_PLACES];
        for (index, &input) in self.places.iter().enumerate() {
            places[index] = locate(input);
        }
        // Products may be transposed, which is undone fastest four rows at a time.
        let height = (self.block / size / 4 * 4).max(4).min(rows);
        let mut values = Scratch::new();
        let nodes = self.passes.iter().flat_map(|pass| &pass.expr.nodes);
        for (index, &(node, dtype)) in nodes.enumerate() {
            let bits = if let Node::Constant(bits) = node { bits } else { 0 }.to_le_bytes();
            // SAFETY: `new` chose a block for which all the registers fit.
            unsafe {
                let register = values.as_ptr().add(index * self.block * self.width);
                move_run(dtype.size(), bits.as_ptr(), 0, register, 1, self.block);
            }
        }
        Registers { values, places, shape, block: [height, self.block / height] }
    }

    /// Runs the expression of the pass with this index, and stores the new states.
    ///
    /// # Safety
    /// The registers' places have their shape at this time, and are writable if they are a state.
    #[inline(always)]
    pub unsafe fn update(&self, index: usize, registers: &mut Registers, time: usize) {
        let (program, start, width) =
            (&self.programs[index], registers.values.as_ptr(), self.width);
        let Registers { places, shape: [rows, size], block, .. } = &*registers;
        let (mut row, mut unit) = (0, 0);
        while row < *rows {
            let shape = [block[0].min(rows - row), block[1].min(size - unit)];
            let count = shape[0] * shape[1];
            let outside = |place: usize| {
                let (grid, step) = places[place];
                Grid { start: grid.start.wrapping_offset(step.wrapping_mul(time as isize)), ..grid }
                    .at(row, unit)
            };
            let inside = |at: usize| Grid::new(start.wrapping_add(at), shape[1] * width, width);
            // SAFETY: the block is inside every grid, and fits a register.
            unsafe {
                for &(input, register) in &program.loads {
                    outside(input).copy_small_to(inside(register), shape, width);
                }
                for &Instruction { run, operands: [a, b, c], out, node, from, to } in
                    &program.instructions
                {
                    let dense = |at: usize| Operand { start: start.add(at), step: STEP };
                    let operands = [dense(a), dense(b), dense(c)];
                    run(&Call { operands, out: start.add(out), count, node, from, to });
                }
                for &(state, register) in &program.stores {
                    inside(register).copy_small_to(outside(state), shape, width);
                }
            }
            (row, unit) =
                if unit + shape[1] < *size { (row, unit + shape[1]) } else { (row + shape[0], 0) };
        }
    }
}
