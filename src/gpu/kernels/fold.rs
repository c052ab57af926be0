//! The arithmetic of a reduction, for every kernel that combines elements.

use crate::dtype::DType::{self, *};
use crate::gpu::shader::{Shader, element_type};
use crate::kernel::{Binary, Reduction};

const VALUES: &str = "
fn lift(x: Element, at: u32) -> State { return summand(widen(x)); }
fn outcome(state: State) -> State { return state; }";

/// Floats are compared as integers that order alike, so no infinity is needed to start from.
const FLOAT_EXTREME: &str = "
alias State = i32;
const WORST = select(0x7fffffffi, -0x7fffffffi - 1, GREATEST);
fn identity() -> State { return WORST; }
fn lift(x: f32, at: u32) -> State { return select(order_key(x), ~WORST, is_nan(x)); }
fn combine(a: State, b: State) -> State { return select(min(a, b), max(a, b), GREATEST); }
fn outcome(state: State) -> f32 { return from_order_key(state); }";

const POSITIONS: &str = "
alias State = vec3u;
fn identity() -> State { return State(0xffffffff); }
fn lift(x: Element, at: u32) -> State { return ordered(x, at); }
fn combine(a: State, b: State) -> State { return select(b, a, precedes(a, b)); }
fn outcome(state: State) -> i32 { return i32(state.z); }";

/// What a fold keeps while it combines elements.
#[derive(Clone, Copy, PartialEq)]
enum State {
    /// A value of the result's type.
    Plain,
    Position,
    WholeMean,
    FloatExtreme,
    // The three states below avoid intermediate overflow and underflow, whatever the elements.
    FloatSum,
    FloatSquares,
    FloatProduct,
}

#[derive(Clone, Copy)]
pub struct Fold {
    kind: Reduction,
    input: DType,
    /// The number of elements in a lane, which a mean divides by.
    count: usize,
    state: State,
}

impl Fold {
    pub fn new(kind: Reduction, input: DType, count: usize) -> Self {
        let state = match kind.operation() {
            Reduction::ArgMax | Reduction::ArgMin => State::Position,
            _ if !input.is_float() && kind == Reduction::Mean => State::WholeMean,
            _ if !input.is_float() => State::Plain,
            Reduction::Max | Reduction::Min => State::FloatExtreme,
            Reduction::SumSquare => State::FloatSquares,
            Reduction::Product => State::FloatProduct,
            // Only a sum whose terms may cancel can overflow and then return to range.
            Reduction::SumAbs => State::Plain,
            _ => State::FloatSum,
        };
        Self { kind, input, count, state }
    }

    /// A plain sum, whose `State` is the total itself.
    pub fn sum(input: DType) -> Self {
        Self { kind: Reduction::Sum, input, count: 0, state: State::Plain }
    }

    /// The result's type, at the width of the WGSL type that holds it.
    pub fn result(self) -> DType {
        match self.kind.result(self.input) {
            Bool => U32,
            other => other.summed(),
        }
    }

    /// A type of the size of a `State` in memory.
    pub fn stored(self) -> DType {
        match self.state {
            State::Plain | State::FloatExtreme => self.result(),
            State::FloatSum => U64,
            State::Position | State::WholeMean | State::FloatSquares | State::FloatProduct => C128,
        }
    }

    /// Declares `State`, `identity()`, `lift(element, position)`, `combine(a, b)` and
    /// `outcome(state)` in the shader.
    pub fn declare(self, shader: &mut Shader) {
        match self.state {
            State::Plain => return self.declare_plain(shader),
            State::Position => {
                declare_order(shader, self.input, self.kind == Reduction::ArgMax, false);
                shader.include(POSITIONS)
            }
            State::WholeMean => {
                shader.uniform("count", self.count);
                shader.binary("quotient", Binary::Div, self.input);
                shader.binary("shifted", Binary::ShiftRight, self.input);
                shader.include(wgsl!("whole_mean.wgsl"))
            }
            State::FloatExtreme => {
                shader.include(FLOAT_EXTREME).flag("GREATEST", self.kind == Reduction::Max)
            }
            State::FloatSum => shader.include(wgsl!("float_sum.wgsl")),
            State::FloatSquares => shader.include(wgsl!("float_squares.wgsl")),
            State::FloatProduct => shader.include(wgsl!("float_product.wgsl")),
        };
        let outcome = match (self.state, self.kind) {
            (State::FloatSum, Reduction::Mean) => {
                shader.float("count", self.count as f32);
                "fn outcome(state: State) -> f32 { return mean_of(state, u.count); }"
            }
            (State::FloatSum, Reduction::LogSum) => {
                "fn outcome(state: State) -> f32 { return log_of(state); }"
            }
            (State::FloatSquares, Reduction::L2) => {
                "fn outcome(state: State) -> f32 { return root_of(state); }"
            }
            (State::FloatSum | State::FloatSquares, _) => {
                "fn outcome(state: State) -> f32 { return sum_of(state); }"
            }
            _ => return,
        };
        shader.include(outcome);
    }

    fn declare_plain(self, shader: &mut Shader) {
        let (kind, result) = (self.kind.operation(), self.result());
        let (least, greatest) = result.integer_range().unwrap_or_default();
        let (operation, neutral) = match kind {
            Reduction::Product => (Binary::Mul, 1),
            Reduction::Max => (Binary::Max, least as u64),
            Reduction::Min => (Binary::Min, greatest as u64),
            _ => (Binary::Add, 0),
        };
        shader.uniform("neutral", neutral as usize);
        shader.uniform("neutral_high", (neutral >> 32) as usize);
        shader.include(VALUES).include(match result.size() {
            8 => "fn identity() -> State { return vec2(u.neutral, u.neutral_high); }",
            _ => "fn identity() -> State { return bitcast<State>(u.neutral); }",
        });
        shader.alias("Element", element_type(self.input)).alias("State", element_type(result));
        shader.cast("widen", self.input, result).binary("combine", operation, result);
        shader.include(match (kind, result) {
            (Reduction::SumSquare, U64 | I64) => {
                "fn summand(x: State) -> State { return mul_u64(x, x); }"
            }
            (Reduction::SumSquare, _) => "fn summand(x: State) -> State { return x * x; }",
            (Reduction::SumAbs, I64) => "fn summand(x: State) -> State { return abs_i64(x); }",
            (Reduction::SumAbs, _) => "fn summand(x: State) -> State { return abs(x); }",
            _ => "fn summand(x: State) -> State { return x; }",
        });
    }
}

/// Declares `ordered(element, position)`, which makes a sort key, and `precedes`, which compares
/// two.
pub fn declare_order(shader: &mut Shader, dtype: DType, descending: bool, nan_last: bool) {
    shader.include(wgsl!("order.wgsl")).alias("Element", element_type(dtype));
    shader.flag("DESCENDING", descending).flag("NAN_LAST", nan_last);
    shader.include(match dtype {
        U64 => "fn key(x: Element) -> vec3u { return vec3(x.y, x.x, 0); }",
        I64 => "fn key(x: Element) -> vec3u { return vec3(x.y ^ SIGN, x.x, 0); }",
        F16 | F32 => {
            "fn key(x: f32) -> vec3u { return vec3(u32(rank_f32(x)) ^ SIGN, 0, u32(is_nan(x))); }"
        }
        I8 | I16 | I32 => "fn key(x: Element) -> vec3u { return vec3(u32(x) ^ SIGN, 0, 0); }",
        _ => "fn key(x: Element) -> vec3u { return vec3(x, 0, 0); }",
    });
}
