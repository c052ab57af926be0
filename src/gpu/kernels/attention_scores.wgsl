// What both forms of attention share. A workgroup attends ROWS rows of one key head to one part of
// their keys, KEYS keys at a time.
//
// Uniforms such as `u.key2` are strides: that one is the keys' along axis 2.

// No position lies this far from the first key.
const FAR = 0x40000000i;
// The bits of a hidden key's weight, which is −0. With 0, a NaN in its value would get through.
const UNSEEN = 0x80000000u;

struct Task {
  batch: u32,
  key_head: u32,
  part: u32,
  first_row: u32,
  rows: u32,
  // The first and the last key that query 0 may see.
  window: vec2i,
  // The part's range of keys.
  start: u32,
  end: u32,
  // Where the key head's keys and values lie.
  keys: u32,
  values: u32,
}

struct Row {
  number: i32,
  // Where its query and its mask lie.
  query: u32,
  mask: u32,
  // Its number in the output.
  place: u32,
}

// Adds a batch's offset to an edge of the window, without overflow.
fn moved(edge: u32, offset: i32) -> i32 {
  let at = bitcast<i32>(edge);
  return clamp(at + clamp(offset, -0x7fffffff - min(at, 0) - 1, 0x7fffffff - max(at, 0)), -FAR, FAR);
}

fn task_of(group: u32) -> Task {
  // Neighbouring workgroups read the same keys. The last rows see the most, so they start first.
  let first_row = (u.tiles - 1u - group % u.tiles) * ROWS;
  let part = group / u.tiles % u.parts;
  let key_head = group / u.tiles / u.parts % u.key_heads;
  let batch = group / u.tiles / u.parts / u.key_heads;
  let rows = min(ROWS, u.queries * u.sharing - first_row);

  // The parts divide the keys that any row sees.
  let offset = offset_of(batch);
  let window = select(
    vec2(-FAR, FAR), vec2(moved(u.first_key, offset), moved(u.last_key, offset)), vec2(u.has_first, u.has_last) != vec2u());
  let reach = window + vec2i(vec2(first_row / u.sharing, (first_row + rows - 1u) / u.sharing + 1u));
  let seen = vec2u(clamp(reach, vec2i(), vec2(i32(u.keys))));
  let span = (seen.y - seen.x + u.parts * KEYS - 1u) / (u.parts * KEYS) * KEYS;
  let start = seen.x + part * span;
  return Task(
    batch, key_head, part, first_row, rows, window, start, min(start + span, seen.y),
    batch * u.key0 + key_head * u.key1, batch * u.value0 + key_head * u.value1);
}

// A key head's rows run through the heads that share it before the next query. Rows past the last
// repeat it.
fn row_of(task: Task, wanted: u32) -> Row {
  let row = task.first_row + min(wanted, task.rows - 1u);
  let query = row / u.sharing;
  let head = task.key_head * u.sharing + row % u.sharing;
  return Row(
    i32(query),
    task.batch * u.query0 + head * u.query1 + query * u.query2,
    task.batch * u.mask0 + head * u.mask1 + query * u.mask2,
    (task.batch * u.queries + query) * u.heads + head);
}

// What follows a head in memory may be anything, so it is replaced by zeros.
fn within_depth(quad: u32, four: vec4f) -> vec4f {
  return select(vec4f(), four, quad * 4u + vec4(0u, 1u, 2u, 3u) < vec4(u.depth));
}

fn rank_key(row: Row, key: u32, product: f32) -> i32 {
  var score = u.score_scale * product;
  if CAPPED {
    score = u.softcap * tanh_f32(score / u.softcap);
  }
  let term = mask_term(row.mask + key * u.mask3);
  return select(rank_of(score + term), HIDDEN, HIDES & is_minus_infinity(term));
}

fn is_outside(task: Task, row: Row, key: u32) -> bool {
  let ahead = i32(key) - row.number;
  return (ahead < task.window.x) | (ahead > task.window.y) | (key >= task.end);
}

// An invalid rank's weight is anything, since its row becomes NaN.
fn weight_bits(task: Task, key: u32, rank: i32, half_peak: f32) -> u32 {
  let weight = weight_below(from_order_key(rank), half_peak);
  return select(bitcast<u32>(weight), select(0u, UNSEEN, HIDES | (key >= task.end)), rank == HIDDEN);
}

fn key_quad_at(task: Task, key: u32, quad: u32) -> vec4f {
  return key_4(task.keys + min(key, task.end - 1u) * u.key2 + quad * 4u);
}

fn value_quad_at(task: Task, key: u32, quad: u32) -> vec4f {
  return value_4(task.values + min(key, task.end - 1u) * u.value2 + quad * 4u);
}
