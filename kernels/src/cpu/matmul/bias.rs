//! A fast path for the usual `float32` epilogue: a cast from `int32`, a factor, a bias, a residual,
//! a clamp and a function, each of them optional.

use super::target::Area;
use crate::cpu::map::loops::{self, Call, Loop, Operand, STEP};
use crate::cpu::simd::*;
use crate::dtype::DType;
use crate::kernel::{Binary, Node, Step, View};

pub struct BiasClamp<'a> {
    from_integers: bool,
    factor: Option<BroadcastInput<'a>>,
    terms: [BroadcastInput<'a>; 2],
    least: f32,
    greatest: f32,
    function: Option<(Node, Loop)>,
}

/// A broadcast input. Each of `values` serves `repeats` neighbouring outputs, and the pattern then
/// starts again.
#[derive(Clone, Copy)]
struct BroadcastInput<'a> {
    values: &'a [f32],
    repeats: usize,
}

impl<'a> BroadcastInput<'a> {
    /// Adding −0 changes no number.
    const NONE: Self = Self::all(&[-0.0]);

    const fn all(values: &'a [f32]) -> Self {
        Self { values, repeats: usize::MAX }
    }

    fn new(view: &View, bytes: &'a [u8]) -> Option<Self> {
        let view = view.coalesced();
        let (len, repeats) = match (&view.shape[..], &view.strides[..]) {
            ([_], [0]) => (1, usize::MAX),
            ([.., len], [1] | [0, 1]) => (*len, 1),
            ([.., len, repeats], [1, 0] | [0, 1, 0]) => (*len, *repeats),
            _ => return None,
        };
        Some(Self { values: bytemuck::cast_slice(&bytes[view.offset * 4..][..len * 4]), repeats })
    }

    /// The values from the area's first on, and their row and column strides. Returns `None` if
    /// strides cannot describe them.
    fn over(self, area: &Area) -> Option<(&'a [f32], [usize; 2])> {
        let Area { start, stride, rows, columns } = *area;
        let values = &self.values[start / self.repeats % self.values.len()..];
        let (span, room) = ((rows - 1) * stride + columns, self.repeats - start % self.repeats);
        let steps = match self.repeats {
            1 if span <= values.len() => [stride, 1],
            1 if columns <= values.len() && stride % self.values.len() == 0 => [0, 1],
            _ if span <= room => [0, 0],
            repeats if repeats == stride && columns <= room && rows <= values.len() => [1, 0],
            _ => return None,
        };
        Some((values, steps))
    }
}

