// A thread takes one channel of one point.

fn run(group: u32, thread: u32) {
  let i = group * THREADS + thread;
  if i >= u.size { return; }
  let sizes = vec3(u.first_size, u.second_size, u.third_size);
  let plane = i / u.points;
  // Adding to −0 keeps the sign of a zero that is only copied.
  var sum = from_bits(0x80000000);
  for (var tap = 0u; tap < u.taps; tap++) {
    var offset = plane;
    var weight = 1.0;
    var later_taps = u.taps;
    for (var axis = 0u; axis < u.axes; axis++) {
      later_taps /= u.each;
      let row = (plane / u.channels * u.axes + axis) * u.each + tap / later_taps % u.each;
      let at = row * u.points + i % u.points;
      let position = u32(positions_1(at));
      offset = offset * sizes[axis] + min(position, sizes[axis] - 1);
      weight *= select(0, weights_1(at), position < sizes[axis]);
    }
    sum += select(weight * x_1(offset), 0, (bitcast<u32>(weight) << 1) == 0);
  }
  out_1(i, sum);
}
