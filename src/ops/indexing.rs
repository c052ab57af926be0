//! Operators that read or write where a tensor of indices says.

use super::prelude::*;
use super::tables::coordinates;
use crate::kernel::{Binary, OutOfRange};
use crate::plan::{IndexedAxis, Indexing, Kernel};

const INDEX: DTypes = DTypes::INDEX;
const REDUCTION_ADDED: History = History::changed(&[Change::added("0.2.0", ".reduction")]);

choices!(impl OutOfRange { Error = "error", Clamp = "clamp" });

choices! {
    /// How an update is combined with what its place holds.
    enum ScatterReduction { None = "none", Add = "add", Mul = "mul", Min = "min", Max = "max" }
}

operators! {
    struct Gather(input: View, indices: View [INDEX]) {
        axis: i64 = 0,
        out_of_range: OutOfRange = OutOfRange::Error,
    }
    /// Picks slices along an axis, which the indices' own axes replace. A negative index counts
    /// from the end. indices may also be a number, or arrays of them.
    fn gather {}
    /// Picks one element for each index: the one at the index's own position, with the coordinate
    /// on axis replaced by the index.
    fn gather_elements {
        infer: |op| shaped(&op.input, picked_elements(&op.input, &op.indices, &op.axis)?),
        lower: Gather::lower_elements,
    }

    struct GatherNd(input: View, indices: View [INDEX]) {
        out_of_range: OutOfRange = OutOfRange::Error,
    }
    /// Picks slices by coordinates on the input's first axes, which the last axis of indices lists.
    fn gather_nd as "gatherND" {}

    struct ScatterElements(input: View, indices: View [INDEX], updates: View [like input]) {
        axis: i64 = 0,
        out_of_range: OutOfRange = OutOfRange::Error,
        reduction: ScatterReduction = ScatterReduction::None,
    }
    /// A copy of the input, with updates in the places that gatherElements would read. Of
    /// duplicates, the last wins. With a reduction, each update is instead combined with what its
    /// place holds, in row-major order.
    fn scatter_elements { history: REDUCTION_ADDED }

    struct ScatterNd(input: View, indices: View [INDEX], updates: View [like input]) {
        out_of_range: OutOfRange = OutOfRange::Error,
        reduction: ScatterReduction = ScatterReduction::None,
    }
    /// A copy of the input, with updates in the places that gatherND would read. Of duplicates,
    /// the last wins. With a reduction, each update is instead combined with what its place holds,
    /// in row-major order.
    fn scatter_nd as "scatterND" { history: REDUCTION_ADDED }

    struct OneHot(indices: View [INDEX], depth: Dim) {
        axis: i64 = -1,
        dtype: DType [DTypes::COMPUTING] = DType::F32,
        on_value: Scalar = 1,
        off_value: Scalar = 0,
        out_of_range: OutOfRange = OutOfRange::Error,
    }
    /// Adds an axis of size depth, which holds onValue at each index and offValue elsewhere.
    fn one_hot { returns: Returns::One("DTYPE") }
}

impl Gather {
    fn infer(&self) -> Result<Specs> {
        let (input, axis) = (&self.input.shape, self.axis.axis(self.input.rank())?);
        let picked = [&input[..axis], &self.indices.shape, &input[axis + 1..]].concat();
        shaped(&self.input, reachable(&self.input, &input[axis..=axis], picked.into())?)
    }

    fn lower(&self, cx: &mut Lowering) -> Result<Views> {
        let (axis, indices) = (self.axis.axis(self.input.rank())?, [self.indices.clone()]);
        let selection = Selection::of_slices(&self.input, axis, &indices);
        one(selection.gather(cx.plan, *self.out_of_range, None))
    }

    fn lower_elements(&self, cx: &mut Lowering) -> Result<Views> {
        let axis = self.axis.axis(self.input.rank())?;
        let selection = Selection::of_elements(&self.input, axis, &self.indices);
        one(selection.gather(cx.plan, *self.out_of_range, None))
    }
}

impl GatherNd {
    fn infer(&self) -> Result<Specs> {
        shaped(&self.input, picked_by_tuples(&self.input, &self.indices)?)
    }

    fn lower(&self, cx: &mut Lowering) -> Result<Views> {
        let selection = Selection::of_slices(&self.input, 0, &components(&self.indices));
        one(selection.gather(cx.plan, *self.out_of_range, None))
    }
}

