// Takes the place of `gemm_operand.wgsl` for a right operand of block-quantised weights, which it
// unpacks on their way into workgroup memory. A thread's slots are neighbours along K in the same
// four columns, so they share their words and their blocks.

// The extra quad avoids bank conflicts.
var<workgroup> tile1: array<array<vec4f, QUADS1 + 1u>, TILE_K>;
var<private> own_columns: vec4u;
var<private> next_words: vec4u;
var<private> next_blocks: Blocks;
var<private> next_range: vec2u;

fn locate1(thread: u32, batch: u32, first: u32) {
  own_columns = four_columns(first + thread * SLOTS1 / TILE_K * 4u, u.len1);
}

fn load_global1(thread: u32, start: u32, end: u32) {
  let k = start + thread * SLOTS1 % TILE_K;
  let at = own_columns * u.mn_stride1 + k / PER_WORD;
  next_words = vec4(operand1_1(at.x), operand1_1(at.y), operand1_1(at.z), operand1_1(at.w));
  next_blocks = blocks_at(own_columns, k);
  next_range = vec2(k, end);
}

// `store_shared1` itself stops at the end of K.
fn trim1(thread: u32, count: u32) {}

fn store_shared1(thread: u32) {
  const_assert PER_WORD % SLOTS1 == 0u;
  unroll slot < SLOTS1 {
    let k = next_range.x + slot;
    let weights = unscaled(next_words, k, next_blocks) * next_blocks.scales;
    tile1[thread * SLOTS1 % TILE_K + slot][thread * SLOTS1 / TILE_K] = select(vec4f(), weights, k < next_range.y);
  }
}
