//! The record that defines an ONNX operator. The importer, saved programs and sessions all read it.

use super::domain::Domain;
use super::expand::{Expand, expand};
use super::signature::{GivenDTypes, OPSET, Signature};
use crate::dtype::DType;
use crate::error;
use crate::error::Result;
use crate::ops::{Arg, History};
use crate::plan::View;
use crate::program::{Composite, Graph, Need, Node, Planner};
use crate::scalar::Scalar;
use std::fmt;
use std::ops::RangeInclusive;

pub struct OnnxOperator {
    pub domain: Domain,
    /// Its name in ONNX files.
    pub op_type: &'static str,
    /// Its name in saved programs and messages. By default, that is the domain's prefix and
    /// `op_type`, so a second declaration, for other opsets, must choose another.
    pub saved_name: &'static str,
    /// The opsets of its domain that this declaration serves. By default, it serves all.
    pub opsets: RangeInclusive<u8>,
    pub signature: &'static Signature,
    /// By default, the operator is unchanged since the first release.
    pub history: History,
    pub import: Import,
    /// Whether a node may compute in `float64`, which WebGPU lacks, though no input or output has it.
    pub uses_float64: fn(&Node, GivenDTypes) -> bool,
    /// Whether a node may draw random numbers.
    pub is_random: fn(&Node) -> bool,
    pub expand: Expand,
}

/// What the importer does with a node, besides checking it.
#[derive(Clone, Copy)]
pub enum Import {
    AsItIs,
    /// No file may name the operator. The importer itself makes such nodes.
    Never,
    /// The attribute of this name is a tensor, and becomes the node's last input.
    TensorAttribute(&'static str),
    /// The first input may be [packed](super::packed), and so may its zero points, at this position.
    Packed {
        zero_points: usize,
    },
    /// If the attribute of this name is 1, the node is the other operator's.
    UnlessSet(&'static str, &'static OnnxOperator),
    /// The function reads the attributes of these names, and adds [tables](super::tabled) in their place.
    Tabled(&'static [&'static str], super::tabled::Tabulate),
    /// The function may add attributes.
    Amended(fn(&mut Node, &NodeContext)),
    /// The outputs' sizes depend on data. The operator gives them padded along these axes, and then
    /// one more output, which counts the real entries. The importer adds nodes that cut them to that.
    Padded(&'static [PaddedAxis]),
    /// The output's size depends on data, and padding would dwarf the input. Two nodes take this
    /// one's place: the first gives its findings and their count, and the second lists that many.
    /// A second that has a third input gets the node's first, and its attributes.
    CountThenList(&'static OnnxOperator, &'static OnnxOperator),
}

/// What the importer knows of a node before it has outputs.
pub struct NodeContext {
    pub opset: i64,
    pub first_input: Option<DType>,
    pub output_count: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum PaddedAxis {
    None,
    First,
    /// The one that the node's attribute `axis` names, or else the first.
    OfNode,
}

impl OnnxOperator {
    pub const fn new(
        domain: Domain,
        saved_name: &'static str,
        prefix_len: usize,
        signature: &'static Signature,
        expand: Expand,
    ) -> Self {
        Self {
            domain,
            op_type: saved_name.split_at(prefix_len).1,
            saved_name,
            opsets: 0..=u8::MAX,
            signature,
            history: History::FIRST_RELEASE,
            import: Import::AsItIs,
            uses_float64: |_, _| false,
            is_random: |_| false,
            expand,
        }
    }

    pub fn serves(&self, opset: i64) -> bool {
        self.opsets.contains(&u8::try_from(opset).unwrap_or(u8::MAX))
    }
}

impl Composite for OnnxOperator {
    fn name(&self) -> &'static str {
        self.saved_name
    }

    fn history(&self) -> History {
        self.history
    }

    fn need(&self, _: &Node, input: usize) -> Need {
        self.signature.input(input).map_or(Need::Data, |input| input.need)
    }

    fn is_random(&self, node: &Node) -> bool {
        (self.is_random)(node)
    }

    fn check(&self, node: &Node, graph: &Graph) -> Result<()> {
        let dtype = |at: usize| Some(graph.values[(*node.inputs.get(at)?)?].dtype);
        let mut outcome = Ok(());
        let mut refuse = |kind, name: fmt::Arguments| {
            outcome = Err(error!(Unsupported, "this release lacks {kind} {name}"));
        };
        let (opset, newest) = (node.attribute(OPSET), self.domain.newest_opset());
        if !matches!(*opset, Arg::Number(Scalar::Int(opset)) if opset <= newest.into()) {
            refuse("opset", format_args!("{opset}"));
        }
        self.signature.validate(node, &dtype, &mut refuse)?;
        outcome
    }

    fn expand(
        &self,
        planner: &mut Planner,
        node: &Node,
        inputs: &[Option<View>],
    ) -> Result<Vec<View>> {
        expand(self, planner, node, inputs)
    }
}