impl ScatterElements {
    fn scatter(&self) -> Scatter<'_> {
        let Self { input, updates, out_of_range, reduction, .. } = self;
        Scatter { input, updates, out_of_range: **out_of_range, reduction: **reduction }
    }

    fn infer(&self) -> Result<Specs> {
        self.scatter().infer(&picked_elements(&self.input, &self.indices, &self.axis)?)
    }

    fn lower(&self, cx: &mut Lowering) -> Result<Views> {
        let axis = self.axis.axis(self.input.rank())?;
        self.scatter().lower(cx.plan, &|whole| Selection::of_elements(whole, axis, &self.indices))
    }
}

impl ScatterNd {
    fn scatter(&self) -> Scatter<'_> {
        let Self { input, updates, out_of_range, reduction, .. } = self;
        Scatter { input, updates, out_of_range: **out_of_range, reduction: **reduction }
    }

    fn infer(&self) -> Result<Specs> {
        self.scatter().infer(&picked_by_tuples(&self.input, &self.indices)?)
    }

    fn lower(&self, cx: &mut Lowering) -> Result<Views> {
        let indices = components(&self.indices);
        self.scatter().lower(cx.plan, &|whole| Selection::of_slices(whole, 0, &indices))
    }
}

impl OneHot {
    fn infer(&self) -> Result<Specs> {
        let (dtype, mut shape) = (*self.dtype, self.indices.shape.clone());
        self.on_value.element(dtype)?;
        self.off_value.element(dtype)?;
        shape.insert(self.axis.axis(shape.len() + 1)?, self.depth.sizes_from(1)?[0]);
        one(Spec { dtype, shape })
    }

    fn lower(&self, cx: &mut Lowering) -> Result<Views> {
        let (dtype, shape) = (cx.dtype(), cx.shape());
        let axis = self.axis.axis(shape.len())?;
        let classes = coordinates(cx.plan, shape, axis)?;
        // Looking each index up among the classes checks it, and makes it non-negative.
        let list = View::dense(classes.value, DType::I32, &[shape[axis]]);
        let selection = Selection::of_slices(&list, 0, std::slice::from_ref(&self.indices));
        let hot = selection.gather(cx.plan, *self.out_of_range, None).with_axis(axis, 1);
        one(cx.plan.map(dtype, shape, &|f| {
            let (on, off) = (f.constant(*self.on_value, dtype), f.constant(*self.off_value, dtype));
            f.input(&hot).equal(f.input(&classes)).select(on, off)
        }))
    }
}

/// Gives back the shape of what is picked, unless it would have to come from an empty axis.
fn reachable(input: &View, indexed: &[Dim], picked: Shape) -> Result<Shape> {
    ensure!(
        !(indexed.contains(&Dim::ZERO) && shape::product(&picked).exceeds(0)),
        IndexOutOfRange,
        "input has shape {}, and no index is in range on an axis of size 0",
        List(&input.shape)
    );
    Ok(picked)
}

/// The shape of what is picked when each index stands for one element.
fn picked_elements(input: &View, indices: &Field<View>, axis: &Field<i64>) -> Result<Shape> {
    let axis = axis.axis(input.rank())?;
    let fits = indices.rank() == input.rank()
        && (0..input.rank()).all(|at| at == axis || !indices.shape[at].exceeds(input.shape[at]));
    indices.check_shape(fits, "input's rank, and no larger size except on axis")?;
    reachable(input, &input.shape[axis..=axis], indices.shape.clone())
}

/// The shape of what is picked when the last axis of `indices` lists coordinates.
fn picked_by_tuples(input: &View, indices: &Field<View>) -> Result<Shape> {
    let mut shape = indices.shape.clone();
    let depth = shape.pop().map_or(0, Dim::size);
    let fits = (1..=input.rank()).contains(&depth);
    indices.check_shape(fits, "a fixed last size, from 1 to input's rank")?;
    shape.extend_from_slice(&input.shape[depth..]);
    reachable(input, &input.shape[..depth], shape)
}

/// One view for each position on the last axis.
fn components(tuples: &View) -> Vec<View> {
    let last = tuples.rank() - 1;
    (0..tuples.shape[last].size()).map(|position| tuples.clone().at(last, position)).collect()
}

