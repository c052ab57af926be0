//! The `Norm` kernel. It cuts the input into tiles of whole lanes, and hands those to `vector`,
//! `double_columns` or `precise`. A tile is first copied to scratch memory if its lanes are strided or
//! short, or need converting.

mod affine;
mod double_columns;
mod precise;
mod vector;

use super::convert::{convert, convert_raw};
use super::copy::{move_strip, transpose_matrix};
use super::math::Wide;
use super::scratch::ScratchBuffer;
use super::{Epilogue, parallel};
use crate::dtype::DType;
use crate::error::Result;
use crate::kernel::{Lanes, Norm, Step};
use affine::Affine;

/// About how many elements a tile has, so that its passes stay in the L1 cache.
const TILE: usize = 4096;
/// Dense lanes shorter than this are transposed, so that sixteen are normalised at once. So are
/// those up to twice as long whose last group would need padding.
const SHORT_LANE: usize = 32;
/// Strided lanes longer than this are not padded to whole vectors, which bounds the staging.
const LONG_LANE: usize = 1 << 18;

#[derive(Clone, Copy)]
struct NormParams {
    kind: Norm,
    len: usize,
    epsilon: f64,
}

struct Normalizer<'a> {
    params: NormParams,
    lanes: Lanes,
    dtype: DType,
    input: &'a [u8],
    output: Epilogue<'a>,
    /// Whether results are as wide as the output's elements, so that they can be made there.
    is_in_place: bool,
    has_epilogue: bool,
    /// If this is present, it replaces the output's epilogue.
    affine: Option<Affine>,
}

pub fn run(
    step: &Step,
    kind: Norm,
    lanes: Lanes,
    epsilon: f64,
    inputs: &[&[u8]],
    output: &mut [u8],
) -> Result<()> {
    let (dtype, Lanes { outer, len, inner }) = (step.inputs[0].dtype, lanes);
    // A slab is one `[len, inner]` matrix.
    let (dense, narrow, slab) = (inner == 1, inner < Wide::LEN, len * inner);
    let has_tail = dense && !len.is_multiple_of(Wide::LEN) && dtype != DType::F64;
    let short = narrow && len < SHORT_LANE << usize::from(has_tail) && outer >= 4;
    let scales = dense && !short && matches!(kind, Norm::Layer | Norm::Rms);
    let normalizer = Normalizer {
        params: NormParams { kind, len, epsilon },
        lanes,
        dtype,
        input: &inputs[0][step.inputs[0].offset * dtype.size()..],
        is_in_place: step.dtype.size() == dtype.computed().size(),
        has_epilogue: step.expr.is_some(),
        affine: if scales { Affine::of(step, inputs, len)? } else { None },
        output: Epilogue::new(step, inputs, dtype.computed(), output),
    };
    if short {
        let width = (TILE / 2 / slab).clamp(1, outer).next_multiple_of(Wide::LEN);
        return parallel::split(outer.div_ceil(width), width * slab, &|tasks| {
            let mut staging = normalizer.staging(2 * width * slab)?;
            for first in tasks.map(|task| task * width) {
                // SAFETY: these lanes' output is this task's alone.
                unsafe {
                    normalizer.short_lanes(first, width.min(outer - first), width, &mut staging)?
                };
            }
            Ok(())
        });
    }
    if dense {
        let batch = (TILE / len).clamp(1, outer);
        let in_place = normalizer.is_in_place;
        return parallel::split(outer.div_ceil(batch), batch * len, &|tasks| {
            let mut staging = normalizer.staging(if in_place { 0 } else { batch * len })?;
            for first in tasks.map(|task| task * batch) {
                let work =
                    if in_place { normalizer.output.at(first * len) } else { staging.as_mut_ptr() };
                // SAFETY: `work` has room for the batch, whose output is this task's alone.
                unsafe { normalizer.dense_lanes(first, batch.min(outer - first), work)? };
            }
            Ok(())
        });
    }
    // Padding a few doubles at a time would take longer than transposing them.
    if (narrow || (dtype == DType::F64 && inner < 3 * Wide::LEN)) && len >= SHORT_LANE {
        return parallel::split(outer, slab, &|mut slabs| {
            let mut staging = normalizer.staging(slab.saturating_mul(2))?;
            // SAFETY: each slab's output is this task's alone.
            slabs.try_for_each(|own| unsafe { normalizer.narrow_slab(own, &mut staging) })
        });
    }
    let padding = if len > LONG_LANE { 1 } else { Wide::LEN };
    let width = (TILE / len).max(if len <= TILE { 128 } else { 1 });
    let width = width.min(inner).next_multiple_of(padding);
    let strips = inner.div_ceil(width);
    parallel::split(outer * strips, len * width, &|tasks| {
        let mut staging = normalizer.staging(len * width)?;
        for task in tasks {
            let (slab, column) = (task / strips, task % strips * width);
            let (start, count) = (slab * len * inner + column, width.min(inner - column));
            // SAFETY: the strip's output is this task's alone.
            unsafe { normalizer.strided_lanes(start, count, width, &mut staging)? };
        }
        Ok(())
    })
}

