//! Reductions over any set of axes, and running sums and products.

pub mod spread;
mod widening;

pub(super) use widening::{WIDE, narrow, total_dtype};

use self::widening::{may_wrap, needs_64_bits};
use super::lanes::Arranged;
use super::prelude::*;
use crate::kernel::{Reduction, Unary};
use crate::plan::{Formula, Kernel, Term};
use Accuracy::Summed;

const TOTAL: Returns = Returns::One("Or<OUTPUTDATATYPE, Summed<INPUT>>");
const BOOL: Returns = Returns::One("\"bool\"");
const POSITION: Returns = Returns::One("OUTPUTDATATYPE");

/// For the operators that 0.1.0 got wrong where a square or a partial result left the float's range.
pub(super) const RANGE_FIXED: History = History::changed(&[
    Change::fixed("0.2.0", ".input:float32"),
    Change::fixed("0.2.0", ".input:float64"),
]);

/// In 0.1.0, widened sums also wrapped.
const TOTAL_HISTORY: History = History::changed(&[
    Change::fixed("0.2.0", ".input:float32"),
    Change::fixed("0.2.0", ".input:float64"),
    Change::fixed("0.2.0", ".input:uint8"),
    Change::fixed("0.2.0", ".input:int8"),
    Change::fixed("0.2.0", ".input:uint16"),
    Change::fixed("0.2.0", ".input:int16"),
    Change::added("0.2.0", ".outputDataType"),
]);

/// Sums of magnitudes of floats were always right.
const L1_HISTORY: History = History::changed(TOTAL_HISTORY.changes.split_at(2).1);

operators! {
    struct Total(input: View [DTypes::COMPUTING]) {
        axes: Option<Vec<i64>>,
        keep_dimensions: bool = false,
        output_data_type: Option<DType> [WIDE],
    }
    /// Sums over `axes`, by default all. Integers under 32 bits widen to 32, and fail if the sum
    /// does not fit; wider ones wrap, as in `add`. `outputDataType` gives 64 bits.
    fn reduce_sum {
        lower: |op, cx| op.lower(cx, Reduction::Sum),
        returns: TOTAL, accuracy: Summed, history: TOTAL_HISTORY,
    }
    /// Computes `Σ|x|` over `axes`, by default all. Integers widen as in `reduceSum`.
    fn reduce_l1 {
        lower: |op, cx| op.lower(cx, Reduction::SumAbs),
        returns: TOTAL, accuracy: Summed, history: L1_HISTORY,
    }
    /// Computes `Σx²` over `axes`, by default all. Integers widen as in `reduceSum`.
    fn reduce_sum_square {
        lower: |op, cx| op.lower(cx, Reduction::SumSquare),
        returns: TOTAL, accuracy: Summed, history: TOTAL_HISTORY,
    }
    /// Multiplies over `axes`, by default all. Integers widen as in `reduceSum`.
    fn reduce_product {
        lower: |op, cx| op.lower(cx, Reduction::Product),
        returns: TOTAL, accuracy: Summed, history: TOTAL_HISTORY,
    }

    struct Reduce(input: View [DTYPES]) {
        axes: Option<Vec<i64>>,
        keep_dimensions: bool = false,
    }
    /// Takes the mean over `axes`, by default all. Integers and bools give float32.
    fn reduce_mean [DTypes::COMPUTING] {
        infer: |op| op.infer_as(mean_dtype(op.input.dtype)),
        lower: |op, cx| op.lower(cx, mean),
        returns: Returns::One("Mean<INPUT>"), accuracy: Summed, history: RANGE_FIXED,
    }
    /// Computes `sqrt(Σx²)` over `axes`, by default all.
    fn reduce_l2 [DTypes::FLOAT] {
        lower: |op, cx| op.lower(cx, root_of_squares),
        accuracy: Summed, history: RANGE_FIXED,
    }
    /// Computes `log(Σx)` over `axes`, by default all.
    fn reduce_log_sum [DTypes::FLOAT] {
        lower: |op, cx| op.lower(cx, log_sum),
        accuracy: Summed, history: RANGE_FIXED,
    }
    /// Computes `log(Σ exp(x))` over `axes`, by default all, without overflow.
    fn reduce_log_sum_exp [DTypes::FLOAT] {
        lower: |op, cx| op.lower(cx, log_sum_exp),
        accuracy: Summed,
    }
    /// Takes the greatest value over `axes`, by default all. NaN propagates, and no values give the
    /// dtype's least.
    fn reduce_max [DTypes::COMPUTING] {
        lower: |op, cx| lower_plain(cx, &op.input, &op.reduced_axes()?, Reduction::Max),
    }
    /// Takes the least value over `axes`, by default all. NaN propagates, and no values give the
    /// dtype's greatest.
    fn reduce_min [DTypes::COMPUTING] {
        lower: |op, cx| lower_plain(cx, &op.input, &op.reduced_axes()?, Reduction::Min),
    }
    /// Whether every value over `axes`, by default all, is non-zero. No values give true.
    fn reduce_all [DTypes::COMPUTING] {
        infer: |op| op.infer_as(DType::Bool),
        lower: |op, cx| op.lower_logical(cx, Reduction::Min),
        returns: BOOL, history: History::since("0.2.0"),
    }
    /// Whether some value over `axes`, by default all, is non-zero. No values give false.
    fn reduce_any [DTypes::COMPUTING] {
        infer: |op| op.infer_as(DType::Bool),
        lower: |op, cx| op.lower_logical(cx, Reduction::Max),
        returns: BOOL, history: History::since("0.2.0"),
    }

    struct ArgReduce(input: View [DTypes::COMPUTING], axis: i64) {
        keep_dimensions: bool = false,
        output_data_type: DType [DTypes::of(&[DType::I32, DType::I64])] = DType::I32,
    }
    /// Finds the position of the greatest value along an axis: the first of equals, or the first
    /// NaN.
    fn arg_max { lower: |op, cx| op.lower(cx, Reduction::ArgMax), returns: POSITION }
    /// Finds the position of the least value along an axis: the first of equals, or the first NaN.
    fn arg_min { lower: |op, cx| op.lower(cx, Reduction::ArgMin), returns: POSITION }

    struct Cumulative(input: View [DTypes::COMPUTING], axis: i64) {
        exclusive: bool = false,
        reversed: bool = false,
        output_data_type: Option<DType> [WIDE],
    }
    /// Computes the running sum along an axis. `exclusive` leaves out each element itself;
    /// `reversed` runs from the end. Integers widen as in `reduceSum`.
    fn cumulative_sum {
        lower: |op, cx| op.lower(cx, Reduction::Sum),
        returns: TOTAL, accuracy: Summed, history: TOTAL_HISTORY,
    }
    /// Computes the running product along an axis, with the options of `cumulativeSum`.
    fn cumulative_product {
        lower: |op, cx| op.lower(cx, Reduction::Product),
        returns: TOTAL, accuracy: Summed, history: History::since("0.2.0"),
    }
}

