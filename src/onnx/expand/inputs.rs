//! The Rust types that inputs have. Each allows only what the planner can know of such an input.

use super::{Cx, Expansion, Tensor};
use crate::dtype::DType;
use crate::kernel::Node;
use crate::onnx::signature::Presence;
use crate::plan::{Kernel, View};
use crate::program::Need;
use crate::scalar::Scalar;
use crate::shape::Dim;
use std::ops::Deref;

/// No axis is this long. Integers from a model are clamped to it, so two multiply without overflow.
pub const MAX_INT: i64 = 1 << 31;

/// [`Tensor`], [`OnHost`] or [`ShapeOnly`]; an `Option` of one, for an input that may be left out;
/// or a `Vec`, for all the remaining inputs.
pub trait InputType<'a>: Sized {
    const NEED: Need;
    const PRESENCE: Presence = Presence::Required;

    /// Takes the next input, or returns `None` if the node lacks it.
    fn read(inputs: &mut Inputs<'a>) -> Option<Self>;
}

/// The inputs of a node that have not been read yet.
pub struct Inputs<'a> {
    cx: Cx<'a>,
    rest: &'a [Option<View>],
}

/// An input whose elements are settings, such as a shape or an axis, and can be read while planning.
/// If they depend on data, the run stops before the node to fetch them.
#[derive(Clone, Copy)]
pub struct OnHost<'a>(pub(super) Tensor<'a>);

/// An input whose elements are never read.
#[derive(Clone, Copy)]
pub struct ShapeOnly<'a> {
    pub shape: &'a [Dim],
    pub dtype: DType,
}

impl<'a> Expansion<'a> {
    pub fn inputs(&'a self) -> Inputs<'a> {
        Inputs { cx: self, rest: self.inputs }
    }
}

impl<'a> InputType<'a> for Tensor<'a> {
    const NEED: Need = Need::Data;

    fn read(inputs: &mut Inputs<'a>) -> Option<Self> {
        Some(Self::new(inputs.cx, inputs.rest.split_off_first()?.clone()?))
    }
}

impl<'a> InputType<'a> for OnHost<'a> {
    const NEED: Need = Need::Host;

    fn read(inputs: &mut Inputs<'a>) -> Option<Self> {
        Tensor::read(inputs).map(Self)
    }
}

impl<'a> InputType<'a> for ShapeOnly<'a> {
    const NEED: Need = Need::Shape;

    fn read(inputs: &mut Inputs<'a>) -> Option<Self> {
        Tensor::read(inputs).map(|tensor| Self { shape: tensor.shape(), dtype: tensor.dtype() })
    }
}

impl<'a, T: InputType<'a>> InputType<'a> for Option<T> {
    const NEED: Need = T::NEED;
    const PRESENCE: Presence = Presence::Optional;

    fn read(inputs: &mut Inputs<'a>) -> Option<Self> {
        Some(T::read(inputs))
    }
}

impl<'a, T: InputType<'a>> InputType<'a> for Vec<T> {
    const NEED: Need = T::NEED;
    const PRESENCE: Presence = Presence::Repeated;

    fn read(inputs: &mut Inputs<'a>) -> Option<Self> {
        Some((0..inputs.rest.len()).filter_map(|_| T::read(inputs)).collect())
    }
}

impl<'a> Deref for OnHost<'a> {
    type Target = Tensor<'a>;

    fn deref(&self) -> &Tensor<'a> {
        &self.0
    }
}

impl OnHost<'_> {
    /// Reads a list of sizes or positions. Those that are computed from the shapes of inputs stay
    /// expressions.
    pub fn to_sizes(self) -> Vec<Dim> {
        let long_axes = self.shape().iter().filter(|&&size| size > 1).count();
        self.cx().expect(long_axes <= 1, "a list must have one axis");
        let sizes = self.cx().with_planner(|planner| planner.read_sizes(self.view()));
        let mut sizes = sizes.unwrap_or_default();
        sizes.iter_mut().for_each(|size| *size = size.at_most(MAX_INT).at_least(-MAX_INT));
        sizes
    }

    /// [`OnHost::to_sizes`], for one element.
    pub fn to_size(self) -> Dim {
        self.expect_one();
        self.to_sizes().pop().unwrap_or(Dim::ONE)
    }

    /// A list of settings, such as axes. The plan then serves only these values.
    pub fn to_ints(self) -> Vec<i64> {
        self.to_sizes().iter().filter_map(|size| size.known()).collect()
    }

    /// [`OnHost::to_ints`], for one element.
    pub fn to_int(self) -> i64 {
        self.to_size().known().unwrap_or(1)
    }

    /// The only element, exactly. The plan then serves only this value.
    pub fn to_scalar(self) -> Scalar {
        self.expect_one();
        let elements = self.cx().with_planner(|planner| planner.read(self.view()));
        elements.and_then(|mut elements| elements.pop()).unwrap_or(Scalar::Int(1))
    }

    pub fn to_float(self) -> f64 {
        self.to_scalar().to_f64()
    }

    /// One element of a list.
    pub fn float_at(self, position: usize) -> f64 {
        Self(self.at(0, position)).to_float()
    }

    /// The only element, if it is a whole number that a size could be. Unlike [`OnHost::to_size`],
    /// this changes no value, and it also sees through a cast of a size to a float.
    pub fn to_exact_size(self) -> Option<Dim> {
        const EXACT_IN_FLOAT32: i64 = 1 << 24;
        let (size, bound) = if self.dtype().is_integer() {
            (self.to_size(), MAX_INT)
        } else if let Some(integers) = self.before_cast() {
            (integers.to_size(), EXACT_IN_FLOAT32)
        } else {
            let value = Some(self.to_float()).filter(|value| value.fract() == 0.0)?;
            (Dim::new(value as i64), MAX_INT)
        };
        (size > -bound && size < bound).then_some(size)
    }

    /// The one integer that this was cast from, unless the cast was to 16 bits.
    fn before_cast(self) -> Option<Self> {
        let source = self.cx().with_planner(|planner| {
            let step = planner.maker(self.view().value).filter(|step| {
                let nodes = step.expr.as_ref().map(|expr| &expr.nodes[..]);
                let is_cast = matches!(
                    nodes,
                    Some([(Node::Input(0), from), (Node::Cast(_), DType::F32 | DType::F64)])
                        if from.is_integer()
                );
                is_cast && matches!(step.kernel, Kernel::Map) && step.size().fixed() == Some(1)
            });
            Ok(step.map(|step| step.inputs[0].clone()))
        })??;
        self.expect_one();
        Some(Self(self.cx().tensor(source)))
    }

    fn expect_one(self) {
        self.cx().expect(self.len() == 1, "an input must have one element");
    }
}

/// Treats an empty tensor as absent, which is how exporters write an input that they leave out.
pub fn non_empty(input: Option<OnHost>) -> Option<OnHost> {
    input.filter(|input| !input.is_empty())
}

/// Reads whichever of the input and the attribute the node has. Later opsets turned many attributes
/// into inputs.
pub fn ints_or(input: Option<OnHost>, attribute: &[i64]) -> Vec<i64> {
    input.map_or_else(|| attribute.to_vec(), OnHost::to_ints)
}

/// [`ints_or`], for sizes and positions.
pub fn sizes_or(input: Option<OnHost>, attribute: &[i64]) -> Vec<Dim> {
    input.map_or_else(|| attribute.iter().copied().map(Dim::new).collect(), OnHost::to_sizes)
}
