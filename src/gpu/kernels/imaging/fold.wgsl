// Floats are compared by their bits, since WGSL may assume that none is infinite.
fn order_keys(x: vec4f) -> vec4i { return vec4(order_key(x.x), order_key(x.y), order_key(x.z), order_key(x.w)); }

// The sum, the least or the greatest of a window, as FOLD is 0, 1 or 2.
fn pixel(image: u32, y: u32, x: u32) -> vec4f {
  var held = vec4f();
  var lost = vec4<bool>();
  var started = false;
  for (var i = 0u; i < u.window_height; i++) {
    // Each row has a sum of its own, which keeps the error of a large window small.
    var row = vec4f();
    for (var j = 0u; j < u.window_width; j++) {
      var weight = 1.0f;
      if DOWN { weight = first_1(select(i * u.window_width + j, i, SEPARABLE)); }
      if ACROSS && SEPARABLE { weight *= second_1(j); }
      if magnitude_bits(weight) == 0 { continue; }
      let value = anywhere(image, i32(y + i - u.window_height / 2), i32(x + j - u.left));
      if FOLD == 0 {
        row += value * weight;
      } else {
        let wins = select(order_keys(value) > order_keys(held), order_keys(value) < order_keys(held), FOLD == 1);
        let extreme = select(max(held, value), min(held, value), FOLD == 1);
        held = select(value, select(extreme, select(held, value, wins), FLOATS), started);
        lost |= nan_lanes(value);
        started = true;
      }
    }
    if FOLD == 0 { held += row; }
  }
  if FOLD != 0 { return select(held, vec4(nan()), lost & vec4(FLOATS)); }
  held = held * u.scale + u.offset;
  return select(held, floor(held + 0.5), u.ties_up != 0);
}
