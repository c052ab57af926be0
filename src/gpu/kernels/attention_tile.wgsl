// Attention for many rows, as two tiled products. The threads form a grid. Each scores four rows
// against four keys, and then sums those rows over all the tile's keys, for its quads of the values.
// Queries, keys and values pass through workgroup memory in chunks, each ACROSS quads wide.

const DOWN = ROWS / FOUR;

// These have an axis for each index, so that WebGPU's bounds checks are made outside the loops. The
// extra quads avoid bank conflicts.
// A chunk of each key, and later of each value.
var<workgroup> of_keys: array<array<array<vec4f, ACROSS + 1u>, ACROSS>, FOUR>;
// A chunk of each query. Later a quad has the weights of four rows for one key.
var<workgroup> of_rows: array<array<array<vec4u, ACROSS + 1u>, DOWN>, FOUR>;
var<workgroup> greatest: array<atomic<i32>, ROWS>;
// Whether any value so far was not finite.
var<workgroup> is_spoilt: atomic<u32>;

// The thread's part of the next chunk of keys or values, which is loaded while the last is used.
var<private> next_chunk: array<vec4f, TWO>;

fn load_keys(task: Task, thread: u32, first_key: u32, first_quad: u32) {
  unroll n < TWO {
    next_chunk[n] = key_quad_at(task, first_key + thread / ACROSS + n * DOWN, first_quad + thread % ACROSS);
  }
}

fn load_values(task: Task, thread: u32, first_key: u32, first_quad: u32) {
  let quad = min(first_quad + thread % ACROSS, u.quads - 1u);
  unroll n < TWO {
    next_chunk[n] = value_quad_at(task, first_key + thread / ACROSS + n * DOWN, quad);
  }
}

fn store_chunk(thread: u32) {
  unroll n < TWO {
    let key = thread / ACROSS + n * DOWN;
    of_keys[key / ACROSS][key % ACROSS][thread % ACROSS] = next_chunk[n];
  }
}

// Stores the chunk of keys that was loaded, and the same chunk of the queries that lie at `starts`.
fn store_operands(thread: u32, starts: vec4u, first_quad: u32) {
  let quad = first_quad + thread % ACROSS;
  var queries: mat4x4f;
  unroll i < FOUR {
    queries[i] = query_4(starts[i] + quad * 4u);
  }
  workgroupBarrier();
  if (first_quad + ACROSS) * 4u > u.depth {
    unroll n < TWO {
      next_chunk[n] = within_depth(quad, next_chunk[n]);
    }
    unroll i < FOUR {
      queries[i] = within_depth(quad, queries[i]);
    }
  }
  store_chunk(thread);
  unroll i < FOUR {
    of_rows[i][thread / ACROSS][thread % ACROSS] = bitcast<vec4u>(queries[i]);
  }
  workgroupBarrier();
}

fn store_values(thread: u32) {
  store_chunk(thread);
  let exponents = max(bitcast<vec4u>(next_chunk[0]) << vec4(1u), bitcast<vec4u>(next_chunk[1]) << vec4(1u));
  if any(exponents >= vec4(0xff000000u)) {
    atomicStore(&is_spoilt, 1u);
  }
  workgroupBarrier();
}

// Adds a chunk to each row's products with the thread's four keys.
fn add_products(earlier: mat4x4f, down: u32, across: u32) -> mat4x4f {
  var products = earlier;
  for (var done = 0u; done < ACROSS; done += TWO) {
    unroll n < TWO {
      let quad = done + n;
      let k = transpose(mat4x4f(
        of_keys[0][across][quad], of_keys[1][across][quad], of_keys[2][across][quad], of_keys[3][across][quad]));
      unroll i < FOUR {
        let q = bitcast<vec4f>(of_rows[i][down][quad]);
        products[i] = products[i] + k[0] * q.x + k[1] * q.y + k[2] * q.z + k[3] * q.w;
      }
    }
  }
  return products;
}

// Adds the tile's weighted values to one quad of each row's sums.
fn add_values(earlier: mat4x4f, down: u32, across: u32) -> mat4x4f {
  var sums = earlier;
  // A value that is not finite must not reach the rows that do not see it.
  if atomicLoad(&is_spoilt) != 0u {
    for (var key = 0u; key < KEYS; key++) {
      let bits = of_rows[key / ACROSS][down][key % ACROSS];
      let four = of_keys[key / ACROSS][key % ACROSS][across];
      unroll i < FOUR {
        sums[i] = select(sums[i] + bitcast<f32>(bits[i]) * four, sums[i], bits[i] == UNSEEN);
      }
    }
    return sums;
  }
  for (var j = 0u; j < FOUR; j++) {
    unroll n < ACROSS {
      let weights = bitcast<vec4f>(of_rows[j][down][n]);
      let four = of_keys[j][n][across];
      sums += mat4x4f(weights.x * four, weights.y * four, weights.z * four, weights.w * four);
    }
  }
  return sums;
}

