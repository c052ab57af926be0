// Loads one operand of a GEMM into workgroup memory, in quads of four rows of `a` or four columns
// of `b`. `$` stands for the operand's number.

// The extra quad avoids bank conflicts where neighbouring threads write along K.
var<workgroup> tile$: array<array<vec4<T>, QUADS$ + u32(K_MAJOR$)>, TILE_K>;
var<private> addresses$: array<QuadAddress, SLOTS$>;
var<private> zero_points$: array<vec4<T>, SLOTS$>;
var<private> next$: array<operand$_quad, SLOTS$>;
var<private> taps$: array<vec3u, SLOTS$>;

// The quad along MN, and the step along K, that a thread's slot loads. Neighbouring threads read
// neighbouring memory.
fn slot$(thread: u32, slot: u32) -> vec2u {
  let i = thread + slot * THREADS;
  return select(vec2(i % QUADS$, i / QUADS$), vec2(i / TILE_K, i % TILE_K), K_MAJOR$);
}

fn locate$(thread: u32, batch: u32, first: u32) {
  let origin = origin$(batch);
  unroll slot < SLOTS$ {
    // Positions past the edge of the matrix repeat earlier ones. Their sums are never stored.
    let mn = vec4(first + slot$(thread, slot).x * 4u) + vec4(0u, 1u, 2u, 3u);
    let own = min(mn, vec4(u.len$) - select(vec4(1u), vec4(4u, 3u, 2u, 1u), ALIGNED$));
    addresses$[slot] = address$(origin, own);
    if HAS_ZERO_POINTS$ {
      zero_points$[slot] = vec4(
        zero_point$(batch, own.x), zero_point$(batch, own.y), zero_point$(batch, own.z), zero_point$(batch, own.w));
    }
  }
}

// Loads the next tile into registers. It neither branches nor uses the values, so nothing waits for
// memory until `store_shared$`.
fn load_global$(thread: u32, start: u32, end: u32) {
  unroll slot < SLOTS$ {
    let own = slot$(thread, slot).y;
    let tap = decode_k(start + own);
    // Only `start` changes from one step to the next, so it has a product of its own.
    let at = select(
      addresses$[slot].at + (tap.x * u.channel$ + tap.y * u.tap_y$ + tap.z * u.tap_x$),
      addresses$[slot].at + own * u.k_step$ + start * u.k_step$,
      EVEN_K$);
    taps$[slot] = tap;
    if ALIGNED$ {
      next$[slot] = operand$_4(at.x);
    } else {
      next$[slot] = vec4(operand$_1(at.x), operand$_1(at.y), operand$_1(at.z), operand$_1(at.w));
    }
  }
}

// Makes what was loaded count as zeros, from step `count` of K on.
fn trim$(thread: u32, count: u32) {
  unroll slot < SLOTS$ {
    next$[slot] = select(operand$_quad(zero_points$[slot]), next$[slot], slot$(thread, slot).y < count);
  }
}

fn store_shared$(thread: u32) {
  unroll slot < SLOTS$ {
    let at = slot$(thread, slot);
    var values = vec4<T>(next$[slot]);
    if HAS_ZERO_POINTS$ {
      values -= zero_points$[slot];
    }
    tile$[at.y][at.x] = select(vec4<T>(), values, inside$(addresses$[slot], taps$[slot]));
  }
}
