//! Checks that the numbers of a user's array reach a `bool` or integer tensor unaltered.

use crate::cpu::simd::{ZERO, u8x16_shr, v128, v128_any_true, v128_or};
use crate::dtype::DType;
use crate::error::Result;
use crate::scalar::Scalar;
use bytemuck::Pod;

/// Refuses `bytes`, which are elements of `source`, unless `dtype` can hold each of them exactly.
/// A float dtype takes any number, and rounds it.
pub fn check_all_fit(bytes: &[u8], source: DType, dtype: DType) -> Result<()> {
    let Some((least, greatest)) = dtype.integer_range() else { return Ok(()) };
    if source.integer_range().is_some_and(|(low, high)| least <= low && high <= greatest) {
        return Ok(());
    }
    // Both bounds are 0 or a power of two, so float64 holds them exactly.
    let range = least as f64..(greatest + 1) as f64;
    // The common sources have a quick loop that finds the first element that does not fit.
    let start = match source {
        DType::U8 => count_fitting::<u8>(bytes, &range),
        DType::I16 => count_fitting::<i16>(bytes, &range),
        DType::U16 => count_fitting::<u16>(bytes, &range),
        DType::I32 => count_fitting::<i32>(bytes, &range),
        DType::U32 => count_fitting::<u32>(bytes, &range),
        DType::F32 => count_fitting::<f32>(bytes, &range),
        DType::F64 => count_fitting::<f64>(bytes, &range),
        _ => 0,
    };
    for (position, element) in bytes.chunks_exact(source.size()).enumerate().skip(start) {
        let bits = element.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let checked = Scalar::from_bits(bits, source).check_fits(dtype, "its value");
        checked.map_err(|error| error.within(&format!("data[{position}]")))?;
    }
    Ok(())
}

/// Refuses bytes other than 0 and 1.
pub fn check_bools(bytes: &[u8]) -> Result<()> {
    let ((blocks, rest), mut all_bits) = (bytes.as_chunks::<64>(), ZERO);
    for block in blocks {
        // SAFETY: the array is four vectors.
        let [a, b, c, d] = unsafe { block.as_ptr().cast::<[v128; 4]>().read_unaligned() };
        all_bits = v128_or(all_bits, v128_or(v128_or(a, b), v128_or(c, d)));
    }
    let are_bools = !v128_any_true(u8x16_shr(all_bits, 1)) && rest.iter().all(|&byte| byte <= 1);
    if are_bools { Ok(()) } else { check_all_fit(bytes, DType::U8, DType::Bool) }
}

/// The number of leading elements that are whole and in `range`.
fn count_fitting<T: Pod + Into<f64>>(bytes: &[u8], range: &std::ops::Range<f64>) -> usize {
    let mut count = 0;
    for &element in bytemuck::cast_slice::<u8, T>(bytes) {
        let value: f64 = element.into();
        if !(range.start <= value && value < range.end && value.trunc() == value) {
            break;
        }
        count += 1;
    }
    count
}
