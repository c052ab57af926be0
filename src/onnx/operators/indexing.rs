//! Operators that read or write where a tensor of indices says.

use super::prelude::*;
use crate::ops::ScatterReduction;

const SCATTER_HISTORY: History = History::changed(&[
    Change::fixed("0.2.0", ".reduction=mean"),
    Change::widened("0.2.0", ":bool"),
]);

choices! {
    enum Combination { None = "none", Add = "add", Mul = "mul", Max = "max", Min = "min", Mean = "mean" }
}

choices! {
    enum WriteMode { Linear = "linear", Circular = "circular" }
}

onnx_operators! {
    domain Onnx;

    struct Gather(data: Tensor [ANY], indices: Tensor [INDEX]) -> [like data] {
        axis: i64 = 0,
    }
    op Gather = Gather::expand;
    op GatherElements = |op, _| op.data.gather_elements(op.indices, op.data.axis(op.axis));

    struct GatherNd(data: Tensor [ANY], indices: Tensor [INDEX]) -> [like data] {
        batch_dims: i64 = 0,
    }
    op GatherND = GatherNd::expand;

    struct Scatter(
        data: Tensor [ANY],
        indices: Tensor [INDEX],
        updates: Tensor [like data],
    ) -> [like data] {
        axis: i64 = 0,
    }
    op Scatter = |op, cx| cx.call(ops::scatter_elements(op.data, op.indices, op.updates).axis(op.axis));

    struct ScatterElements(
        data: Tensor [ANY],
        indices: Tensor [INDEX],
        updates: Tensor [like data],
    ) -> [like data] {
        axis: i64 = 0,
        reduction: Combination = Combination::None,
    }
    op ScatterElements { history: SCATTER_HISTORY } = |op, cx| {
        scatter(op.data, op.updates, op.reduction, &|data, updates, reduction| {
            cx.call(ops::scatter_elements(data, op.indices, updates).axis(op.axis).reduction(reduction))
        })
    };

    struct ScatterNd(
        data: Tensor [ANY],
        indices: Tensor [INDEX],
        updates: Tensor [like data],
    ) -> [like data] {
        reduction: Combination = Combination::None,
    }
    op ScatterND { history: SCATTER_HISTORY } = |op, cx| {
        scatter(op.data, op.updates, op.reduction, &|data, updates, reduction| {
            cx.call(ops::scatter_nd(data, op.indices, updates).reduction(reduction))
        })
    };

    struct TensorScatter(
        cache: Tensor [ANY],
        update: Tensor [like cache],
        write_indices: Option<Tensor> [INT64],
    ) -> [like cache] {
        axis: i64 = -2,
        mode: WriteMode = WriteMode::Linear,
    }
    op TensorScatter = TensorScatter::expand;

    struct OneHot(
        indices: Tensor [NUMERIC],
        depth: OnHost [NUMERIC],
        values: Tensor [COMPUTING],
    ) -> [like values] {
        axis: i64 = -1,
    }
    op OneHot = OneHot::expand;

    struct ReverseSequence(x: Tensor [ANY], lengths: Tensor [INT64]) -> [like x] {
        batch_axis: i64 [0..=1] = 1,
        time_axis: i64 [0..=1] = 0,
    }
    op ReverseSequence = ReverseSequence::expand;

    struct TopK(x: Tensor [NUMERIC], k_input: Option<OnHost> [INT64]) -> [like x], [I64] {
        axis: i64 = -1,
        k: Vec<i64> = vec![],
        largest: bool = true,
        sorted: bool = true,
    }
    op TopK = TopK::expand;
}

