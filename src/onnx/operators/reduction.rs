//! Reductions, running reductions and losses.

use super::normalization::log_softmax;
use super::prelude::*;
use crate::ops::{ArgReduce, Call};

const FIXED_AND_INTEGERS_ADDED: &[Change] = &[
    Change::fixed("0.2.0", ""),
    Change::added("0.2.0", ":int32"),
    Change::added("0.2.0", ":int64"),
    Change::added("0.2.0", ":uint32"),
    Change::added("0.2.0", ":uint64"),
];
const INTEGERS_ADDED: &[Change] = FIXED_AND_INTEGERS_ADDED.split_at(1).1;

choices! {
    enum LossReduction { None = "none", Sum = "sum", Mean = "mean" }
}

attribute_group! {
    struct ReduceAttributes {
        axes: Vec<i64> = vec![],
        keepdims: i64 = 1,
        noop_with_empty_axes: i64 = 0,
    }
}

attribute_group! {
    struct LossAttributes {
        ignore_index: Option<i128>,
        reduction: LossReduction = LossReduction::Mean,
    }
}

onnx_operators! {
    domain Onnx;

    struct Reduction(x: Tensor [NUMERIC], axes: Option<OnHost> [INT64]) -> [like x] {
        attributes: ReduceAttributes,
    }
    op ReduceSum = |op, _| op.reduce(op.x, Reduce::Sum);
    op ReduceSumSquare = |op, _| op.reduce(op.x, Reduce::SumSquare);
    op ReduceL1 = |op, _| op.reduce(op.x, Reduce::L1);
    op ReduceProd { history: FIXED_IN_0_2 } = |op, _| op.reduce(op.x, Reduce::Product);
    op ReduceMean { history: FIXED_IN_0_2 } = Reduction::mean;
    op ReduceL2 {
        history: History::changed(FIXED_AND_INTEGERS_ADDED),
        uses_float64: starts_with_integers,
    } = |op, _| op.reduce_reals(Reduce::L2);
    op ReduceLogSum {
        history: History::changed(FIXED_AND_INTEGERS_ADDED),
        uses_float64: starts_with_integers,
    } = |op, _| op.reduce_reals(Reduce::LogSum);
    op ReduceLogSumExp {
        history: History::changed(INTEGERS_ADDED),
        uses_float64: starts_with_integers,
    } = |op, _| op.reduce_reals(Reduce::LogSumExp);

    struct Extremum(x: Tensor [COMPUTING], axes: Option<OnHost> [INT64]) -> [like x] {
        attributes: ReduceAttributes,
    }
    op ReduceMax = |op, _| op.attributes.reduce(op.x, op.axes, Reduce::Max);
    op ReduceMin = |op, _| op.attributes.reduce(op.x, op.axes, Reduce::Min);

    struct ArgExtremum(x: Tensor [COMPUTING]) -> [I64] {
        axis: i64 = 0,
        keepdims: i64 = 1,
        select_last_index: bool = false,
    }
    op ArgMax = |op, cx| op.expand(cx, ops::arg_max);
    op ArgMin = |op, cx| op.expand(cx, ops::arg_min);

    struct Cumulative(x: Tensor [NUMERIC], axis: OnHost [INDEX]) -> [like x] {
        exclusive: bool [0..=1] = false,
        reverse: bool [0..=1] = false,
    }
    op CumSum = |op, cx| {
        cx.call(ops::cumulative_sum(op.x, op.axis.to_int()).exclusive(op.exclusive).reversed(op.reverse))
    };
    op CumProd = Cumulative::product;

    struct LogCumSumExp(x: Tensor [FLOAT]) -> [like x] {
        axis: i64 = 0,
    }
    op LogCumSumExp = |op, _| {
        let axis = op.x.axis(op.axis);
        scan(op.x.widened().swap(0, axis), log_add_exp).swap(0, axis)
    };

    struct NegativeLogLikelihoodLoss(
        x: Tensor [FLOAT],
        targets: Tensor [INDEX],
        weights: Option<Tensor> [like x],
    ) -> [like x] {
        attributes: LossAttributes,
    }
    op NegativeLogLikelihoodLoss = |op, _| op.attributes.loss(op.x.widened(), op.targets, op.weights);

    struct SoftmaxCrossEntropyLoss(
        scores: Tensor [FLOAT],
        targets: Tensor [INDEX],
        weights: Option<Tensor> [like scores],
    ) -> [like scores], [like scores] {
        attributes: LossAttributes,
    }
    op SoftmaxCrossEntropyLoss = |op, _| {
        let logarithms = log_softmax(op.scores, 1);
        op.attributes.loss(logarithms, op.targets, op.weights).map(|loss| [loss, logarithms])
    };
}

