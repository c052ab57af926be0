//! Shapes, and the operators that move or make elements without arithmetic.

use super::prelude::*;

choices! {
    enum PadMode { Constant = "constant", Reflect = "reflect", Edge = "edge", Wrap = "wrap" }
}

choices! {
    enum BlockOrder { Dcr = "DCR", Crd = "CRD" }
}

onnx_operators! {
    domain Onnx;

    struct Shape(x: ShapeOnly [ANY]) -> [I64] {
        start: i64 = 0,
        end: i64 = MAX_INT,
    }
    op Shape = |op, cx| {
        let rank = op.x.shape.len();
        let [start, end] = [op.start, op.end].map(|at| from_end(at, rank).at_least(0).size().min(rank));
        cx.sizes(&op.x.shape[start.min(end)..end])
    };

    struct Size(x: ShapeOnly [ANY]) -> [I64] {}
    op Size = |op, cx| cx.size(I64, shape::product(op.x.shape));

    struct Reshape(x: Tensor [ANY], shape: OnHost [INT64]) -> [like x] {
        allowzero: i64 = 0,
    }
    op Reshape { history: History::changed(&[Change::fixed("0.2.0", ".allowzero")]) } = Reshape::expand;

    struct Flatten(x: Tensor [ANY]) -> [like x] {
        axis: i64 = 1,
    }
    op Flatten = |op, _| {
        let axis = from_end(op.axis, op.x.rank()).size();
        op.x.reshape(&[op.x.sizes_before(axis), op.x.sizes_from(axis)].map(shape::product))
    };

    struct WithAxes(x: Tensor [ANY], axes_input: Option<OnHost> [INT64]) -> [like x] {
        axes: Vec<i64> = vec![],
    }
    op Unsqueeze = |op, cx| cx.call(ops::unsqueeze(op.x, ints_or(op.axes_input, &op.axes)));
    op Squeeze = |op, cx| {
        let axes = op.x.axis_set(&ints_or(op.axes_input, &op.axes));
        cx.call(ops::squeeze(op.x).axes((!axes.is_empty()).then_some(&axes[..])))
    };

    // Before opset 7, a node could name the axis of its first input at which its second begins.
    struct AlignAxes(x: Tensor [ANY], other: ShapeOnly [ANY]) -> [like x] {
        axis: i64,
    }
    op AlignAxes as "alignAxes" { import: Import::Never, history: SINCE_0_2 } = |op, cx| {
        let rank = op.other.shape.len();
        if op.x.rank() == rank || op.x.len() == 1 {
            return Ok(op.x);
        }
        let spare = Dim::from(rank) - from_end(op.axis, rank) - op.x.rank();
        cx.require(spare >= 0 && spare <= Dim::from(rank), "the axes must lie in the first input")?;
        Ok(op.x.reshape(&[op.x.shape(), &vec![Dim::ONE; spare.size()]].concat()))
    };

    struct Transpose(x: Tensor [ANY]) -> [like x] {
        perm: Option<Vec<i64>>,
    }
    op Transpose = |op, cx| cx.call(ops::transpose(op.x).permutation(op.perm.as_deref()));

    struct WithSizes(x: Tensor [ANY], sizes: OnHost [INT64]) -> [like x] {}
    op Expand = |op, cx| cx.call(ops::expand(op.x, op.sizes.to_sizes()));
    op Tile = |op, cx| cx.call(ops::tile(op.x, op.sizes.to_sizes()));

    struct Concat(first: Tensor [ANY], rest: Vec<Tensor> [like first]) -> [like first] {
        axis: i64,
    }
    op Concat = |op, cx| cx.concat(&[&[op.first], &op.rest[..]].concat(), op.first.axis(op.axis));

    struct Split(x: Tensor [ANY], split_input: Option<OnHost> [INT64]) -> [like x, repeated] {
        axis: i64 = 0,
        split: Vec<i64> = vec![],
        num_outputs: Option<i64>,
    }
    op Split = Split::expand;

    struct Slice(
        x: Tensor [ANY],
        starts_input: Option<OnHost> [INDEX],
        ends_input: Option<OnHost> [INDEX],
        axes_input: Option<OnHost> [INDEX],
        steps: Option<OnHost> [INDEX],
    ) -> [like x] {
        starts: Vec<i64> = vec![],
        ends: Vec<i64> = vec![],
        axes: Vec<i64> = vec![],
    }
    op Slice = Slice::expand;

    struct Pad(
        x: Tensor [ANY],
        pads_input: Option<OnHost> [INT64],
        value_input: Option<Tensor> [like x],
        axes: Option<OnHost> [INDEX],
    ) -> [like x] {
        pads: Vec<i64> = vec![],
        value: Option<f64>,
        mode: PadMode = PadMode::Constant,
    }
    op Pad = Pad::expand;

    struct CenterCropPad(x: Tensor [ANY], shape: OnHost [INDEX]) -> [like x] {
        axes: Vec<i64> = vec![],
    }
    op CenterCropPad = CenterCropPad::expand;

    struct Blocks(x: Tensor [ANY]) -> [like x] {
        blocksize: i64,
        mode: BlockOrder = BlockOrder::Dcr,
    }
    op DepthToSpace = |op, cx| cx.call(ops::depth_to_space(op.x, op.blocksize).mode(op.order()));
    op SpaceToDepth = |op, cx| cx.call(ops::space_to_depth(op.x, op.blocksize).mode(op.order()));

    struct Trilu(x: Tensor [COMPUTING], k: Option<OnHost> [INT64]) -> [like x] {
        upper: bool = true,
    }
    op Trilu = |op, cx| {
        cx.call(ops::triangular(op.x).upper(op.upper).diagonal(non_empty(op.k).map(OnHost::to_size)))
    };

    struct ConstantOfShape(shape: OnHost [INT64], value: Option<Tensor> [ANY]) -> [like value | F32] {}
    op ConstantOfShape { import: Import::TensorAttribute("value") } = |op, cx| {
        op.value.unwrap_or_else(|| cx.scalar(F32, 0.0)).reshape(&[]).expand(&op.shape.to_sizes())
    };

    struct Range(
        start: OnHost [NUMERIC],
        limit: OnHost [like start],
        delta: OnHost [like start],
    ) -> [like start] {
        stash_type: Option<i64>,
    }
    op Range { history: FIXED_IN_0_2 } = Range::expand;

    struct EyeLike(x: ShapeOnly [ANY]) -> [from dtype | like x] {
        dtype: Option<DType>,
        k: i64 = 0,
    }
    op EyeLike = EyeLike::expand;

    struct OptionalHasElement(x: Option<ShapeOnly> [ANY]) -> [Bool] {}
    op OptionalHasElement = |op, cx| cx.scalar(Bool, op.x.is_some().into());

    struct OptionalGetElement(x: Tensor [ANY]) -> [like x] {}
    op OptionalGetElement = |op, _| op.x;
}

