// Integer arithmetic that WGSL lacks or defines otherwise. 64-bit values are (low, high).

// NVIDIA's compiler joins two maxima or minima into one instruction, and loses the sign of a negated
// operand. It also makes `abs` of a maximum and a negation. So it must not see across these.
fn opaque_i32(x: i32) -> i32 { return x | i32(u.group_row >> 31); }

fn neg_i32(x: i32) -> i32 { return opaque_i32(0 - x); }

fn neg_u32(x: u32) -> u32 { return u32(neg_i32(i32(x))); }

fn abs_i32(x: i32) -> i32 { return opaque_i32(abs(opaque_i32(x))); }

fn sign_u32(x: u32) -> u32 { return min(x, 1); }

fn sign_i32(x: i32) -> i32 { return clamp(x, -1, 1); }

fn div_u32(a: u32, b: u32) -> u32 { return select(a / b, 0, b == 0); }

fn div_i32(a: i32, b: i32) -> i32 { return select(a / b, 0, b == 0); }

fn rem_u32(a: u32, b: u32) -> u32 { return a % b; }

// Some drivers get the remainder of negative numbers wrong.
fn rem_i32(a: i32, b: i32) -> i32 {
  let size = i32(u32(abs(a)) % u32(abs(b)));
  return select(size, -size, a < 0);
}

fn mod_i32(a: i32, b: i32) -> i32 {
  let rest = rem_i32(a, b);
  return select(rest, rest + b, rest != 0 && (rest ^ b) < 0);
}

fn pow_u32(a: u32, b: u32) -> u32 {
  var result = 1u;
  var square = a;
  for (var rest = b; rest != 0; rest >>= 1) {
    result *= select(1, square, (rest & 1) == 1);
    square *= square;
  }
  return result;
}

fn pow_i32(a: i32, b: i32) -> i32 {
  return select(i32(pow_u32(u32(a), u32(b))), 0, b < 0 && a != 1 && a != -1);
}

fn shift_right_u32(a: u32, b: u32) -> u32 { return select(0, a >> b, b < 32); }

fn shift_right_i32(a: i32, b: i32) -> i32 { return a >> min(u32(b), 31); }

fn abs_diff_u32(a: u32, b: u32) -> u32 { return max(a, b) - min(a, b); }

fn abs_diff_i32(a: i32, b: i32) -> i32 { return i32(min(u32(max(a, b)) - u32(min(a, b)), 0x7fffffff)); }

fn add_saturating_u32(a: u32, b: u32) -> u32 { return a + min(b, ~a); }

fn sub_saturating_u32(a: u32, b: u32) -> u32 { return a - min(a, b); }

fn mul_saturating_u32(a: u32, b: u32) -> u32 {
  let product = mul_wide(a, b);
  return select(product.x, 0xffffffff, product.y != 0);
}

fn add_saturating_i32(a: i32, b: i32) -> i32 {
  let sum = i32(u32(a) + u32(b));
  return select(sum, (a >> 31) ^ 0x7fffffff, ((a ^ sum) & (b ^ sum)) < 0);
}

fn sub_saturating_i32(a: i32, b: i32) -> i32 {
  let difference = i32(u32(a) - u32(b));
  return select(difference, (a >> 31) ^ 0x7fffffff, ((a ^ b) & (a ^ difference)) < 0);
}

fn mul_saturating_i32(a: i32, b: i32) -> i32 {
  let size = mul_saturating_u32(u32(abs(a)), u32(abs(b)));
  return i32(select(min(size, 0x7fffffff), 0 - min(size, 0x80000000), (a ^ b) < 0));
}

fn mul_wide(a: u32, b: u32) -> vec2u {
  let low = (a & 0xffff) * (b & 0xffff);
  let first = (a >> 16) * (b & 0xffff) + (low >> 16);
  let second = (a & 0xffff) * (b >> 16) + (first & 0xffff);
  return vec2(a * b, (a >> 16) * (b >> 16) + (first >> 16) + (second >> 16));
}

fn add_u64(a: vec2u, b: vec2u) -> vec2u {
  let sum = a + b;
  return vec2(sum.x, sum.y + u32(sum.x < a.x));
}

fn sub_u64(a: vec2u, b: vec2u) -> vec2u { return a - b - vec2(0, u32(a.x < b.x)); }

fn mul_u64(a: vec2u, b: vec2u) -> vec2u { return mul_wide(a.x, b.x) + vec2(0, a.x * b.y + a.y * b.x); }

fn neg_u64(x: vec2u) -> vec2u { return sub_u64(vec2u(), x); }

fn is_negative_i64(x: vec2u) -> bool { return i32(x.y) < 0; }

fn abs_i64(x: vec2u) -> vec2u { return select(x, neg_u64(x), is_negative_i64(x)); }

fn sign_u64(x: vec2u) -> vec2u { return vec2(min(x.x | x.y, 1), 0); }

fn sign_i64(x: vec2u) -> vec2u { return select(sign_u64(x), vec2u(0xffffffff), is_negative_i64(x)); }

fn less_u64(a: vec2u, b: vec2u) -> bool { return select(a.y < b.y, a.x < b.x, a.y == b.y); }

fn less_i64(a: vec2u, b: vec2u) -> bool { return select(i32(a.y) < i32(b.y), a.x < b.x, a.y == b.y); }

fn max_u64(a: vec2u, b: vec2u) -> vec2u { return select(a, b, less_u64(a, b)); }

fn max_i64(a: vec2u, b: vec2u) -> vec2u { return select(a, b, less_i64(a, b)); }

fn min_u64(a: vec2u, b: vec2u) -> vec2u { return select(b, a, less_u64(a, b)); }

