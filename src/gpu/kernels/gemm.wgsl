// A tiled GEMM. One workgroup computes one tile of the result, and holds TILE_K steps of K of both
// operands in workgroup memory at a time. Each thread keeps ROWS × COLUMNS blocks of 4 × 4 sums in
// registers. The blocks are spread over the tile, so that neighbouring threads read neighbouring
// quads.
//
// Where tiles are few, K is divided in two ways. In sliced-K, a workgroup's threads form SLICES
// sets that each sum the whole tile over a share of K. In split-K, several workgroups do so.
//
// Names that end in 0 belong to the left operand, `a`, and those that end in 1 to the right, `b`.

const DOWN = QUADS0 / ROWS;
const ACROSS = QUADS1 / COLUMNS;
const SLICE_THREADS = DOWN * ACROSS;
const SLICES = THREADS / SLICE_THREADS;
const TAPS = WINDOW_Y * WINDOW_X;

var<private> sums: array<vec4<T>, SUMS>;

// Where four rows of `a`, or columns of `b`, begin: in the buffer, and in a padded image.
struct QuadAddress {
  at: vec4u,
  y: vec4u,
  x: vec4u,
  // A bit for each row of the window, and then each column, that lies in the padding.
  outside: vec4u,
}

// The matrix of the batch, and the range of K, that a workgroup sums.
struct KRange {
  batch: u32,
  start: u32,
  end: u32,
}

// The channel, and the row and column in the window, at index `k`. K runs through RUN channels of
// one tap before the next tap.
fn decode_k(k: u32) -> vec3u {
  let tap = k / RUN % TAPS;
  return vec3(k / (RUN * TAPS) * RUN + k % RUN, tap / WINDOW_X, tap % WINDOW_X);
}

fn accumulate(k: u32, down: u32, across: u32) {
  var a: array<vec4<T>, ROWS>;
  var b: array<vec4<T>, COLUMNS>;
  unroll i < ROWS {
    a[i] = tile0[k][down + i * DOWN];
  }
  unroll j < COLUMNS {
    b[j] = tile1[k][across + j * ACROSS];
  }
  unroll quad < SUMS {
    sums[quad] += products(a[quad / COLUMNS / 4u][quad / COLUMNS % 4u], b[quad % COLUMNS]);
  }
}

// Adds up the slices' sums, using `b`'s tile as the exchange. Each slice totals a share of them,
// and moves those totals to the front of `sums`.
fn join_slices(thread: u32) {
  var totals: array<vec4<T>, KEPT>;
  unroll round < EXCHANGES {
    unroll n < EXCHANGED {
      tile1[(n * THREADS + thread) / QUADS1][thread % QUADS1] = sums[round * EXCHANGED + n];
    }
    workgroupBarrier();
    unroll n < EXCHANGED {
      if thread / SLICE_THREADS == (round * EXCHANGED + n) % SLICES {
        for (var other = 0u; other < SLICES; other++) {
          let at = n * THREADS + other * SLICE_THREADS + thread % SLICE_THREADS;
          totals[(round * EXCHANGED + n) / SLICES] += tile1[at / QUADS1][at % QUADS1];
        }
      }
    }
    workgroupBarrier();
  }
  unroll own < KEPT {
    sums[own] = totals[own];
  }
}

// Stores one of the sums of the thread whose first element is at `corner`.
fn store(origin: u32, corner: vec2u, k_range: KRange, quad: u32, four: vec4<T>) {
  let i = quad / COLUMNS;
  let row = corner.y + i / 4u * DOWN * 4u + i % 4u;
  let column = corner.x + quad % COLUMNS * ACROSS * 4u;
  let values = corrected(four, k_range, row, column);
  for (var e = 0u; e < 4u / WIDTH; e++) {
    let n = column + e;
    if quad < SUMS && row < u.len0 && n < u.len1 {
      let in_row = select(n, n / u.out_run * u.out_jump + n % u.out_run, HAS_RUNS);
      keep(origin + row * u.out_row + in_row, values, e);
    }
  }
}

fn run(group: u32, thread: u32) {
  let left = group % u.tiles_across * QUADS1 * 4u;
  let top = group / u.tiles_across % u.tiles_down * QUADS0 * 4u;
  let layer = group / u.tiles_across / u.tiles_down;
  let batch = layer / u.splits;
  let split = layer % u.splits;
  // Each 32 threads cover 4 × 8 blocks, and each four of them cover 2 × 2. NVIDIA's workgroup
  // memory serves a quad twice as fast when threads read it in such pairs.
  let rank = thread % SLICE_THREADS;
  let slice = select(0u, thread / SLICE_THREADS, SLICES > 1u);
  let across = rank / 2u % 8u + rank / 32u % (ACROSS / 8u) * 8u;
  let down = rank % 2u + rank / 16u % 2u * 2u + rank / (ACROSS * 4u) * 4u;

  let start = split * u.k_per_split;
  let end = min(start + u.k_per_split, u.k_len);
  locate0(thread, batch, top);
  locate1(thread, batch, left);
  // The last step may be short. It goes first, so that the loop need not look for the end of K.
  let steps = (end - start + TILE_K - 1u) / TILE_K;
  let last = start + (max(steps, 1u) - 1u) * TILE_K;
  load_global0(thread, last, end);
  load_global1(thread, last, end);
  trim0(thread, end - last);
  trim1(thread, end - last);
  for (var step = 0u; step < steps; step++) {
    store_shared0(thread);
    store_shared1(thread);
    workgroupBarrier();
    // The next step is loaded from global memory while this one is summed.
    load_global0(thread, start + step * TILE_K, last);
    load_global1(thread, start + step * TILE_K, last);
    unroll n < K_PER_SLICE {
      accumulate(n * SLICES + slice, down, across);
    }
    workgroupBarrier();
  }

  if SLICES > 1u {
    join_slices(thread);
  }
  let origin = split * u.size + batch * u.out_batch;
  let corner = vec2(left + across * 4u, top + down * 4u);
  // The array is rotated after each store, because a variable index would move it out of registers.
  for (var round = 0u; round < KEPT / STORES; round++) {
    unroll own < STORES {
      store(origin, corner, KRange(batch, start, end), (round * STORES + own) * SLICES + slice, sums[own]);
    }
    unroll own < KEPT {
      sums[own] = sums[(own + STORES) % KEPT];
    }
  }
}