fn mean_dtype(dtype: DType) -> DType {
    if dtype.is_float() { dtype } else { DType::F32 }
}

fn infer_reduced(input: &View, axes: &[usize], keeps_axes: bool, dtype: DType) -> Result<Specs> {
    let (sizes, kept) = (input.shape.iter().enumerate(), keeps_axes.then_some(Dim::ONE));
    let shape =
        sizes.filter_map(|(axis, &size)| if axes.contains(&axis) { kept } else { Some(size) });
    one(Spec { dtype, shape: shape.collect() })
}

fn lower_plain(cx: &mut Lowering, input: &View, axes: &[usize], kind: Reduction) -> Result<Views> {
    let dtype = cx.dtype();
    let result = reduce(cx.plan, input, axes, kind, dtype);
    one(cx.plan.reshape(&result, cx.shape()))
}

impl Total {
    fn reduced_axes(&self) -> Result<Axes> {
        self.axes.axes_or(self.input.rank(), 0..self.input.rank())
    }

    fn infer(&self) -> Result<Specs> {
        let dtype = total_dtype(self.input.dtype, *self.output_data_type)?;
        infer_reduced(&self.input, &self.reduced_axes()?, *self.keep_dimensions, dtype)
    }

    fn lower(&self, cx: &mut Lowering, kind: Reduction) -> Result<Views> {
        let (input, axes, dtype) = (&*self.input, self.reduced_axes()?, cx.dtype());
        if input.is_empty() || !needs_64_bits(kind, input.dtype, count_along(input, &axes), dtype) {
            return lower_plain(cx, input, &axes, kind);
        }
        let wide = if dtype.size() == 8 { dtype } else { dtype.summed_in_64_bits() };
        let mut totals = reduce(cx.plan, input, &axes, kind.in_64_bits(), wide);
        if kind == Reduction::Product && wide != dtype {
            // A product can wrap even 64 bits and land on a small number, so it is also estimated
            // in floats, which cannot wrap.
            let factors = cx.plan.cast(input, DType::F32);
            let estimate = reduce(cx.plan, &factors, &axes, kind, DType::F32);
            let too_large = 2f64.powi(40);
            totals = cx.plan.map(wide, &totals.shape, &|f| {
                let is_small = f.input(&estimate).unary(Unary::Abs).less(too_large);
                is_small.select(f.input(&totals), too_large)
            });
        }
        let totals = cx.plan.reshape(&totals, cx.shape());
        one(narrow(cx.plan, &totals, dtype))
    }
}

