// A thread samples one channel of one bin. Pairs are (x, y).

// The `count` samples of a bin along one axis. Only `visited` of them are looked at, `step` apart
// from `start` on; the others miss the image.
struct Samples { count: f32, visited: u32, start: f32, step: f32 }

fn samples(low: f32, high: f32, bin: u32, bins: u32, len: u32) -> Samples {
  let whole = select(max(high - low, 1), high - low, u.aligned != 0);
  let size = div_f32(whole, f32(bins));
  let start = low + f32(bin) * size;
  if !is_finite(size) || !is_finite(start) { return Samples(0, 0, 0, 0); }
  let count = select(max(ceil(size), 0), f32(u.samples), u.samples > 0);
  let step = div_f32(size, max(count, 1));
  if count <= 64 { return Samples(count, u32(count), start, step); }
  // Only an adaptive count can be this large, so the step is within a 64th of a pixel.
  let skipped = max(floor(div_f32(-2 - start, step)), 0);
  let visited = u32(clamp(count - skipped, 0, f32(len + len / 32 + 8)));
  return Samples(count, visited, select(start, clamp(start + skipped * step, -3, -2), skipped > 0), step);
}

fn run(group: u32, thread: u32) {
  let id = group * THREADS + thread;
  let bin = id / u.channels;
  let region = bin / (u.out_height * u.out_width);
  if region >= u.out_count { return; }
  let corners = boxes_4(4 * region);
  let len = vec2(u.width, u.height);
  let across = samples(corners.x, corners.z, bin % u.out_width, u.out_width, u.width);
  let down = samples(corners.y, corners.w, bin / u.out_width % u.out_height, u.out_height, u.height);
  let plane = u32(images_1(region)) * u.height * u.width * u.channels + id % u.channels;
  let visited = across.visited * down.visited;
  let visits_all = f32(across.visited) == across.count && f32(down.visited) == down.count;
  // Scaling the terms by a power of two keeps their sum from overflowing.
  let unit = select(from_bits((126 - firstLeadingBit(max(visited, 1))) << 23), 1, MAX);
  var held = 0.0;
  // Each row has a sum of its own, which keeps the error of many samples small.
  var earlier_rows = 0.0;
  for (var i = 0u; i < visited; i++) {
    if !MAX && i % across.visited == 0u {
      earlier_rows += held;
      held = 0.0;
    }
    let number = vec2f(vec2(i % across.visited, i / across.visited));
    let at = vec2(across.start, down.start) + (number + 0.5) * vec2(across.step, down.step);
    let hits = all(at >= vec2(-1)) && all(at <= vec2f(len));
    let inside = clamp(at, vec2(0), vec2f(len - 1));
    for (var corner = 0u; corner < 4; corner++) {
      let far = vec2(corner % 2, corner / 2);
      let place = min(vec2u(inside) + far, len - 1);
      let shares = select(1 - fract(inside), fract(inside), far == vec2(1));
      let weight = shares.x * shares.y * unit;
      // A sample that misses the image, and a pixel whose weight is 0, both count as 0.
      let term = select(0, weight * x_1(plane + (place.y * u.width + place.x) * u.channels), hits && weight != 0);
      let is_first = visits_all && i == 0 && corner == 0;
      held = select(held + term, select(max_f32(held, term), term, is_first), MAX);
    }
  }
  let mean = div_f32(div_f32(earlier_rows + held, max(down.count, 1)), max(across.count, 1) * unit);
  out_1(id, select(mean, held, MAX));
}
