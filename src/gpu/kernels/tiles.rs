//! Chooses a GEMM's tile size and its split of K, with a model of the time that each choice takes.
//!
//! The model's figures are picoseconds, fitted to 29 products and convolutions on an H200. Larger
//! tiles, more sums for each thread and double buffering were no faster there.

/// One configuration of the GEMM shader. All of them fit WebGPU's default limits.
#[derive(Clone, Copy, Hash)]
pub struct Tile {
    /// Rows and columns.
    pub size: [usize; 2],
    /// The blocks of 4 × 4 that one thread sums, down and across.
    pub blocks: [usize; 2],
    /// The steps of K that workgroup memory holds at a time.
    pub tile_k: usize,
    /// The number of sets of threads that divide those steps among them (sliced-K).
    pub slices: usize,
    /// For each step of K, a core takes `latency` once, plus `cost` for each of its tiles.
    latency: u32,
    cost: u32,
}

/// This tile compiles in a third of the time of any other, so another is chosen only if it is
/// faster by `WORTH_COMPILING`.
const SIMPLEST: Tile =
    Tile { size: [32, 32], blocks: [1, 1], tile_k: 8, slices: 1, latency: 32_000, cost: 8_000 };
const WORTH_COMPILING: u64 = 3_000_000;

const TILES: [Tile; 5] = [
    Tile { size: [64, 128], blocks: [2, 2], tile_k: 16, slices: 1, latency: 17_500, cost: 45_700 },
    Tile { size: [64, 64], blocks: [2, 1], tile_k: 16, slices: 1, latency: 13_700, cost: 24_600 },
    Tile { size: [64, 32], blocks: [1, 1], tile_k: 16, slices: 1, latency: 14_300, cost: 14_300 },
    Tile { size: [32, 64], blocks: [1, 1], tile_k: 32, slices: 1, latency: 6_200, cost: 14_500 },
    Tile { size: [16, 32], blocks: [1, 1], tile_k: 64, slices: 4, latency: 3_200, cost: 5_700 },
];

/// Setting a tile up and storing it take as long as this many steps of K.
const SETUP_STEPS: usize = 20;
/// Split-K costs this for its second dispatch, host time included, and `PARTIAL_SUM` for each value
/// that it adds up.
const SPLIT: u64 = 11_000_000;
const PARTIAL_SUM: u64 = 2;
const SPLIT_COUNTS: [usize; 12] = [1, 2, 3, 4, 6, 8, 12, 16, 32, 64, 128, 256];
/// This many partial sums take half of the smallest binding that WebGPU allows.
const MOST_PARTIAL_SUMS: u64 = 1 << 24;

impl Tile {
    pub fn threads(&self) -> usize {
        self.slices * self.size[0] * self.size[1] / (16 * self.blocks[0] * self.blocks[1])
    }

    /// The quads of an operand that each thread loads in one step.
    pub fn slots(&self, operand: usize) -> usize {
        self.size[operand] / 4 * self.tile_k / self.threads()
    }
}

#[derive(Clone, Copy)]
pub struct Tiling {
    pub tile: Tile,
    /// Tiles down and across.
    pub grid: [usize; 2],
    pub splits: usize,
    /// The steps of K in each split.
    pub k_per_split: usize,
}

/// The fastest tiling for `batches` results of `size`, on `cores` cores and with workgroups of at
/// most `threads`.
pub fn choose(
    batches: usize,
    size: [usize; 2],
    k_len: usize,
    cores: usize,
    threads: usize,
) -> Tiling {
    let elements = batches as u64 * size[0] as u64 * size[1] as u64;
    let adding_time = |splits: usize| match splits {
        1 => 0,
        _ => SPLIT + PARTIAL_SUM * splits as u64 * elements,
    };
    let timed = |tile: Tile, splits: usize| {
        let k_per_split = k_len.div_ceil(splits).max(1).next_multiple_of(tile.tile_k);
        let splits = k_len.div_ceil(k_per_split).max(1);
        let grid = [size[0].div_ceil(tile.size[0]), size[1].div_ceil(tile.size[1])];
        let groups = (batches * grid[0] * grid[1]) as u64 * splits as u64;
        let k_step = u64::from(tile.latency) + groups.div_ceil(cores as u64) * u64::from(tile.cost);
        let time = k_step
            .saturating_mul((k_per_split + SETUP_STEPS) as u64)
            .saturating_add(adding_time(splits));
        (time, Tiling { tile, grid, splits, k_per_split })
    };
    let (time, mut best) = timed(SIMPLEST, 1);
    let mut to_beat = time.saturating_sub(WORTH_COMPILING);
    // A session searches for each new shape, so the search stops once the split-K reduction alone
    // is too slow.
    for splits in SPLIT_COUNTS {
        let has_room = splits == 1 || splits as u64 * elements <= MOST_PARTIAL_SUMS;
        if !has_room || adding_time(splits) >= to_beat {
            break;
        }
        for &tile in TILES.iter().filter(|tile| tile.threads() <= threads) {
            let (time, tiling) = timed(tile, splits);
            if time < to_beat {
                (to_beat, best) = (time, tiling);
            }
        }
    }
    best
}
