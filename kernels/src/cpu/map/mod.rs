//! Expressions: the `Map` kernel, and the epilogue of other kernels.

mod chain;
mod direct;
pub(super) mod doubles;
mod forms;
mod halves;
mod integers;
pub(super) mod loops;
mod power;
mod program;
mod rows;
mod scalar;
mod schedule;
mod source;

use super::Piece;
use super::convert::{Element, convert_raw};
use super::parallel::Disjoint;
use crate::dtype::DType;
use crate::error::Result;
use crate::kernel::Step;
use program::Program;
use std::ops::Range;

/// Elements in one task.
const TASK: usize = 4096;

pub fn run(step: &Step, inputs: &[&[u8]], output: &mut [u8], piece: Piece) -> Result<()> {
    let len = output.len() / step.dtype.size();
    let on_bits = halves::without_casts(step);
    let step = on_bits.as_ref().unwrap_or(step);
    if len <= TASK && piece == Piece::WHOLE && direct::run(step, inputs, output).is_some() {
        return Ok(());
    }
    let writer = Epilogue::new(step, inputs, step.dtype, output);
    let bytes =
        step.expr.iter().flat_map(|expr| &expr.nodes).map(|node| node.1.size()).sum::<usize>();
    let form = writer.program.as_ref().and_then(|program| program.form(len));
    piece.split(len.div_ceil(TASK), TASK / 16 * bytes, &|tasks| {
        let range = tasks.start * TASK..len.min(tasks.end * TASK);
        // SAFETY: tasks have their own ranges, and a map reads no results.
        unsafe {
            let Some(form) = &form else { return writer.apply(range, std::ptr::null()) };
            form.run(range.clone(), writer.at(range.start));
        }
        Ok(())
    })
}

/// Stores a kernel's results: through the step's expression, if any, and in the output's dtype.
pub struct Epilogue<'a> {
    program: Option<Program<'a>>,
    result: DType,
    dtype: DType,
    len: usize,
    output: Disjoint<'a, u8>,
}

impl<'a> Epilogue<'a> {
    #[inline(always)]
    pub fn new(step: &'a Step, inputs: &[&'a [u8]], result: DType, output: &'a mut [u8]) -> Self {
        let (dtype, len) = (step.dtype, output.len() / step.dtype.size());
        let mut this = Self { program: None, result, dtype, len, output: Disjoint::new(output) };
        if let Some(expr) = &step.expr {
            this.program.insert(Program::new(expr)).compile(step, inputs, len);
        }
        this
    }

    /// Stores the output's elements from `start` on, given their results.
    ///
    /// # Safety
    /// Nothing else may touch those elements meanwhile.
    pub unsafe fn write<T: Element>(&self, start: usize, results: &[T]) -> Result<()> {
        assert!(size_of::<T>() == self.result.size());
        // SAFETY: the caller's promise.
        unsafe { self.apply(start..start + results.len(), results.as_ptr().cast()) }
    }

    /// The output's start, if results are as wide as its elements. A kernel can then store results
    /// there, and call [`Epilogue::finish`].
    pub fn in_place<T: Element>(&self) -> Option<*mut T> {
        (size_of::<T>() == self.dtype.size()).then(|| self.output.as_ptr().cast())
    }

    /// Turns the results that were stored in place into the output's elements.
    ///
    /// # Safety
    /// Nothing else may touch the elements in `range` meanwhile.
    #[inline(always)]
    pub unsafe fn finish(&self, range: Range<usize>) -> Result<()> {
        if self.program.is_none() {
            return Ok(());
        }
        assert!(self.result.size() == self.dtype.size());
        let results = self.at(range.start);
        // SAFETY: the caller's promise.
        unsafe { self.apply(range, results) }
    }

    pub(super) fn at(&self, position: usize) -> *mut u8 {
        self.output.as_ptr().wrapping_add(position * self.dtype.size())
    }

    /// # Safety
    /// The caller has the output's `range` alone, and `results` holds the results for it.
    pub(super) unsafe fn apply(&self, range: Range<usize>, results: *const u8) -> Result<()> {
        assert!(range.start <= range.end && range.end <= self.len);
        // SAFETY: the range is inside the output.
        unsafe {
            let target = self.at(range.start);
            match &self.program {
                Some(program) => return program.run(range, results, target),
                None if results == target => {}
                None => convert_raw(self.result, results, self.dtype, target, range.len()),
            }
        }
        Ok(())
    }
}