/// What indices pick from a view, as both kernels take it.
pub(super) struct Selection {
    /// Where each element would be if every index were 0.
    base: View,
    indices: Vec<View>,
    axes: Vec<IndexedAxis>,
}

impl Selection {
    pub fn of_elements(data: &View, axis: usize, indices: &View) -> Self {
        let mut base = View { shape: indices.shape.clone(), ..data.clone() };
        let stride = std::mem::take(&mut base.strides[axis]);
        let axes = vec![IndexedAxis { len: data.shape[axis], stride }];
        Self { base, indices: vec![indices.clone()], axes }
    }

    /// `indices` are equally shaped, and index the axes from `first` on.
    pub fn of_slices(data: &View, first: usize, indices: &[View]) -> Self {
        let (mut base, mut axes) = (data.clone(), Vec::new());
        for _ in indices {
            axes.push(IndexedAxis { len: base.shape[first], stride: base.strides[first] });
            base = base.at(first, 0);
        }
        let trailing = base.rank() - first;
        base = indices[0].shape.iter().rfold(base, |view, &size| view.with_axis(first, size));
        let spread = |view: &View| {
            let aligned = (0..trailing).fold(view.clone(), |own, _| own.with_axis(view.rank(), 1));
            aligned.broadcast(&base.shape)
        };
        Self { indices: indices.iter().map(spread).collect(), base, axes }
    }

    /// `fill` is what [`OutOfRange::Ignore`] takes for an index that is out of range.
    pub fn gather(self, plan: &mut Plan, out_of_range: OutOfRange, fill: Option<View>) -> View {
        let (dtype, shape, mut inputs) = (self.base.dtype, self.base.shape.clone(), self.indices);
        inputs.insert(0, self.base);
        inputs.extend(fill);
        plan.step(
            Kernel::Gather(Indexing { axes: self.axes.into(), out_of_range }),
            inputs,
            dtype,
            &shape,
        )
    }
}

/// The arguments that both scatters have.
struct Scatter<'a> {
    input: &'a View,
    updates: &'a View,
    out_of_range: OutOfRange,
    reduction: ScatterReduction,
}

impl Scatter<'_> {
    fn infer(&self, picked: &[Dim]) -> Result<Specs> {
        ensure!(
            !shape::differ(&self.updates.shape, picked),
            ShapeMismatch,
            "updates has shape {}, but indices picks {}",
            List(&self.updates.shape),
            List(picked)
        );
        ensure!(
            self.reduction == ScatterReduction::None || DTypes::COMPUTING.has(self.input.dtype),
            DtypeMismatch,
            "input has dtype {}, but a reduction needs {}; cast it first",
            self.input.dtype,
            DTypes::COMPUTING
        );
        same_as(self.input)
    }

    /// How an update is combined with what its place holds; `None` if it replaces that.
    fn combination(&self) -> Option<Binary> {
        use ScatterReduction::{Add, Max, Min, Mul};
        match (self.reduction, self.input.dtype) {
            (ScatterReduction::None, _) => None,
            (Max, _) | (Add, DType::Bool) => Some(Binary::Max),
            (Min, _) | (Mul, DType::Bool) => Some(Binary::Min),
            (Add, _) => Some(Binary::Add),
            (Mul, _) => Some(Binary::Mul),
        }
    }

    /// `select` picks the places of the updates from a dense view of the result.
    fn lower(&self, plan: &mut Plan, select: &dyn Fn(&View) -> Selection) -> Result<Views> {
        let (input, combine) = (self.input, self.combination());
        if self.updates.is_empty() {
            return one(input.clone());
        }
        // Sums of `float16` are kept in `float32`, and rounded once.
        let dtype = if combine.is_some() { input.dtype.computed() } else { input.dtype };
        let Selection { base, indices, axes } = select(&View::dense(0, dtype, &input.shape));
        let data = plan.cast(input, dtype);
        let is_uniform = combine.is_none() && data.strides.iter().all(|stride| stride.is_same(0));
        let data = if is_uniform { data } else { plan.dense(&data) };
        let mut inputs = vec![data, plan.cast(self.updates, dtype)];
        inputs.extend(indices);
        let indexing = Indexing { axes: axes.into(), out_of_range: self.out_of_range };
        let kernel = Kernel::Scatter { indexing, target: base.placement(), combine };
        let result = plan.step(kernel, inputs, dtype, &input.shape);
        one(plan.cast(&result, input.dtype))
    }
}
