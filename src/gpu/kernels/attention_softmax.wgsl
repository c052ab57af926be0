// The state of an online softmax. Scores are kept as ranks: integers that order as they do. So
// atomics can find the greatest, and no infinity or NaN enters a maximum or an exponential.

// The rank of a key that has no effect, and that of a score which makes its row NaN.
const HIDDEN = i32(-0x80000000);
const INVALID = 0x7fffffffi;

// For some of a row's keys: one quad of the weighted sum of their values, and the total of their
// weights. A score of rank `peak` has the weight 1.
struct Softmax {
  sums: vec4f,
  total: f32,
  peak: i32,
}

fn rank_of(score: f32) -> i32 {
  return select(select(INVALID, HIDDEN, is_minus_infinity(score)), order_key(score), is_finite(score));
}

fn finite_score(rank: i32) -> f32 { return from_order_key(clamp(rank, -0x7f800000, 0x7f7fffff)); }

// Halves of finite scores have a finite difference.
fn half_score(rank: i32) -> f32 { return opaque(0.5 * finite_score(rank)); }

// The weight of a finite score, given half of the peak's. The error of `exp2` grows with its
// argument, but only as the weight vanishes.
fn weight_below(score: f32, half_peak: f32) -> f32 {
  return exp2(max(fma(score, 0.5, -half_peak), -100.0) * 2.88539008);
}

fn weight_of(rank: i32, peak: i32) -> f32 { return weight_below(finite_score(rank), half_score(peak)); }

fn joined(a: Softmax, b: Softmax) -> Softmax {
  let peak = max(a.peak, b.peak);
  let shares = vec2(weight_of(a.peak, peak), weight_of(b.peak, peak));
  return Softmax(a.sums * shares.x + b.sums * shares.y, a.total * shares.x + b.total * shares.y, peak);
}