impl ReduceAttributes {
    fn reduce<'a>(
        &self,
        values: Tensor<'a>,
        axes: Option<OnHost<'a>>,
        reduction: Reduce,
    ) -> Tensor<'a> {
        values.reduce_axes(reduction, &self.axes_of(values, axes), self.keepdims == 1)
    }

    fn axes_of(&self, values: Tensor, axes: Option<OnHost>) -> Vec<usize> {
        let axes = values.axis_set(&ints_or(axes, &self.axes));
        if axes.is_empty() && self.noop_with_empty_axes != 1 { values.all_axes() } else { axes }
    }
}

impl<'a> Reduction<'a> {
    fn reduce(&self, values: Tensor<'a>, reduction: Reduce) -> Tensor<'a> {
        self.attributes.reduce(values, self.axes, reduction)
    }

    /// For roots and logarithms, whose results for integers then lose their fractions.
    fn reduce_reals(&self, reduction: Reduce) -> Tensor<'a> {
        self.reduce(if self.x.dtype().is_float() { self.x } else { self.x.cast(F64) }, reduction)
    }

    fn mean(&self, cx: Cx<'a>) -> Tensor<'a> {
        let (x, dtype) = (self.x, self.x.dtype());
        // The specification leaves the mean of nothing open, and ONNX Runtime gives 0.
        if x.is_empty() {
            return self.reduce(x, Reduce::Sum);
        }
        if dtype.is_float() {
            return self.reduce(x, Reduce::Mean);
        }
        let axes = self.attributes.axes_of(x, self.axes);
        let means = cx.planned(&|plan| Ok(ops::whole_mean(plan, x.view(), &axes)));
        if self.attributes.keepdims == 1 || axes.is_empty() {
            return means;
        }
        cx.call(ops::squeeze(means).axes(Some(&axes[..])))
    }
}

impl<'a> ArgExtremum<'a> {
    fn expand(&self, cx: Cx<'a>, operator: fn(Tensor<'a>, usize) -> Call<ArgReduce>) -> Tensor<'a> {
        let (x, axis) = (self.x, self.x.axis(self.axis));
        let find_first = |lanes| cx.call(operator(lanes, axis).keep_dimensions(self.keepdims == 1));
        if self.select_last_index {
            find_first(x.flip(axis)).subtracted_from(x.size(axis) - 1)
        } else {
            find_first(x)
        }
    }
}

impl<'a> Cumulative<'a> {
    fn product(&self, cx: Cx<'a>) -> Tensor<'a> {
        // Widened beforehand, small integers wrap, as ONNX's do.
        let x =
            if self.x.dtype().is_float() { self.x } else { self.x.cast(self.x.dtype().summed()) };
        let call = ops::cumulative_product(x, self.axis.to_int());
        cx.call(call.exclusive(self.exclusive).reversed(self.reverse))
    }
}

/// log(eᵃ + eᵇ), without overflow.
fn log_add_exp<'a>(a: Tensor<'a>, b: Tensor<'a>) -> Tensor<'a> {
    let gap = a.equal(b).select(0, a.min(b) - a.max(b));
    a.max(b) + gap.exp().log1p()
}

/// The running reduction along the first axis, in a number of steps that is logarithmic.
fn scan<'a>(
    mut values: Tensor<'a>,
    combine: fn(Tensor<'a>, Tensor<'a>) -> Tensor<'a>,
) -> Tensor<'a> {
    let (len, mut reach) = (values.size(0), Dim::ONE);
    while reach < len {
        let combined = combine(values.narrow(0, 0, len - reach), values.skip(0, reach));
        values = values.cx().concat(&[values.narrow(0, 0, reach), combined], 0);
        reach *= 2;
    }
    values
}

impl LossAttributes {
    fn loss<'a>(
        &self,
        logarithms: Tensor<'a>,
        targets: Tensor<'a>,
        weights: Option<Tensor<'a>>,
    ) -> Result<Tensor<'a>> {
        let (cx, classes, mut targets) = (logarithms.cx(), logarithms.size(1), targets.cast(I64));
        let fits = targets.shape() == spliced(logarithms.shape(), 1..2, &[]);
        cx.require(fits, "the targets must have the input's shape without its classes")?;
        let fits = weights.is_none_or(|weights| weights.shape() == [classes]);
        cx.require(fits, "each class must have one weight")?;
        let mut is_ignored = cx.full(Bool, 0.0, targets.shape());
        if let Some(index) = self.ignore_index {
            is_ignored = targets.equal(Scalar::Int(index));
            targets = is_ignored.select(0, targets);
        }
        let weights = weights.map_or_else(|| cx.scalar(F32, 1.0), |all| all.gather(targets, 0));
        let weights = weights.cast_like(logarithms);
        let picked = logarithms.gather_elements(targets.unsqueeze(1), 1).at(1, 0);
        let losses = is_ignored.select(0, -(picked * weights));
        let total = |terms: Tensor<'a>| terms.reduce_all(Reduce::Sum);
        Ok(match self.reduction {
            LossReduction::None => losses,
            LossReduction::Sum => total(losses),
            LossReduction::Mean => total(losses) / total(is_ignored.select(0, weights)),
        })
    }
}