impl Reduce {
    fn reduced_axes(&self) -> Result<Axes> {
        self.axes.axes_or(self.input.rank(), 0..self.input.rank())
    }

    fn infer_as(&self, dtype: DType) -> Result<Specs> {
        infer_reduced(&self.input, &self.reduced_axes()?, *self.keep_dimensions, dtype)
    }

    fn infer(&self) -> Result<Specs> {
        self.infer_as(self.input.dtype)
    }

    fn lower_logical(&self, cx: &mut Lowering, kind: Reduction) -> Result<Views> {
        let flags = cx.plan.cast(&self.input, DType::Bool);
        lower_plain(cx, &flags, &self.reduced_axes()?, kind)
    }

    fn lower(
        &self,
        cx: &mut Lowering,
        compute: fn(&mut Plan, &View, &[usize]) -> View,
    ) -> Result<Views> {
        let result = compute(cx.plan, &self.input, &self.reduced_axes()?);
        one(cx.plan.reshape(&result, cx.shape()))
    }
}

impl ArgReduce {
    fn infer(&self) -> Result<Specs> {
        let (input, axis) = (&*self.input, self.axis.axis(self.input.rank())?);
        ensure!(
            input.shape[axis] != 0,
            ShapeMismatch,
            "input has shape {}, but axis {axis} must not be empty",
            List(&input.shape)
        );
        infer_reduced(input, &[axis], *self.keep_dimensions, *self.output_data_type)
    }

    fn lower(&self, cx: &mut Lowering, kind: Reduction) -> Result<Views> {
        lower_plain(cx, &self.input, &[self.axis.axis(self.input.rank())?], kind)
    }
}

impl Cumulative {
    fn infer(&self) -> Result<Specs> {
        self.axis.axis(self.input.rank())?;
        one(Spec::new(total_dtype(self.input.dtype, *self.output_data_type)?, &self.input.shape))
    }

    /// A running product passes 32 bits before it can wrap 64, so narrowing finds every overflow.
    fn lower(&self, cx: &mut Lowering, kind: Reduction) -> Result<Views> {
        let arranged = Arranged::new(cx.plan, &self.input, &[self.axis.axis(self.input.rank())?]);
        let (view, lanes, dtype) = (&arranged.view, arranged.lanes, cx.dtype());
        let scan = Kernel::Scan {
            lanes,
            multiplies: kind == Reduction::Product,
            exclusive: *self.exclusive,
            reversed: *self.reversed,
        };
        let is_wide = needs_64_bits(kind, view.dtype, lanes.len, dtype);
        let kept = if is_wide && dtype.size() < 8 { dtype.summed_in_64_bits() } else { dtype };
        let mut sums = cx.plan.step(scan, vec![view.clone()], kept, &view.shape);
        if kept != dtype {
            sums = narrow(cx.plan, &sums, dtype);
        }
        one(arranged.restore(&sums))
    }
}

/// The number of elements that go into each result.
fn count_along(input: &View, axes: &[usize]) -> Dim {
    axes.iter().map(|&axis| input.shape[axis]).product()
}

/// The shape with `axes` cut to size 1.
fn collapsed(shape: &[Dim], axes: &[usize]) -> Shape {
    let mut shape = Shape::from_slice(shape);
    axes.iter().for_each(|&axis| shape[axis] = Dim::ONE);
    shape
}

/// The result keeps the reduced axes, with size 1. So does `extra`, which `finish` gets as well.
fn reduce_then(
    plan: &mut Plan,
    (input, axes): (&View, &[usize]),
    (kind, dtype): (Reduction, DType),
    extra: Option<&View>,
    finish: &dyn for<'f> Fn(Term<'f>, Option<Term<'f>>) -> Term<'f>,
) -> View {
    let arranged = Arranged::new(plan, input, axes);
    let shape = collapsed(&input.shape, axes);
    let shape: Shape = arranged.order.iter().map(|&axis| shape[axis]).collect();
    let extra = extra.map(|view| view.permuted(&arranged.order));
    let inputs = vec![arranged.view.clone()];
    let kernel = (Kernel::Reduce(kind, arranged.lanes), inputs, kind.result(input.dtype));
    let result = plan.fused(kernel, dtype, &shape, &|f: &Formula, result| {
        finish(result, extra.as_ref().map(|view| f.input(view)))
    });
    arranged.restore(&result)
}