impl Normalizer<'_> {
    fn staging(&self, count: usize) -> Result<ScratchBuffer> {
        ScratchBuffer::new(count.saturating_mul(self.dtype.computed().size()))
    }

    fn elements(&self, start: usize, count: usize) -> &[u8] {
        &self.input[start * self.dtype.size()..][..count * self.dtype.size()]
    }

    /// # Safety
    /// `work` has room for the lanes' results, and the caller has it and their output alone.
    unsafe fn dense_lanes(&self, first: usize, count: usize, work: *mut u8) -> Result<()> {
        let (len, computed) = (self.params.len, self.dtype.computed());
        let mut source = self.elements(first * len, count * len).as_ptr();
        // SAFETY: the caller's promise.
        unsafe {
            if computed != self.dtype {
                convert_raw(self.dtype, source, computed, work, count * len);
                source = work;
            }
            for lane in 0..count {
                let at = lane * len * computed.size();
                let (source, target) = (source.add(at), work.add(at));
                let has_next = computed == self.dtype && first + lane + 1 < self.lanes.outer;
                self.dense_lane(source, has_next, target)?;
            }
            if self.affine.is_some() {
                return Ok(());
            }
            self.output.apply(first * len..(first + count) * len, work)
        }
    }

    /// # Safety
    /// As for [`vector::dense_lane`], in the computed dtype.
    #[inline(never)]
    unsafe fn dense_lane(&self, source: *const u8, has_next: bool, target: *mut u8) -> Result<()> {
        let (params, computed, affine) = (self.params, self.dtype.computed(), self.affine.as_ref());
        // SAFETY: the caller's promise.
        unsafe {
            if computed == DType::F64
                || !vector::dense_lane(params, source.cast(), has_next, target.cast(), affine)
            {
                precise::normalize(params, computed, source, target, 1)?;
                if let Some(affine) = affine {
                    affine.apply(std::slice::from_raw_parts_mut(target.cast(), params.len));
                }
            }
        }
        Ok(())
    }

    /// Normalises the lanes of `count` slabs as the columns of a matrix. `staging` has room for two
    /// matrices of `width` slabs.
    ///
    /// # Safety
    /// Nothing else may touch these lanes' output meanwhile.
    unsafe fn short_lanes(
        &self,
        first: usize,
        count: usize,
        width: usize,
        staging: &mut [u8],
    ) -> Result<()> {
        let (inner, (rows, columns)) = (self.lanes.inner, staging.split_at_mut(staging.len() / 2));
        let (slab, computed) = (self.params.len * inner, self.dtype.computed());
        let size = computed.size();
        let (mut stored, own) =
            (self.elements(first * slab, count * slab), first * slab..(first + count) * slab);
        if self.dtype != computed || count < width {
            convert(self.dtype, stored, computed, rows);
            // Copies of the first slab fill the rest, so that those hold ordinary numbers.
            (count..width).for_each(|spare| rows.copy_within(..size * slab, size * slab * spare));
            stored = rows;
        }
        transpose_matrix(size, stored, [width, slab], columns);
        self.columns(columns, width * inner, width * inner)?;
        // SAFETY: the caller's promise.
        unsafe {
            let results = match self.is_in_place && count == width {
                true => std::slice::from_raw_parts_mut(self.output.at(own.start), size * own.len()),
                false => rows,
            };
            transpose_matrix(size, columns, [slab, width], results);
            self.output.apply(own, results.as_ptr())
        }
    }

    /// Transposes a slab whose few lanes are long, and normalises each as a dense one. `staging` has
    /// room for two slabs.
    ///
    /// # Safety
    /// Nothing else may touch the slab's output meanwhile.
    unsafe fn narrow_slab(&self, slab: usize, staging: &mut [u8]) -> Result<()> {
        let (Lanes { len, inner, .. }, computed) = (self.lanes, self.dtype.computed());
        let (rows, lanes) = staging.split_at_mut(staging.len() / 2);
        let (own, mut stored) = (
            slab * len * inner..(slab + 1) * len * inner,
            self.elements(slab * len * inner, len * inner),
        );
        if computed != self.dtype {
            convert(self.dtype, stored, computed, rows);
            stored = rows;
        }
        transpose_matrix(computed.size(), stored, [len, inner], lanes);
        // SAFETY: each chunk is a lane, and the caller has the output alone.
        unsafe {
            for lane in lanes.chunks_exact_mut(len * computed.size()).map(<[u8]>::as_mut_ptr) {
                self.dense_lane(lane, false, lane)?;
            }
            transpose_matrix(computed.size(), lanes, [inner, len], rows);
            self.output.apply(own, rows.as_ptr())
        }
    }

    /// Normalises `count` neighbouring lanes, staged as rows that are `width` elements apart.
    ///
    /// # Safety
    /// Nothing else may touch these lanes' output meanwhile.
    unsafe fn strided_lanes(
        &self,
        start: usize,
        count: usize,
        width: usize,
        staging: &mut [u8],
    ) -> Result<()> {
        let (inner, computed) = (self.lanes.inner, self.dtype.computed());
        let row_bytes = width * computed.size();
        let (len, bytes, apart) =
            (self.params.len, count * computed.size(), inner * computed.size());
        if self.dtype == computed {
            let source = self.elements(start, (len - 1) * inner + count).as_ptr();
            // SAFETY: both hold the rows.
            unsafe { move_strip(source, apart, staging.as_mut_ptr(), row_bytes, bytes, len) };
        } else {
            for (row, staged) in staging.chunks_exact_mut(row_bytes).enumerate() {
                convert(self.dtype, self.elements(start + row * inner, count), computed, staged);
            }
        }
        self.columns(staging, count, width)?;
        if self.is_in_place && !self.has_epilogue {
            // SAFETY: the caller's promise.
            unsafe {
                move_strip(staging.as_ptr(), row_bytes, self.output.at(start), apart, bytes, len)
            };
            return Ok(());
        }
        for (row, staged) in staging.chunks_exact(row_bytes).enumerate() {
            let first = start + row * inner;
            // SAFETY: the caller's promise.
            unsafe { self.output.apply(first..first + count, staged.as_ptr())? };
        }
        Ok(())
    }

    /// Normalises the first `count` columns of a matrix that is `width` elements wide, in place.
    #[inline(never)]
    fn columns(&self, matrix: &mut [u8], count: usize, width: usize) -> Result<()> {
        let computed = self.dtype.computed();
        let size = computed.size();
        assert!(matrix.len() == self.params.len * width * size);
        if count < width {
            // Padding is computed with the rest, so it must hold ordinary, unequal numbers.
            for (row, staged) in matrix.chunks_exact_mut(width * size).enumerate() {
                staged[count * size..].fill(0x3e + (row & 1) as u8);
            }
        }
        let work = matrix.as_mut_ptr();
        // SAFETY: the matrix has `len` rows of `width` elements.
        unsafe {
            for group in (0..count).step_by(Wide::LEN) {
                let lanes = work.add(group * size);
                let is_done = width.is_multiple_of(Wide::LEN)
                    && match computed {
                        DType::F32 => vector::strided_lanes(self.params, lanes.cast(), width),
                        _ => double_columns::normalize(self.params, lanes.cast(), width),
                    };
                if is_done {
                    continue;
                }
                for lane in (group..count.min(group + Wide::LEN)).map(|lane| work.add(lane * size))
                {
                    precise::normalize(self.params, computed, lane, lane, width)?;
                }
            }
        }
        Ok(())
    }
}
