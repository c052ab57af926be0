// The exact mean of 64-bit integers. The state holds their sum, which may wrap, and that of their
// upper bits, which cannot. `finish_means` of the CPU's kernel says how those give the mean.

alias State = vec4u;

fn identity() -> State { return State(); }

fn lift(x: vec2u, at: u32) -> State { return State(x, shifted(x, vec2(31, 0))); }

fn combine(a: State, b: State) -> State { return State(add_u64(a.xy, b.xy), add_u64(a.zw, b.zw)); }

fn outcome(state: State) -> vec2u {
  let count = vec2(u.count, 0);
  let upper = quotient(state.zw, count);
  let estimate = shift_left_u64(add_u64(upper, vec2(upper.y >> 31, 0)), vec2(31, 0));
  return add_u64(estimate, quotient(sub_u64(state.xy, mul_u64(estimate, count)), count));
}
