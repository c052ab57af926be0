//! The `Attention` kernel: an online softmax over tiles of keys. A *row* is one query of one head.
//!
//! A workgroup takes a tile of rows that share their keys, or one row where queries are few. If that
//! leaves the GPU idle and the keys are many, they are split into parts, which a second dispatch joins.

use super::KernelContext;
use super::gemm::stride_of;
use crate::dtype::DType;
use crate::error::Result;
use crate::gpu::shader::Shader;
use crate::kernel::{Attention, Masking};

/// Up to this many queries, each row has a workgroup of its own.
const FEW_QUERIES: usize = 4;
/// The rows and the keys of a tile. Each thread takes four of each.
const TILE: [usize; 2] = [64, 32];
/// The quads of keys or values that a thread of one row loads at once.
const LOADS: usize = 8;
/// Heads of up to this many quads share one shader.
const LEAST_QUADS: usize = 16;
/// A workgroup reads about this many quads of keys and values in the time that a second dispatch
/// costs.
const MOST_UNSPLIT_QUADS: usize = 1 << 15;
const LEAST_KEYS_PER_PART: usize = 64;
const MOST_PARTS: usize = 32;
const JOIN_THREADS: usize = 64;

const NO_MASK: &str = "fn mask_term(at: u32) -> f32 { return 0.0; }";
const ADDED_MASK: &str = "fn mask_term(at: u32) -> f32 { return mask_1(at); }";
const HIDING_MASK: &str = "fn mask_term(at: u32) -> f32 { return special_value(select(0u, 0xff800000u, mask_1(at) == 0u)); }";

const NO_OFFSETS: &str = "fn offset_of(batch: u32) -> i32 { return 0; }";
const OFFSETS: &str = "fn offset_of(batch: u32) -> i32 { return offsets_1(batch); }";

const NO_SINKS: &str = "fn sink_of(row: u32) -> i32 { return HIDDEN; }";
const SINKS: &str = "fn sink_of(row: u32) -> i32 { return rank_of(sinks_1(row % u.heads)); }";

const KEEP_WHOLE: &str =
    "fn keep(row: u32, part: u32, quad: u32, state: Softmax) { conclude(row, quad, state); }";
const KEEP_PART: &str = "
fn keep(row: u32, part: u32, quad: u32, state: Softmax) {
    states[(row * u.parts + part) * u.quads + quad] = state;
}";

const STORE: [&str; 2] = [
    "
fn store(i: u32, count: u32, results: vec4f) {
    for (var e = 0u; e < min(count, 4u); e++) { finish_1(i + e, results[e]); }
}",
    "fn store(i: u32, count: u32, results: vec4f) { finish_4(i, results); }",
];

