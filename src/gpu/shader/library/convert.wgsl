// Packed elements and casts. WGSL's own conversions may round either way, flush subnormals and
// lose infinities, so these work on bits.

fn unpack_u8(word: u32, shift: u32) -> u32 { return (word >> shift) & 0xff; }

fn unpack_i8(word: u32, shift: u32) -> i32 { return i32(word << (24 - shift)) >> 24; }

fn unpack_u16(word: u32, shift: u32) -> u32 { return (word >> shift) & 0xffff; }

fn unpack_i16(word: u32, shift: u32) -> i32 { return i32(word << (16 - shift)) >> 16; }

fn unpack_bf16(word: u32, shift: u32) -> f32 { return bitcast<f32>((word >> shift) << 16); }

fn unpack_f16(word: u32, shift: u32) -> f32 {
  let half = word >> shift;
  if WIDENS_EXACTLY { return unpack2x16float(half).x; }
  let moved = (half & 0x7fff) << 13;
  // Read as a normal number, a subnormal has a leading 1 and half its step. Undoing that makes it
  // smaller, but would make a normal number greater.
  let normal = bitcast<f32>(moved + 0x38000000);
  let size = bitcast<u32>(min(normal, 2 * normal - 0x1p-14f));
  return bitcast<f32>(size | select(0, 0x7f800000u, moved >= 0xf800000) | ((half & 0x8000) << 16));
}

fn unpack_4_u8(word: u32) -> vec4u { return (vec4(word) >> vec4u(0, 8, 16, 24)) & vec4u(0xff); }

fn unpack_4_i8(word: u32) -> vec4i { return vec4i(vec4(word) << vec4u(24, 16, 8, 0)) >> vec4u(24); }

fn unpack_4_u16(words: vec2u) -> vec4u {
  return (words.xxyy >> vec4u(0, 16, 0, 16)) & vec4u(0xffff);
}

fn unpack_4_i16(words: vec2u) -> vec4i {
  return vec4i(words.xxyy << vec4u(16, 0, 16, 0)) >> vec4u(16);
}

fn unpack_4_bf16(words: vec2u) -> vec4f { return bitcast<vec4f>(unpack_4_u16(words) << vec4u(16)); }

fn unpack_4_f16(words: vec2u) -> vec4f {
  if WIDENS_EXACTLY { return vec4(unpack2x16float(words.x), unpack2x16float(words.y)); }
  return vec4(
    unpack_f16(words.x, 0), unpack_f16(words.x, 16), unpack_f16(words.y, 0), unpack_f16(words.y, 16));
}

fn pack_4_8(values: vec4u) -> u32 {
  let bytes = (values & vec4u(0xff)) << vec4u(0, 8, 16, 24);
  return bytes.x | bytes.y | bytes.z | bytes.w;
}

fn pack_4_16(values: vec4u) -> vec2u { return (values.xz & vec2u(0xffff)) | (values.yw << vec2u(16)); }

fn pack_4_f16(v: vec4f) -> vec2u {
  return pack_4_16(vec4(f16_bits(v.x), f16_bits(v.y), f16_bits(v.z), f16_bits(v.w)));
}

fn pack_4_bf16(v: vec4f) -> vec2u {
  return pack_4_16(vec4(bf16_bits(v.x), bf16_bits(v.y), bf16_bits(v.z), bf16_bits(v.w)));
}

fn f16_bits(x: f32) -> u32 {
  let size = magnitude_bits(x);
  let normal = min((size - 0x38000000 + 0xfff + ((size >> 13) & 1)) >> 13, 0x7c00);
  let subnormal = u32(round(bitcast<f32>(min(size, 0x38800000)) * 0x1p24f));
  let half = select(select(normal, subnormal, size < 0x38800000), 0x7e00, is_nan(x));
  return half | ((bitcast<u32>(x) >> 16) & 0x8000);
}

fn bf16_bits(x: f32) -> u32 {
  let bits = bitcast<u32>(x);
  return select(bits + 0x7fff + ((bits >> 16) & 1), bits | 0x400000, is_nan(x)) >> 16;
}

fn round_f16(x: f32) -> f32 { return unpack_f16(f16_bits(x), 0); }

fn round_bf16(x: f32) -> f32 { return unpack_bf16(bf16_bits(x), 0); }

// Both halves convert exactly, so only their sum rounds.
fn f32_from_u32(x: u32) -> f32 { return f32(x & 0xffff0000) + f32(x & 0xffff); }

fn f32_from_i32(x: i32) -> f32 { return f32(x & -0x10000) + f32(x & 0xffff); }

// Rounds to nearest even, or to odd.
fn f32_from_u64(x: vec2u, odd: bool) -> f32 {
  let zeros = leading_zeros_u64(x);
  let top = shift_left_u64(x, vec2(zeros, 0));
  let kept = top.y >> 8;
  let dropped = (top.y & 0xff) | u32(top.x != 0);
  let rounded = select(kept + u32(dropped + (kept & 1) > 0x80), kept | u32(dropped != 0), odd);
  return bitcast<f32>(select(((189 - zeros) << 23) + rounded, 0, zeros == 64));
}

fn f32_from_i64(x: vec2u, odd: bool) -> f32 {
  return bitcast<f32>(bitcast<u32>(f32_from_u64(abs_i64(x), odd)) | (x.y & 0x80000000));
}

fn u32_from_f32(x: f32) -> u32 {
  return select(select(u32(x), 0xffffffff, magnitude_bits(x) >= 0x4f800000), 0, is_nan(x) || has_sign(x));
}

fn i32_from_f32(x: f32) -> i32 {
  let bound = (bitcast<i32>(x) >> 31) ^ 0x7fffffff;
  return select(select(i32(x), bound, magnitude_bits(x) >= 0x4f000000), 0, is_nan(x));
}

fn u64_from_f32(x: f32) -> vec2u {
  let bits = bitcast<u32>(x);
  if bits > 0x7f800000 { return vec2u(); }
  let exponent = bits >> 23;
  if exponent > 190 { return vec2u(0xffffffff); }
  return shift_right_u64(vec2(0, (bits << 8) | 0x80000000), vec2(190 - exponent, 0));
}

fn i64_from_f32(x: f32) -> vec2u {
  return signed_saturating(u64_from_f32(bitcast<f32>(magnitude_bits(x))), has_sign(x));
}