impl<'a> Reshape<'a> {
    fn expand(&self, cx: Cx<'a>) -> Tensor<'a> {
        let mut shape = self.shape.to_sizes();
        for (axis, size) in shape.iter_mut().enumerate() {
            if self.allowzero != 1 && *size == 0 {
                *size = self.x.size(axis);
            }
        }
        cx.call(ops::reshape(self.x, shape))
    }
}

impl<'a> Split<'a> {
    fn expand(&self, cx: Cx<'a>) -> Result<Vec<Tensor<'a>>> {
        let (axis, count) = (self.x.axis(self.axis), cx.output_count());
        let len = self.x.size(axis);
        let mut sizes = sizes_or(self.split_input, &self.split);
        if sizes.is_empty() {
            let even = cx.quotient(len + count - 1, count.into());
            sizes.extend((0..count).map(|part| (len - even * part).at_least(0).at_most(even)));
        }
        let fits = sizes.len() == count
            && self.num_outputs.is_none_or(|stated| stated == count as i64)
            && sizes.iter().copied().sum::<Dim>() == len;
        cx.require(
            fits,
            "there must be one part for each output, and the parts must fill the axis",
        )?;
        let (mut parts, mut start) = (Vec::new(), Dim::ZERO);
        for size in sizes {
            parts.push(self.x.narrow(axis, start, size));
            start += size;
        }
        Ok(parts)
    }
}

impl<'a> Slice<'a> {
    fn expand(&self, cx: Cx<'a>) -> Result<Tensor<'a>> {
        let starts = sizes_or(self.starts_input, &self.starts);
        let ends = sizes_or(self.ends_input, &self.ends);
        let (axes, steps) = (ints_or(self.axes_input, &self.axes), ints_or(self.steps, &[]));
        let fits = |len| len == 0 || len == starts.len();
        let fit = ends.len() == starts.len() && fits(axes.len()) && fits(steps.len());
        cx.require(fit, "the lists must have one length")?;
        let axes = self.x.distinct_axes_or_all(&axes);
        let mut result = self.x;
        for (position, (&start, &end)) in starts.iter().zip(&ends).enumerate() {
            let axis = axes.get(position).copied().unwrap_or(position);
            let (len, step) = (result.size(axis), steps.get(position).copied().unwrap_or(1));
            // Going backwards, positions run from the last element to the place before the first.
            let first = if step < 0 { -1 } else { 0 };
            let start = from_end(start, len).at_least(0).at_most(len + first);
            let end = from_end(end, len).at_least(first).at_most(len + first);
            let span = (end - start) * step.signum();
            let count = cx.quotient(span + step.abs() - 1, step.abs().into());
            result = result.slice(axis, start, count.at_least(0), step);
        }
        Ok(result)
    }
}

impl<'a> Pad<'a> {
    fn expand(&self, cx: Cx<'a>) -> Result<Tensor<'a>> {
        let counts = sizes_or(self.pads_input, &self.pads);
        let axes = self.x.distinct_axes_or_all(&ints_or(self.axes, &[]));
        cx.require(counts.len() == 2 * axes.len(), "pads must have two entries for each axis")?;
        let mut pads = vec![[Dim::ZERO; 2]; self.x.rank()];
        for (position, &axis) in axes.iter().enumerate() {
            pads[axis] = [counts[position], counts[axes.len() + position]];
        }
        if self.mode == PadMode::Constant {
            let fill = self.value.map(|value| cx.scalar(F32, value)).or(self.value_input);
            let fill = fill.filter(|fill| !fill.is_empty());
            return Ok(self.x.pad(&pads, fill.map(|fill| fill.reshape(&[]).cast_like(self.x))));
        }

        let crops: Vec<_> = pads.iter().map(|pair| pair.map(|count| count.at_most(0))).collect();
        let (mut result, mode) = (self.x.pad(&crops, None), self.mode);
        let pads: Vec<_> = pads.iter().map(|pair| pair.map(|count| count.at_least(0))).collect();
        if let Some(padded) = mode.copied(result, &pads) {
            return Ok(padded);
        }
        for (axis, &[before, after]) in pads.iter().enumerate() {
            let len = result.size(axis);
            if before + after > 0 {
                cx.require(len > 0, "an empty axis has nothing to pad with")?;
                let source =
                    move |[before, len]: [i64; 2], at| mode.source(at - before, len) as f64;
                let sources = cx.table(I32, before + len + after, [before, len], source);
                result = result.gather(sources, axis);
            }
        }
        Ok(result)
    }
}

impl PadMode {
    /// Pads with slices of `x`, where the pads are fixed and shorter than their axes. That is much
    /// faster than gathering.
    fn copied<'a>(self, x: Tensor<'a>, pads: &[[Dim; 2]]) -> Option<Tensor<'a>> {
        let mut axes = Vec::new();
        for (axis, &[before, after]) in pads.iter().enumerate() {
            match before.fixed()?.max(after.fixed()?) {
                0 => {}
                longest if x.size(axis) > longest => axes.push(axis),
                _ => return None,
            }
        }
        let mode = match self {
            Self::Wrap => {
                return Some(axes.into_iter().rev().fold(x, |x, axis| {
                    let [before, after] = pads[axis];
                    let tail = x.narrow(axis, x.size(axis) - before, before);
                    x.cx().concat(&[tail, x, x.narrow(axis, 0, after)], axis)
                }));
            }
            Self::Reflect => ops::PadMode::Reflection,
            Self::Edge | Self::Constant => ops::PadMode::Edge,
        };
        // Each axis triples the number of slices.
        let [before, after] =
            [0, 1].map(|end| pads.iter().map(|pair| pair[end]).collect::<Vec<_>>());
        (axes.len() <= 3).then(|| x.cx().call(ops::pad(x, before, after).mode(mode)))
    }