impl<'a> BiasClamp<'a> {
    /// Matches the epilogue against `g(min(max(result · f + a + b, …), …))`, from its root down.
    pub fn new(step: &'a Step, inputs: &[&'a [u8]]) -> Option<Self> {
        let expr = step.expr.as_ref()?;
        let from_integers = expr.nodes.contains(&(Node::Result, DType::I32));
        let others = expr.nodes.iter().filter(|&&(_, dtype)| dtype != DType::F32);
        if others.count() != usize::from(from_integers) || step.dtype != DType::F32 {
            return None;
        }
        let node = |id: u16| &expr.nodes[usize::from(id)].0;
        let (mut rest, mut function) = (node(expr.root()), None);
        if let &Node::Unary(_, operand) = rest {
            (function, rest) = (Some((*rest, loops::choose(*rest, DType::F32))), node(operand));
        }
        // If the outermost operation is `op`, removes it and gives its operand that is an input or
        // a constant.
        let mut peel = |op: Binary| {
            let Node::Binary(top, a, b) = *rest else { return None };
            let is_leaf = |id| matches!(node(id), Node::Input(_) | Node::Constant(_));
            let (inner, leaf) = if is_leaf(b) { (a, b) } else { (b, a) };
            (top == op).then(|| {
                rest = node(inner);
                node(leaf)
            })
        };
        let mut bound = |op, none| match peel(op) {
            Some(&Node::Constant(bits)) => {
                Some(f32::from_bits(bits as u32)).filter(|x| !x.is_nan())
            }
            Some(_) => None,
            None => Some(none),
        };
        let greatest = bound(Binary::Min, f32::INFINITY)?;
        let least = bound(Binary::Max, f32::NEG_INFINITY)?;
        let mut term = |op| match peel(op) {
            Some(&Node::Input(i)) => {
                BroadcastInput::new(&step.inputs[usize::from(i)], inputs[usize::from(i)]).map(Some)
            }
            Some(Node::Constant(bits)) => {
                Some(Some(BroadcastInput::all(&bytemuck::cast_ref::<_, [f32; 2]>(bits)[..1])))
            }
            Some(_) => None,
            None => Some(None),
        };
        let (last, first, factor) = (term(Binary::Add)?, term(Binary::Add)?, term(Binary::Mul)?);
        let terms = [first.unwrap_or(BroadcastInput::NONE), last.unwrap_or(BroadcastInput::NONE)];
        if let (&Node::Cast(sums), true) = (rest, from_integers) {
            rest = node(sums);
        }
        let factor = factor.or(from_integers.then_some(BroadcastInput::all(&[1.0])));
        (*rest == Node::Result).then_some(Self {
            from_integers,
            factor,
            terms,
            least,
            greatest,
            function,
        })
    }

    /// Applies the epilogue to the area's sums, or leaves them alone and returns false.
    ///
    /// # Safety
    /// `sums` must point to the area in the output, which no other task may touch.
    pub unsafe fn apply(&self, area: &Area, sums: *mut f32) -> bool {
        let (Some((a, a_steps)), Some((b, b_steps))) =
            (self.terms[0].over(area), self.terms[1].over(area))
        else {
            return false;
        };
        // A function's loop works in whole steps.
        if self.function.is_some() && !(4 * area.columns).is_multiple_of(STEP) {
            return false;
        }
        if let Some(factor) = self.factor {
            let Some((values, steps)) = factor.over(area) else { return false };
            let scale = if self.from_integers { scale::<true> } else { scale::<false> };
            for row in 0..area.rows {
                // SAFETY: the caller's promise, and `over` found a value for each sum.
                unsafe {
                    scale(
                        sums.add(row * area.stride),
                        area.columns,
                        values.as_ptr().add(row * steps[0]),
                        steps[1],
                    )
                };
            }
        }
        let is_flat = |[down, across]: [usize; 2]| down == across * area.columns;
        let (rows, len) = if area.stride == area.columns && is_flat(a_steps) && is_flat(b_steps) {
            (1, area.rows * area.columns)
        } else {
            (area.rows, area.columns)
        };
        let (least, greatest) = (f32x4_splat(self.least), f32x4_splat(self.greatest));
        // `pmax` and `pmin` keep a NaN in their first operand.
        let finish =
            |sum, a, b| f32x4_pmin(f32x4_pmax(f32x4_add(f32x4_add(sum, a), b), least), greatest);
        for row in 0..rows {
            // SAFETY: the caller's promise, and `over` found a value for each sum.
            unsafe {
                let sums = sums.add(row * area.stride);
                let (a, b) = (a.as_ptr().add(row * a_steps[0]), b.as_ptr().add(row * b_steps[0]));
                let (a_all, b_all, mut done) = (load_splat(a), load_splat(b), 0);
                macro_rules! sweep {
                    (|$i:ident| $a:expr, $b:expr) => {
                        while done + 16 <= len {
                            unroll!(quarter in 4 => {
                                let $i = done + 4 * quarter;
                                store(sums.add($i), finish(load(sums.add($i)), $a, $b));
                            });
                            done += 16;
                        }
                    };
                }
                match (a_steps[1], b_steps[1]) {
                    (0, 0) => sweep!(|i| a_all, b_all),
                    (0, _) => sweep!(|i| a_all, load(b.add(i))),
                    (_, 0) => sweep!(|i| load(a.add(i)), b_all),
                    _ => sweep!(|i| load(a.add(i)), load(b.add(i))),
                }
                while done + 4 <= len {
                    let a = if a_steps[1] == 0 { a_all } else { load(a.add(done)) };
                    let b = if b_steps[1] == 0 { b_all } else { load(b.add(done)) };
                    store(sums.add(done), finish(load(sums.add(done)), a, b));
                    done += 4;
                }
                for i in done..len {
                    let (a, b) =
                        (load_splat(a.add(i * a_steps[1])), load_splat(b.add(i * b_steps[1])));
                    *sums.add(i) = f32x4_extract_lane::<0>(finish(load_splat(sums.add(i)), a, b));
                }
                if let Some((node, run)) = self.function {
                    let (out, from, to) = (sums.cast::<u8>(), DType::F32, DType::F32);
                    let own = Operand::dense(out);
                    run(&Call { operands: [own, own, own], out, count: len, node, from, to });
                }
            }
        }
        true
    }
}

/// # Safety
/// There must be `len` sums, and as many factors `step` apart, which is 0 or 1.
unsafe fn scale<const FROM_INTEGERS: bool>(
    sums: *mut f32,
    len: usize,
    factors: *const f32,
    step: usize,
) {
    let scaled =
        |sum, by| f32x4_mul(if FROM_INTEGERS { f32x4_convert_i32x4(sum) } else { sum }, by);
    // SAFETY: the caller's promise.
    unsafe {
        let (all, mut done) = (load_splat(factors), 0);
        while done + 8 <= len {
            let at = sums.add(done);
            let by = if step == 0 {
                [all; 2]
            } else {
                [load(factors.add(done)), load(factors.add(done + 4))]
            };
            unroll!(half in 2 => { store(at.add(4 * half), scaled(load(at.add(4 * half)), by[half])) });
            done += 8;
        }
        for i in done..len {
            let sum = u32x4_splat(sums.add(i).cast::<u32>().read());
            *sums.add(i) = f32x4_extract_lane::<0>(scaled(sum, load_splat(factors.add(i * step))));
        }
    }
}
