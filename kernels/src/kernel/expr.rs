//! A scalar expression, evaluated once for each output element.
//!
//! An expression is a list of typed nodes. Each node reads earlier ones, and the last is the
//! result. The CPU runs it over blocks with SIMD loops, and the GPU prints it as WGSL. Both must
//! follow the meanings given here.
//!
//! Arithmetic never has a 16-bit float type: those appear only as inputs, constants, casts and
//! selections. Complex numbers do not appear at all.

use crate::dtype::DType;
use crate::scalar::Scalar;
use smallvec::SmallVec;

/// The position of a node in its expression.
pub type NodeId = u16;

/// Operand and result have one type, unless noted. NaN gives NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    // `Abs`, `Neg` and `Sign` take floats and integers. Integers wrap.
    Abs,
    Neg,
    /// −1, 0 or 1.
    Sign,
    /// Logical for `bool`, bitwise for integers.
    Not,
    // `IsNan` and `IsInfinite` take floats and give `bool`.
    IsNan,
    IsInfinite,
    // This and all the operations below take only floats.
    Ceil,
    Floor,
    RoundEven,
    Sqrt,
    Exp,
    /// `exp(x) − 1`, accurate near 0.
    Expm1,
    Log,
    /// `log(1 + x)`, accurate near 0.
    Log1p,
    // `Log2` and `Log10` are exact for the powers of their bases.
    Log2,
    Log10,
    Erf,
    /// `x · (1 + erf(x / √2)) / 2`.
    Gelu,
    Sigmoid,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
}

/// Both operands have one type, which is the result's too, except that comparisons give `bool`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    // The operations from here to `AbsDiff` take floats and integers. Integers wrap.
    Add,
    Sub,
    Mul,
    /// Integers truncate; `x / 0` is 0, and `MIN / −1` wraps. Floats are exact where the quotient is.
    Div,
    /// The remainder with the dividend's sign. For integers, `x % 0` is 0.
    Rem,
    /// C99's `pow`, exact where the answer is a small whole number. For integers it wraps, and a
    /// negative exponent gives 0 unless the base is ±1.
    Pow,
    /// `Max` and `Min` also take `bool`. NaN propagates from either side.
    Max,
    Min,
    /// `|a − b|` without overflow, saturated to the type.
    AbsDiff,
    // The saturating operations and the shifts take only integers.
    AddSaturating,
    SubSaturating,
    MulSaturating,
    /// A count below 0, or of the type's width or more, shifts every bit out.
    ShiftLeft,
    /// Fills with the sign for signed types.
    ShiftRight,
    // `And`, `Or` and `Xor` take integers and `bool`.
    And,
    Or,
    Xor,
    /// `√(a² + b²)` of `float32`, right even where the squares would not fit.
    Length,
    /// It takes only floats.
    Atan2,
    /// The remainder with the divisor's sign, unless it is zero. It takes floats, `int32` and `int64`.
    Mod,
    // The comparisons take any type. With a NaN, only `NotEqual` is true.
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
}

impl Binary {
    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Equal | Self::NotEqual | Self::Less | Self::LessOrEqual)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// The element of the step's input with this position. That input has the output's shape.
    Input(u16),
    /// What the step's kernel computed for this element.
    Result,
    /// The constant's bits, as [`Scalar::bits`] encodes them.
    Constant(u64),
    Unary(Unary, NodeId),
    Binary(Binary, NodeId, NodeId),
    /// A `bool` condition, the value where it is true, and the value where it is false.
    Select(NodeId, NodeId, NodeId),
    /// To `bool`: not zero. To a float: rounds to nearest even, once. Float to integer: truncates
    /// and saturates, with NaN as 0. Integer to integer: wraps.
    Cast(NodeId),
}

impl Node {
    /// Returns this node with each operand replaced by `map(operand)`.
    pub fn map_operands(self, mut map: impl FnMut(NodeId) -> NodeId) -> Self {
        match self {
            Self::Input(_) | Self::Result | Self::Constant(_) => self,
            Self::Unary(op, x) => Self::Unary(op, map(x)),
            Self::Binary(op, a, b) => Self::Binary(op, map(a), map(b)),
            Self::Select(condition, a, b) => Self::Select(map(condition), map(a), map(b)),
            Self::Cast(x) => Self::Cast(map(x)),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Expr {
    pub nodes: SmallVec<[(Node, DType); 4]>,
}

impl Expr {
    pub fn dtype(&self, node: NodeId) -> DType {
        self.nodes[usize::from(node)].1
    }

    pub fn root(&self) -> NodeId {
        (self.nodes.len() - 1) as NodeId
    }

    /// The position and type of each input that is read.
    pub fn inputs(&self) -> impl Iterator<Item = (usize, DType)> {
        self.nodes.iter().filter_map(|&(node, dtype)| match node {
            Node::Input(position) => Some((position.into(), dtype)),
            _ => None,
        })
    }

    /// Adds a node, unless an equal one is already there, and returns its id.
    pub fn push(&mut self, node: Node, dtype: DType) -> NodeId {
        let known = self.nodes.iter().position(|&entry| entry == (node, dtype));
        known.unwrap_or_else(|| {
            self.nodes.push((node, dtype));
            self.nodes.len() - 1
        }) as NodeId
    }

    pub fn constant(&mut self, value: Scalar, dtype: DType) -> NodeId {
        self.push(Node::Constant(value.bits(dtype)), dtype)
    }

    pub fn cast(&mut self, node: NodeId, dtype: DType) -> NodeId {
        if self.dtype(node) == dtype { node } else { self.push(Node::Cast(node), dtype) }
    }

    /// Makes `root` the last node, dropping every node that it does not need.
    pub fn finish(&mut self, root: NodeId) {
        self.nodes.truncate(usize::from(root) + 1);
        let mut needed = SmallVec::<[bool; 32]>::from_elem(false, self.nodes.len());
        needed[usize::from(root)] = true;
        for position in (0..self.nodes.len()).rev() {
            if needed[position] {
                self.nodes[position].0.map_operands(|operand| {
                    needed[usize::from(operand)] = true;
                    operand
                });
            }
        }
        if needed.contains(&false) {
            let renumber = |id: NodeId| needed[..id.into()].iter().filter(|&&kept| kept).count();
            let kept = self.nodes.iter().zip(&needed).filter(|(_, kept)| **kept);
            self.nodes = kept
                .map(|(&(node, dtype), _)| (node.map_operands(|id| renumber(id) as NodeId), dtype))
                .collect();
        }
    }
}
