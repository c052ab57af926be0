// Takes the place of `gemm_operand.wgsl` for a side of an integer product, whose steps of K are
// words. The threads that load a row or column also add it up, for the other side's zero point.

var<workgroup> tile$: array<array<vec4i, QUADS$ + u32(K_MAJOR$)>, TILE_K>;
var<workgroup> totals$: array<atomic<i32>, QUADS$ * 4u>;
var<private> corners$: array<u32, SLOTS$>;
var<private> next$: array<vec4u, SLOTS$>;
var<private> next_range$: vec2u;
var<private> own_totals$: array<vec4i, SLOTS$>;

fn slot$(thread: u32, slot: u32) -> vec2u {
  let i = thread + slot * THREADS;
  return select(vec2(i % QUADS$, i / QUADS$), vec2(i / TILE_K, i % TILE_K), K_MAJOR$);
}

fn locate$(thread: u32, batch: u32, first: u32) {
  unroll slot < SLOTS$ {
    corners$[slot] = origin$(batch) + (first + slot$(thread, slot).x * 4u) * u.mn_stride$;
  }
}

fn load_global$(thread: u32, start: u32, end: u32) {
  next_range$ = vec2(start, end);
  unroll slot < SLOTS$ {
    next$[slot] = load_block$(corners$[slot], start + slot$(thread, slot).y);
  }
}

// `store_shared$` itself stops at the end of K.
fn trim$(thread: u32, count: u32) {}

fn store_shared$(thread: u32) {
  unroll slot < SLOTS$ {
    let at = slot$(thread, slot);
    let words = signed_words$(next$[slot], next_range$.x + at.y, next_range$.y);
    tile$[at.y][at.x] = words;
    own_totals$[slot] += byte_sums(words);
    // This holds for the step that goes first, and for the one that goes last.
    if next_range$.x + TILE_K >= next_range$.y {
      for (var e = 0u; e < 4u; e++) {
        atomicAdd(&totals$[at.x * 4u + e], own_totals$[slot][e]);
      }
      own_totals$[slot] = vec4i();
    }
  }
}

fn total$(mn: u32) -> i32 { return atomicLoad(&totals$[mn % (QUADS$ * 4u)]); }
