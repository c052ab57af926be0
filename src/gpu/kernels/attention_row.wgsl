// Attention for one row. First each thread scores one key. Then each takes one quad of the values
// and one slice of the keys.

const SLICES = THREADS / WIDTH_QUADS;

var<workgroup> own_query: array<vec4f, DEPTH_QUADS>;
var<workgroup> weights: array<u32, KEYS>;
var<workgroup> greatest: atomic<i32>;
var<workgroup> exchange: array<Softmax, THREADS>;

fn product_with(task: Task, key: u32) -> f32 {
  var product = 0.0;
  for (var first = 0u; first * 4u < u.depth; first += LOADS) {
    unroll n < LOADS {
      product += dot(own_query[first + n], within_depth(first + n, key_quad_at(task, key, first + n)));
    }
  }
  return product;
}

fn run(group: u32, thread: u32) {
  let task = task_of(group);
  let row = row_of(task, 0u);
  if thread < DEPTH_QUADS {
    own_query[thread] = within_depth(thread, query_4(row.query + thread * 4u));
  }
  atomicStore(&greatest, HIDDEN);
  workgroupBarrier();

  var state = Softmax(vec4f(), 0.0, HIDDEN);
  for (var first = task.start; first < task.end; first += KEYS) {
    let key = first + thread;
    let rank = select(rank_key(row, key, product_with(task, key)), HIDDEN, is_outside(task, row, key));
    // Few scores raise the peak, so few threads contend for it.
    if rank > atomicLoad(&greatest) {
      atomicMax(&greatest, rank);
    }
    workgroupBarrier();
    let peak = atomicLoad(&greatest);
    weights[thread] = weight_bits(task, key, rank, half_score(peak));
    let decay = weight_of(state.peak, peak);
    state = Softmax(state.sums * decay, state.total * decay, peak);
    workgroupBarrier();
    for (var done = 0u; done < min(KEYS, task.end - first); done += LOADS * SLICES) {
      unroll n < LOADS {
        let own = done + n * SLICES + thread / WIDTH_QUADS;
        let weight = bitcast<f32>(weights[own]);
        let four = value_quad_at(task, first + own, thread % WIDTH_QUADS);
        state.sums = select(state.sums + weight * four, state.sums, weights[own] == UNSEEN);
        state.total += weight;
      }
    }
  }

  exchange[thread] = state;
  workgroupBarrier();
  if thread < u.quads {
    for (var other = thread + WIDTH_QUADS; other < THREADS; other += WIDTH_QUADS) {
      state.sums += exchange[other].sums;
      state.total += exchange[other].total;
    }
    keep(row.place, task.part, thread, state);
  }
}