pub fn run(cx: &KernelContext, settings: &Attention) -> Result<()> {
    let [batches, heads, queries, depth] = [0, 1, 2, 3].map(|axis| cx.operand(0).1.shape[axis]);
    let [key_heads, keys, width] = [1, 2, 3].map(|axis| cx.operand(2).1.shape[axis]);
    let quads = width.div_ceil(4);
    let [depth_quads, width_quads] =
        [depth.div_ceil(4), quads].map(|count| count.next_power_of_two().max(LEAST_QUADS));
    let has_tiles = queries > FEW_QUERIES;
    let [tile_rows, tile_keys] = if has_tiles { TILE } else { [1, cx.threads()] };
    let tiles = (queries * (heads / key_heads)).div_ceil(tile_rows);
    let groups = batches * key_heads * tiles;
    let seen = match (settings.behind, settings.ahead) {
        (Some(behind), Some(ahead)) => keys.min(behind + ahead + tile_rows),
        _ => keys,
    };
    // A tile multiplies each key many times, and needs more registers for wider values.
    let (key_cost, groups_per_core) = match has_tiles {
        true => (8 * (depth_quads + width_quads), if width_quads > LEAST_QUADS { 3 } else { 5 }),
        false => (depth_quads + width_quads, 4),
    };
    let parts = if seen > MOST_UNSPLIT_QUADS / key_cost {
        let to_fill = groups_per_core * cx.device.cores / groups;
        to_fill.min(seen.div_ceil(tile_keys.max(LEAST_KEYS_PER_PART))).clamp(1, MOST_PARTS)
    } else {
        1
    };
    let result_quads = batches * queries * heads * quads;
    // A state takes 32 bytes.
    let states =
        (parts > 1).then(|| cx.scratch(2 * result_quads * parts, DType::C128)).transpose()?;
    let start = |name, source| {
        let mut shader = cx.shader(name, source);
        shader.include(wgsl!("attention_softmax.wgsl"));
        shader.flag("HIDES", settings.masking == Masking::Hiding);
        shader.flag("NAN_IS_ZERO", settings.masking == Masking::PlainOrZeros);
        shader.uniform("heads", heads).uniform("quads", quads).uniform("parts", parts);
        shader
    };

    let mut shader = start("attention", wgsl!("attention_scores.wgsl"));
    shader.constant("ROWS", tile_rows).constant("KEYS", tile_keys);
    let threads = if has_tiles {
        shader.include(wgsl!("attention_tile.wgsl")).constant("TWO", 2).constant("FOUR", 4);
        let across = tile_keys / 4;
        shader.constant("ACROSS", across).constant("CHUNKS", width_quads / across);
        tile_rows * tile_keys / 16
    } else {
        shader.include(wgsl!("attention_row.wgsl")).constant("LOADS", LOADS);
        shader.constant("DEPTH_QUADS", depth_quads).constant("WIDTH_QUADS", width_quads);
        tile_keys
    };
    shader.uniform("queries", queries).uniform("keys", keys).uniform("depth", depth);
    shader.uniform("key_heads", key_heads).uniform("sharing", heads / key_heads);
    shader.uniform("tiles", tiles);
    declare_inputs(cx, &mut shader, settings);
    match &states {
        Some(states) => {
            shader.include(KEEP_PART).raw("states", states, "array<Softmax>", true);
        }
        None => declare_result(cx, shader.include(KEEP_WHOLE), settings),
    }
    // One row shares no loads, so its products take far longer than those of a GEMM.
    let slowness = if has_tiles { 2 } else { 16 };
    shader.work((slowness * tile_rows * (depth + width)) as u64 * seen.div_ceil(parts) as u64);
    shader.dispatch(threads, groups * parts)?;

    let Some(states) = &states else { return Ok(()) };
    let mut shader = start("attention parts", wgsl!("attention_join.wgsl"));
    shader.raw("states", states, "array<Softmax>", false).uniform("result_quads", result_quads);
    declare_result(cx, &mut shader, settings);
    shader.dispatch(JOIN_THREADS, result_quads.div_ceil(JOIN_THREADS))
}

/// Declares all that the scores and the values are made from.
fn declare_inputs<'a>(cx: &'a KernelContext, shader: &mut Shader<'a>, settings: &Attention) {
    let [mask, offsets, _] = settings.optional_inputs();
    let inputs = [("query", Some(0)), ("key", Some(1)), ("value", Some(2)), ("mask", mask)];
    for (name, position) in inputs {
        let operand = position.map(|position| cx.operand(position));
        let strides = [0, 1, 2, 3].map(|axis| operand.map_or(0, |own| stride_of(own.1, axis)));
        for (axis, stride) in strides.into_iter().enumerate() {
            shader.uniform((name, axis), stride as usize);
        }
        if let Some(operand) = operand {
            let in_quads = position != mask && strides[..3].iter().all(|stride| stride % 4 == 0);
            shader.input(name, operand, in_quads);
        }
    }
    shader.include(match mask.map(|position| cx.operand(position).1.dtype.size()) {
        None => NO_MASK,
        Some(1) => HIDING_MASK,
        Some(_) => ADDED_MASK,
    });
    match offsets {
        Some(position) => shader.include(OFFSETS).view("offsets", cx.operand(position)),
        None => shader.include(NO_OFFSETS),
    };
    shader.float("score_scale", settings.scale).flag("CAPPED", settings.softcap.is_some());
    shader.float("softcap", settings.softcap.unwrap_or(1.0));
    let (offset, Attention { behind, ahead, .. }) = (settings.offset as usize, settings);
    shader.uniform("has_first", usize::from(behind.is_some()));
    shader.uniform("has_last", usize::from(ahead.is_some()));
    shader.uniform("first_key", offset.wrapping_sub(behind.unwrap_or(0)));
    shader.uniform("last_key", offset.wrapping_add(ahead.unwrap_or(0)));
}

/// Declares `conclude`, which writes the step's output.
fn declare_result<'a>(cx: &'a KernelContext, shader: &mut Shader<'a>, settings: &Attention) {
    let width = cx.operand(2).1.shape[3];
    let wide = width.is_multiple_of(4);
    shader.include(wgsl!("attention_result.wgsl")).uniform("width", width);
    match settings.optional_inputs() {
        [.., Some(position)] => shader.include(SINKS).view("sinks", cx.operand(position)),
        _ => shader.include(NO_SINKS),
    };
    shader.include(STORE[usize::from(wide)]).finish(DType::F32, wide);
}