/// The result keeps the reduced axes, with size 1.
pub(super) fn reduce(
    plan: &mut Plan,
    input: &View,
    axes: &[usize],
    kind: Reduction,
    dtype: DType,
) -> View {
    let identity = match kind {
        Reduction::Max if dtype == DType::Bool => 0.0,
        Reduction::Max => f64::NEG_INFINITY,
        Reduction::Min => f64::INFINITY,
        Reduction::Product => 1.0,
        _ => 0.0,
    };
    if input.is_empty() {
        return plan.scalar(identity, dtype).broadcast(&collapsed(&input.shape, axes));
    }
    // Where the order changes nothing, axes that lie apart are reduced in turn, which needs no copy.
    let is_exact = match kind.operation() {
        Reduction::Sum | Reduction::Product => !input.dtype.is_float() && kind != Reduction::Mean,
        other => matches!(other, Reduction::Max | Reduction::Min),
    };
    let is_long = |axis: &usize| !input.shape[*axis].is_same(1);
    if is_exact && axes.len() > 1 {
        let spanned = || axes.iter().copied().filter(is_long);
        let mut span = spanned().min().unwrap_or(0)..spanned().max().unwrap_or(0);
        if let Some(gap) = span.find(|axis| !axes.contains(axis) && is_long(axis))
            && input.is_dense()
        {
            let (outer, inner): (Axes, Axes) = axes.iter().copied().partition(|&axis| axis < gap);
            let partial = reduce(plan, input, &outer, kind, kind.result(input.dtype));
            return reduce(plan, &partial, &inner, kind, dtype);
        }
    }
    reduce_then(plan, (input, axes), (kind, dtype), None, &|result, _| result)
}

/// As [`reduce`], for the functions of a float sum, which need no special case for empty lanes.
fn reduce_floats(plan: &mut Plan, input: &View, axes: &[usize], kind: Reduction) -> View {
    reduce_then(plan, (input, axes), (kind, input.dtype), None, &|result, _| result)
}

pub(super) fn mean(plan: &mut Plan, input: &View, axes: &[usize]) -> View {
    // No integer type holds a sum of 64-bit integers, so those are summed as floats.
    if input.dtype.is_float() || input.dtype.size() == 8 {
        let terms = plan.cast(input, mean_dtype(input.dtype));
        return reduce_floats(plan, &terms, axes, Reduction::Mean);
    }
    let count = count_along(input, axes);
    let wraps = may_wrap(Reduction::Sum, input.dtype, count);
    let sum = (if wraps { Reduction::Sum64 } else { Reduction::Sum }, DType::F32);
    let count = plan.size(count, DType::F32).broadcast(&collapsed(&input.shape, axes));
    reduce_then(plan, (input, axes), sum, Some(&count), &|sum, count| {
        count.map_or(sum, |count| sum.cast(DType::F32) / count)
    })
}

/// The exact mean of integers, rounded towards zero, in 64 bits. The input must not be empty.
pub fn whole_mean(plan: &mut Plan, input: &View, axes: &[usize]) -> View {
    let wide = input.dtype.summed_in_64_bits();
    if input.dtype == wide {
        return reduce(plan, input, axes, Reduction::Mean, wide);
    }
    let count = plan.size(count_along(input, axes), wide);
    let sums = reduce(plan, input, axes, Reduction::Sum64, wide);
    plan.map(wide, &sums.shape, &|f| f.input(&sums) / f.input(&count))
}

pub(super) fn root_of_squares(plan: &mut Plan, input: &View, axes: &[usize]) -> View {
    reduce_floats(plan, input, axes, Reduction::L2)
}

fn log_sum(plan: &mut Plan, input: &View, axes: &[usize]) -> View {
    reduce_floats(plan, input, axes, Reduction::LogSum)
}

fn log_sum_exp(plan: &mut Plan, input: &View, axes: &[usize]) -> View {
    if input.is_empty() {
        return reduce(plan, input, axes, Reduction::Max, input.dtype);
    }
    // An infinite maximum is not subtracted, since ∞ − ∞ is NaN.
    let computed = input.dtype.computed();
    let shift = reduce_then(plan, (input, axes), (Reduction::Max, computed), None, &|top, _| {
        top.unary(Unary::IsInfinite).select(top.like(0), top)
    });
    let powers =
        plan.map(computed, &input.shape, &|f| (f.input(input) - f.input(&shift)).unary(Unary::Exp));
    reduce_then(
        plan,
        (&powers, axes),
        (Reduction::Sum, input.dtype),
        Some(&shift),
        &|sum, shift| {
            let log = sum.unary(Unary::Log);
            shift.map_or(log, |shift| log + shift)
        },
    )
}