impl<'a> Gather<'a> {
    fn expand(&self, _: Cx<'a>) -> Tensor<'a> {
        let axis = self.data.axis(self.axis);
        let len = self.data.size(axis);
        // This is how exporters write `x[i]`, which need not copy.
        if self.indices.rank() == 0
            && let Some(Scalar::Int(index)) = self.indices.constant()
            && let index = from_end(index as i64, len)
            && (index >= 0 && index < len)
        {
            return self.data.at(axis, index);
        }
        self.data.gather(self.indices, axis)
    }
}

impl<'a> GatherNd<'a> {
    fn expand(&self, cx: Cx<'a>) -> Result<Tensor<'a>> {
        let &Self { data, indices, batch_dims } = self;
        cx.require(batch_dims >= 0, "batch_dims must not be negative")?;
        let (last, mut coordinates) = (indices.axis(-1), Vec::new());
        for axis in 0..batch_dims as usize {
            cx.require(indices.size(axis) == data.size(axis), "the batch sizes must be equal")?;
            let batch =
                cx.iota(indices.size(axis)).cast_like(indices).on_axis(axis, indices.rank());
            coordinates.push(batch.expand(&indices.shape_with(last, 1)));
        }
        coordinates.push(indices);
        Ok(cx.call(ops::gather_nd(data, cx.concat(&coordinates, last))))
    }
}

/// `call` scatters updates into data with one of opweave's own reductions.
fn scatter<'a>(
    data: Tensor<'a>,
    updates: Tensor<'a>,
    combination: Combination,
    call: &dyn Fn(Tensor<'a>, Tensor<'a>, ScatterReduction) -> Tensor<'a>,
) -> Tensor<'a> {
    let reduction = match combination {
        Combination::None => ScatterReduction::None,
        Combination::Add | Combination::Mean => ScatterReduction::Add,
        Combination::Mul => ScatterReduction::Mul,
        Combination::Max => ScatterReduction::Max,
        Combination::Min => ScatterReduction::Min,
    };
    if combination != Combination::Mean {
        return call(data, updates, reduction);
    }
    // Narrow integers are summed in 64 bits, so that their sums do not wrap.
    let own = data.dtype();
    let dtype = if own.is_float() || own == U64 { own.computed() } else { I64 };
    let ones = |like: Tensor<'a>| data.cx().full(dtype, 1.0, like.shape());
    let totals = call(data.cast(dtype), updates.cast(dtype), reduction);
    let counts = call(ones(data), ones(updates), reduction);
    // The mean of integers rounds down.
    (if dtype.is_float() { totals } else { totals - totals % counts }) / counts
}

impl<'a> TensorScatter<'a> {
    fn expand(&self, cx: Cx<'a>) -> Result<Tensor<'a>> {
        let &Self { cache, update, write_indices, .. } = self;
        let (axis, rank) = (cache.axis(self.axis), cache.rank());
        let fits = axis > 0
            && update.shape() == cache.shape_with(axis, update.size(axis))
            && update.size(axis) <= cache.size(axis);
        cx.require(fits, "the update must have the cache's shape, or be shorter along the axis")?;
        let fits = write_indices.is_none_or(|starts| starts.len() == cache.size(0));
        cx.require(fits, "each batch must have one index")?;
        let steps = cx.iota(update.size(axis)).cast(I64).on_axis(axis, rank);
        let places = steps.plus(write_indices.map(|starts| starts.on_axis(0, rank)));
        let places =
            if self.mode == WriteMode::Circular { places % cache.size(axis) } else { places };
        Ok(cx.call(ops::scatter_elements(cache, places.expand(update.shape()), update).axis(axis)))
    }
}

impl<'a> OneHot<'a> {
    fn expand(&self, cx: Cx<'a>) -> Result<Tensor<'a>> {
        let rank = self.indices.rank() + 1;
        let axis = from_end(self.axis, rank).size();
        let (indices, depth) = (self.indices.cast(I64).unsqueeze(axis), self.depth.to_size());
        let fits = depth > 0 && self.values.len() == 2;
        cx.require(fits, "the depth must be positive, and there must be two values")?;
        // The indices are fewer than the comparisons, so they are first made to fit 32 bits.
        let indices =
            indices.lesser(0).select(indices + depth, indices).max(-1).min(depth).cast(I32);
        let is_hot = indices.equal(cx.iota(depth).on_axis(axis, rank));
        let values = self.values.flatten();
        Ok(is_hot.select(values.at(0, 1), values.at(0, 0)))
    }
}

impl<'a> ReverseSequence<'a> {
    fn expand(&self, cx: Cx<'a>) -> Result<Tensor<'a>> {
        let (x, time, batch) = (self.x, self.time_axis as usize, self.batch_axis as usize);
        let fits = time != batch && self.lengths.len() == x.size(batch);
        cx.require(fits, "each batch must have one length, on an axis other than time's")?;
        let steps = cx.iota(x.size(time)).on_axis(time, x.rank());
        let mirrored =
            self.lengths.checked_lengths(x.size(time)).on_axis(batch, x.rank()) - steps - 1;
        Ok(x.gather_elements(mirrored.lesser(0).select(steps, mirrored).expand(x.shape()), time))
    }
}

impl<'a> TopK<'a> {
    fn expand(&self, cx: Cx<'a>) -> Result<[Tensor<'a>; 2]> {
        let k = sizes_or(self.k_input, &self.k);
        cx.require(k.len() == 1, "k must be one number")?;
        let axis = self.x.axis(self.axis);
        cx.require(k[0] <= self.x.size(axis), "k must not exceed the axis")?;
        Ok(cx.call_for_two(ops::top_k(self.x, k[0]).axis(axis).largest(self.largest)))
    }
}