    /// The element of an axis that stands at a position, which may lie outside the axis.
    fn source(self, position: i64, len: i64) -> i64 {
        match self {
            Self::Wrap => position.rem_euclid(len),
            Self::Reflect => {
                let period = (2 * len - 2).max(1);
                let phase = position.rem_euclid(period);
                phase.min(period - phase)
            }
            Self::Edge | Self::Constant => position.clamp(0, len - 1),
        }
    }
}

impl<'a> CenterCropPad<'a> {
    fn expand(&self, cx: Cx<'a>) -> Result<Tensor<'a>> {
        let sizes = self.shape.to_sizes();
        let count = if self.axes.is_empty() { self.x.rank() } else { self.axes.len() };
        cx.require(sizes.len() == count, "there must be a size for each axis")?;
        let mut result = self.x;
        for (position, size) in sizes.into_iter().enumerate() {
            let axis = self.axes.get(position).map_or(position, |&axis| self.x.axis(axis));
            let growth = size - result.size(axis);
            // The odd element is added or cropped at the end.
            let before = if growth < 0 { -(-growth / 2) } else { growth / 2 };
            result = result.pad_axis(axis, [before, growth - before], None);
        }
        Ok(result)
    }
}

impl Blocks<'_> {
    fn order(&self) -> ops::DepthMode {
        match self.mode {
            BlockOrder::Dcr => ops::DepthMode::Dcr,
            BlockOrder::Crd => ops::DepthMode::Crd,
        }
    }
}

impl<'a> Range<'a> {
    fn expand(&self, cx: Cx<'a>) -> Result<Tensor<'a>> {
        let [start, delta] = [self.start, self.delta].map(|input| input.widened().reshape(&[]));
        // An integer product may wrap, and the sum then wraps back.
        Ok(cx.iota(self.count(cx)?).cast_like(start) * delta + start)
    }

    fn count(&self, cx: Cx<'a>) -> Result<Dim> {
        let inputs = [self.start, self.limit, self.delta];
        if let [Some(start), Some(limit), Some(delta)] = inputs.map(OnHost::to_exact_size)
            && delta != 0
        {
            return Ok(-((start - limit) / delta));
        }
        let count = match inputs.map(OnHost::to_scalar) {
            // The distance between two integers may fit neither their dtype nor a float.
            [Scalar::Int(start), Scalar::Int(limit), Scalar::Int(delta)] if delta != 0 => {
                let distance = ((limit - start) * delta.signum()).max(0) as u128;
                distance.div_ceil(delta.unsigned_abs()) as f64
            }
            [start, limit, delta] => ((limit.to_f64() - start.to_f64()) / delta.to_f64()).ceil(),
        };
        cx.require(count.is_finite(), "the range must be finite")?;
        Ok(Dim::new(count as i64))
    }
}

impl<'a> EyeLike<'a> {
    fn expand(&self, cx: Cx<'a>) -> Result<Tensor<'a>> {
        let shape = self.x.shape;
        cx.require(shape.len() == 2, "the input must be a matrix")?;
        let dtype = self.dtype.unwrap_or(self.x.dtype);
        Ok(cx.call(
            ops::eye(shape[0])
                .columns(shape[1])
                .diagonal(self.k.clamp(-shape::MAX_SIZE, shape::MAX_SIZE))
                .dtype(if COMPUTING.has(dtype) { dtype } else { Bool }),
        ))
    }
}