fn min_i64(a: vec2u, b: vec2u) -> vec2u { return select(b, a, less_i64(a, b)); }

fn leading_zeros_u64(x: vec2u) -> u32 {
  return select(countLeadingZeros(x.y), 32 + countLeadingZeros(x.x), x.y == 0);
}

fn shift_left_u64(a: vec2u, b: vec2u) -> vec2u {
  let n = b.x & 31;
  let near = vec2(a.x << n, (a.y << n) | ((a.x >> 1) >> (31 - n)));
  return select(select(near, vec2(0, near.x), b.x >= 32), vec2u(), b.y != 0 || b.x >= 64);
}

fn shift_right_u64(a: vec2u, b: vec2u) -> vec2u {
  let n = b.x & 31;
  let near = vec2((a.x >> n) | ((a.y << 1) << (31 - n)), a.y >> n);
  return select(select(near, vec2(near.y, 0), b.x >= 32), vec2u(), b.y != 0 || b.x >= 64);
}

fn shift_right_i64(a: vec2u, b: vec2u) -> vec2u {
  let fill = vec2(u32(i32(a.y) >> 31));
  return shift_right_u64(a ^ fill, b) ^ fill;
}

// The quotient, then the remainder; both are 0 where b is.
fn divide_u64(a: vec2u, b: vec2u) -> vec4u {
  if (b.x | b.y) == 0 { return vec4u(); }
  if (a.y | b.y) == 0 { return vec4(a.x / b.x, 0, a.x % b.x, 0); }
  var quotient = vec2u();
  var rest = a;
  for (var bit = i32(leading_zeros_u64(b)) - i32(leading_zeros_u64(a)); bit >= 0; bit--) {
    let part = shift_left_u64(b, vec2(u32(bit), 0));
    quotient = add_u64(quotient, quotient);
    if !less_u64(rest, part) {
      rest = sub_u64(rest, part);
      quotient.x |= 1;
    }
  }
  return vec4(quotient, rest);
}

fn div_u64(a: vec2u, b: vec2u) -> vec2u { return divide_u64(a, b).xy; }

fn rem_u64(a: vec2u, b: vec2u) -> vec2u { return divide_u64(a, b).zw; }

fn div_i64(a: vec2u, b: vec2u) -> vec2u {
  let size = div_u64(abs_i64(a), abs_i64(b));
  return select(size, neg_u64(size), is_negative_i64(a ^ b));
}

fn rem_i64(a: vec2u, b: vec2u) -> vec2u {
  let size = rem_u64(abs_i64(a), abs_i64(b));
  return select(size, neg_u64(size), is_negative_i64(a));
}

fn mod_i64(a: vec2u, b: vec2u) -> vec2u {
  let rest = rem_i64(a, b);
  return select(rest, add_u64(rest, b), any(rest != vec2u()) && is_negative_i64(rest ^ b));
}

fn pow_u64(a: vec2u, b: vec2u) -> vec2u {
  var result = vec2u(1, 0);
  var square = a;
  for (var rest = b; (rest.x | rest.y) != 0; rest = shift_right_u64(rest, vec2(1, 0))) {
    if (rest.x & 1) == 1 { result = mul_u64(result, square); }
    square = mul_u64(square, square);
  }
  return result;
}

fn pow_i64(a: vec2u, b: vec2u) -> vec2u {
  return select(pow_u64(a, b), vec2u(), is_negative_i64(b) && any(abs_i64(a) != vec2(1, 0)));
}

// The int64 nearest to a magnitude with a sign.
fn signed_saturating(size: vec2u, negative: bool) -> vec2u {
  let fits = select(size, neg_u64(size), negative);
  return select(fits, bound_i64(negative), is_negative_i64(size));
}

fn bound_i64(negative: bool) -> vec2u {
  return select(vec2u(0xffffffff, 0x7fffffff), vec2u(0, 0x80000000), negative);
}

fn abs_diff_u64(a: vec2u, b: vec2u) -> vec2u { return sub_u64(max_u64(a, b), min_u64(a, b)); }

fn abs_diff_i64(a: vec2u, b: vec2u) -> vec2u {
  return signed_saturating(sub_u64(max_i64(a, b), min_i64(a, b)), false);
}

fn add_saturating_u64(a: vec2u, b: vec2u) -> vec2u { return add_u64(a, min_u64(b, ~a)); }

fn sub_saturating_u64(a: vec2u, b: vec2u) -> vec2u { return sub_u64(a, min_u64(a, b)); }

fn mul_saturating_u64(a: vec2u, b: vec2u) -> vec2u {
  let low = mul_wide(a.x, b.x);
  // Unless both high words are set, one of these products is 0.
  let middle = mul_wide(a.x, b.y) | mul_wide(a.y, b.x);
  let high = low.y + middle.x;
  let overflows = (a.y != 0 && b.y != 0) || middle.y != 0 || high < low.y;
  return select(vec2(low.x, high), vec2u(0xffffffff), overflows);
}

fn add_saturating_i64(a: vec2u, b: vec2u) -> vec2u {
  let sum = add_u64(a, b);
  return select(sum, bound_i64(is_negative_i64(a)), is_negative_i64((a ^ sum) & (b ^ sum)));
}

fn sub_saturating_i64(a: vec2u, b: vec2u) -> vec2u {
  let difference = sub_u64(a, b);
  return select(difference, bound_i64(is_negative_i64(a)), is_negative_i64((a ^ b) & (a ^ difference)));
}

fn mul_saturating_i64(a: vec2u, b: vec2u) -> vec2u {
  return signed_saturating(mul_saturating_u64(abs_i64(a), abs_i64(b)), is_negative_i64(a ^ b));
}