fn run(group: u32, thread: u32) {
  const_assert THREADS == DOWN * ACROSS && KEYS == TWO * DOWN;
  let task = task_of(group);
  // Threads read workgroup memory in the same pairs as a GEMM's do.
  let across = thread / 2u % ACROSS;
  let down = thread % 2u + thread / (2u * ACROSS) * 2u;
  var rows: array<Row, FOUR>;
  var query_starts: vec4u;
  unroll i < FOUR {
    rows[i] = row_of(task, down + i * DOWN);
    query_starts[i] = row_of(task, thread / ACROSS + i * DOWN).query;
  }
  load_keys(task, thread, task.start, 0u);
  atomicStore(&greatest[thread % ROWS], HIDDEN);

  var sums: array<mat4x4f, CHUNKS>;
  var totals = vec4f();
  var peaks = vec4(HIDDEN);
  for (var first = task.start; first < task.end; first += KEYS) {
    var products = mat4x4f();
    for (var quad = 0u; quad * 4u < max(u.depth, 1u); quad += ACROSS) {
      store_operands(thread, query_starts, quad);
      if (quad + ACROSS) * 4u < u.depth {
        load_keys(task, thread, first, quad + ACROSS);
      } else {
        load_values(task, thread, first, 0u);
      }
      products = add_products(products, down, across);
    }

    var ranks: array<vec4i, FOUR>;
    unroll i < FOUR {
      unroll j < FOUR {
        ranks[i][j] = rank_key(rows[i], first + across + j * ACROSS, products[i][j]);
      }
    }
    // Most tiles lie wholly inside the window.
    if is_outside(task, row_of(task, 0u), first + KEYS - 1u) | is_outside(task, row_of(task, ROWS), first) {
      unroll i < FOUR {
        unroll j < FOUR {
          ranks[i][j] = select(ranks[i][j], HIDDEN, is_outside(task, rows[i], first + across + j * ACROSS));
        }
      }
    }
    unroll i < FOUR {
      let own = max(max(ranks[i].x, ranks[i].y), max(ranks[i].z, ranks[i].w));
      if own > peaks[i] {
        atomicMax(&greatest[down + i * DOWN], own);
      }
    }
    workgroupBarrier();

    var bits: array<vec4u, FOUR>;
    unroll i < FOUR {
      let peak = atomicLoad(&greatest[down + i * DOWN]);
      let decay = weight_of(peaks[i], peak);
      peaks[i] = peak;
      totals[i] *= decay;
      unroll chunk < CHUNKS {
        sums[chunk][i] *= decay;
      }
      let half_peak = half_score(peak);
      unroll j < FOUR {
        bits[j][i] = weight_bits(task, first + across + j * ACROSS, ranks[i][j], half_peak);
      }
    }
    unroll j < FOUR {
      of_rows[j][down][across] = bits[j];
      totals += bitcast<vec4f>(bits[j]);
    }

    // Wide values take turns at the front of `sums`, which keeps the shader short.
    for (var done = 0u; done < CHUNKS; done += TWO) {
      unroll n < TWO {
        let quad = (done + n) * ACROSS;
        if quad < u.quads {
          if quad > 0u {
            workgroupBarrier();
          }
          store_values(thread);
          if quad + ACROSS < u.quads {
            load_values(task, thread, first, quad + ACROSS);
          } else {
            load_keys(task, thread, first + KEYS, 0u);
          }
          sums[n] = add_values(sums[n], down, across);
        }
      }
      let earlier = sums;
      unroll chunk < CHUNKS {
        sums[chunk] = earlier[(chunk + TWO) % CHUNKS];
      }
    }
  }

  workgroupBarrier();
  of_rows[0][down][across] = bitcast<vec4u>(totals);
  workgroupBarrier();
  totals = vec4f();
  for (var other = 0u; other < ACROSS; other++) {
    totals += bitcast<vec4f>(of_rows[0][down][other]);
  }
  for (var i = 0u; i < FOUR && down + i * DOWN < task.rows; i++) {
    let place = row_of(task, down + i * DOWN).place;
    unroll chunk < CHUNKS {
      if chunk * ACROSS + across < u.quads {
        keep(place, task.part, chunk * ACROSS + across, Softmax(sums[chunk][0], totals[i], peaks[i]));
      }
      // The rows are shifted, because a variable index would move them out of registers.
      sums[chunk] = mat4x4f(sums[chunk][1], sums[chunk][2], sums[chunk][3], vec4f());
    }
  }
}
