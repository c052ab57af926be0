//! Elementwise operators on two operands, which broadcast, and of which one may be a number.

use super::complex::{COMPLEX, combined};
use super::prelude::*;
use crate::kernel::Binary;
use crate::plan::{Formula, Term};
use Accuracy::{Function, Rounded};

const NUMERIC: DTypes = DTypes::NUMERIC;
const INTEGER: DTypes = DTypes::INTEGER;
const EITHER: Returns = Returns::One("Either<A, B>");
const BOOL: Returns = Returns::One("\"bool\"");

/// 0.1.0 rounded a number to the other operand's dtype, even where that made the result wrong.
const NUMBERS_FIXED: History = History::changed(CHANGES.split_at(4).0);
const COMPLEX_ADDED: History = History::changed(CHANGES);
const CHANGES: &[Change] = &[
    Change::fixed("0.2.0", ".a:float16"),
    Change::fixed("0.2.0", ".a=extreme"),
    Change::fixed("0.2.0", ".b:float16"),
    Change::fixed("0.2.0", ".b=extreme"),
    Change::added("0.2.0", ".a:complex64"),
    Change::added("0.2.0", ".b:complex64"),
];

choices! {
    /// What becomes of an integer that its dtype cannot hold.
    enum Overflow { Wrap = "wrap", Saturate = "saturate" }
}

operators! {
    struct Arithmetic(a: Operand [NUMERIC.with(COMPLEX)], b: Operand [NUMERIC.with(COMPLEX)]) {
        overflow: Overflow = Overflow::Wrap,
    }
    /// a + b. Integers wrap, or saturate if asked.
    fn add {
        lower: |op, cx| op.lower(cx, Binary::Add, Binary::AddSaturating),
        returns: EITHER, accuracy: Rounded, history: COMPLEX_ADDED,
    }
    /// a - b. Integers wrap, or saturate if asked.
    fn sub {
        lower: |op, cx| op.lower(cx, Binary::Sub, Binary::SubSaturating),
        returns: EITHER, accuracy: Rounded, history: COMPLEX_ADDED,
    }
    /// a * b. Integers wrap, or saturate if asked.
    fn mul {
        lower: |op, cx| op.lower(cx, Binary::Mul, Binary::MulSaturating),
        returns: EITHER, accuracy: Rounded, history: COMPLEX_ADDED,
    }

    struct Pair(a: Operand [DTYPES], b: Operand [DTYPES])
    /// a / b. Integers truncate, and an integer over 0 is 0.
    fn div [NUMERIC] {
        lower: |op, cx| op.apply(cx, Binary::Div),
        returns: EITHER, accuracy: Rounded, history: NUMBERS_FIXED,
    }
    /// a to the power b, with C99's special cases. Integers wrap and truncate.
    fn pow [NUMERIC] {
        lower: Pair::lower_power,
        returns: EITHER, accuracy: Function, history: NUMBERS_FIXED,
    }
    /// The angle of the point (b, a), from -π to π.
    fn atan2 [DTypes::FLOAT] {
        lower: |op, cx| op.apply(cx, Binary::Atan2),
        returns: EITHER, accuracy: Function, history: NUMBERS_FIXED,
    }
    /// The greater of a and b. NaN propagates.
    fn max [NUMERIC] { lower: |op, cx| op.pick(cx, Binary::Max), returns: EITHER }
    /// The lesser of a and b. NaN propagates.
    fn min [NUMERIC] { lower: |op, cx| op.pick(cx, Binary::Min), returns: EITHER }
    /// The bits set in both.
    fn bitwise_and [INTEGER] { lower: |op, cx| op.apply(cx, Binary::And), returns: EITHER }
    /// The bits set in either.
    fn bitwise_or [INTEGER] { lower: |op, cx| op.apply(cx, Binary::Or), returns: EITHER }
    /// The bits set in exactly one.
    fn bitwise_xor [INTEGER] { lower: |op, cx| op.apply(cx, Binary::Xor), returns: EITHER }
    /// a << b. A count that is negative, or the dtype's width or more, gives 0.
    fn shift_left [INTEGER] { lower: |op, cx| op.apply(cx, Binary::ShiftLeft), returns: EITHER }
    /// a >> b, filling with the sign. A count that is negative, or the dtype's width or more,
    /// shifts every bit out.
    fn shift_right [INTEGER] { lower: |op, cx| op.apply(cx, Binary::ShiftRight), returns: EITHER }

    struct Modulo(a: Operand [NUMERIC], b: Operand [NUMERIC]) {
        truncated: bool = false,
    }
    /// The remainder with the sign of b, or of a if truncated. An integer mod 0 is 0.
    fn r#mod { returns: EITHER, accuracy: Rounded, history: NUMBERS_FIXED }

    struct AbsDiff(a: Operand [NUMERIC], b: Operand [NUMERIC]) {
        dtype: Option<DType> [NUMERIC],
    }
    /// |a - b|, without overflow, saturated to the result. uint8 with int16 gives int16, as do two
    /// uint8 with that dtype.
    fn abs_diff {
        returns: Returns::One("Or<DTYPE, AbsDiff<A, B>>"),
        accuracy: Rounded,
        history: NUMBERS_FIXED,
    }

    struct Comparison(a: Operand [DTYPES], b: Operand [DTYPES])
    /// Whether a = b. NaN equals nothing.
    fn equal [DTypes::COMPUTING] {
        lower: |op, cx| op.lower(cx, |a, b| a.equal(b)),
        returns: BOOL, history: NUMBERS_FIXED,
    }
    /// Whether a ≠ b. NaN equals nothing.
    fn not_equal [DTypes::COMPUTING] {
        lower: |op, cx| op.lower(cx, |a, b| a.binary(Binary::NotEqual, b)),
        returns: BOOL, history: NUMBERS_FIXED,
    }
    /// Whether a > b.
    fn greater [DTypes::COMPUTING] {
        lower: |op, cx| op.lower(cx, |a, b| b.less(a)),
        returns: BOOL, history: NUMBERS_FIXED,
    }
    /// Whether a ≥ b.
    fn greater_or_equal [DTypes::COMPUTING] {
        lower: |op, cx| op.lower(cx, |a, b| b.binary(Binary::LessOrEqual, a)),
        returns: BOOL, history: NUMBERS_FIXED,
    }
    /// Whether a < b.
    fn lesser [DTypes::COMPUTING] {
        lower: |op, cx| op.lower(cx, |a, b| a.less(b)),
        returns: BOOL, history: NUMBERS_FIXED,
    }
    /// Whether a ≤ b.
    fn lesser_or_equal [DTypes::COMPUTING] {
        lower: |op, cx| op.lower(cx, |a, b| a.binary(Binary::LessOrEqual, b)),
        returns: BOOL, history: NUMBERS_FIXED,
    }
    /// Whether both are non-zero.
    fn logical_and [DTypes::CONDITION] {
        lower: |op, cx| op.lower(cx, |a, b| logical(a, b, Binary::And)),
        returns: BOOL,
    }
    /// Whether either is non-zero.
    fn logical_or [DTypes::CONDITION] {
        lower: |op, cx| op.lower(cx, |a, b| logical(a, b, Binary::Or)),
        returns: BOOL,
    }
    /// Whether exactly one is non-zero.
    fn logical_xor [DTypes::CONDITION] {
        lower: |op, cx| op.lower(cx, |a, b| logical(a, b, Binary::Xor)),
        returns: BOOL,
    }

    struct Prelu(input: Operand [DTypes::SIGNED], slope: Operand [DTypes::SIGNED])
    /// The input, times slope where it is negative.
    fn prelu {
        infer: |op| Operands(&op.input, &op.slope).infer(),
        lower: |op, cx| {
            Operands(&op.input, &op.slope).map(cx, &|x, slope| x.less(0).select(x * slope, x))
        },
        returns: Returns::One("Either<INPUT, SLOPE>"),
        accuracy: Rounded,
        history: History::changed(&const {[
            Change::fixed("0.2.0", ".input:float16"),
            Change::fixed("0.2.0", ".input=extreme"),
            Change::fixed("0.2.0", ".slope:float16"),
            Change::fixed("0.2.0", ".slope=extreme"),
        ]}),
    }

    struct Where(
        condition: View [DTypes::CONDITION],
        true_value: Operand [DTypes::COMPUTING],
        false_value: Operand [DTypes::COMPUTING],
    )
    /// trueValue where condition is non-zero, and falseValue elsewhere. All three broadcast, and two
    /// numbers give float32.
    fn r#where { returns: Returns::One("Either<TRUEVALUE, FALSEVALUE>") }
}

/// The two operands of a call.
#[derive(Clone, Copy)]
struct Operands<'a>(&'a Field<Operand>, &'a Field<Operand>);

type Rule<'r> = &'r dyn for<'f> Fn(Term<'f>, Term<'f>) -> Term<'f>;

impl Operands<'_> {
    /// Their dtypes, where a number has that of the other operand.
    fn dtypes(self) -> Result<[DType; 2]> {
        let (first, second) = (self.0.name, self.1.name);
        match (self.0.tensor(), self.1.tensor()) {
            (Some(a), Some(b)) => Ok([a.dtype, b.dtype]),
            (Some(only), None) | (None, Some(only)) => Ok([only.dtype; 2]),
            _ => {
                bail!(InvalidArgument, "{first} and {second} are numbers, but one must be a tensor")
            }
        }
    }

    fn shared_dtype(self) -> Result<DType> {
        let ([a, b], first, second) = (self.dtypes()?, self.0.name, self.1.name);
        ensure!(
            a == b,
            DtypeMismatch,
            "{first} has dtype {a} and {second} has {b}; cast one first"
        );
        Ok(a)
    }

    /// The shape of the two broadcast with `shape`. A number must fit `dtype`.
    fn broadcast(self, mut shape: Shape, dtype: DType) -> Result<Shape> {
        for operand in [self.0, self.1] {
            match &**operand {
                Operand::Tensor(view) => shape = shape::broadcast(&shape, &view.shape)?,
                Operand::Number(number) => number.check_fits(dtype, operand.name)?,
            }
        }
        Ok(shape)
    }

    fn infer(self) -> Result<Specs> {
        let dtype = self.shared_dtype()?;
        one(Spec { dtype, shape: self.broadcast(Shape::new(), dtype)? })
    }

    /// Both, in the type that `dtype` is computed in. A number is first rounded to `dtype`.
    fn terms<'f>(self, f: &'f Formula<'f>, dtype: DType) -> [Term<'f>; 2] {
        [self.0, self.1].map(|operand| match &**operand {
            Operand::Tensor(view) => f.input(view).cast(dtype.computed()),
            Operand::Number(number) => f.constant(*number, dtype),
        })
    }

    fn map_in(self, cx: &mut Lowering, dtype: DType, rule: Rule) -> Result<Views> {
        one(cx.plan.map(cx.dtype(), cx.shape(), &|f| {
            let [a, b] = self.terms(f, dtype);
            rule(a, b)
        }))
    }

    /// Applies `rule` in the type that the result is computed in.
    fn map(self, cx: &mut Lowering, rule: Rule) -> Result<Views> {
        self.map_in(cx, cx.dtype().computed(), rule)
    }
}

impl Arithmetic {
    fn infer(&self) -> Result<Specs> {
        Operands(&self.a, &self.b).infer()
    }

    fn lower(&self, cx: &mut Lowering, wrapping: Binary, saturating: Binary) -> Result<Views> {
        if cx.dtype().is_complex() {
            return one(combined(cx, wrapping, [&self.a, &self.b]));
        }
        let saturates = cx.dtype().is_integer() && *self.overflow == Overflow::Saturate;
        let function = if saturates { saturating } else { wrapping };
        Operands(&self.a, &self.b).map(cx, &|a, b| a.binary(function, b))
    }
}

impl Pair {
    fn infer(&self) -> Result<Specs> {
        Operands(&self.a, &self.b).infer()
    }

    fn apply(&self, cx: &mut Lowering, function: Binary) -> Result<Views> {
        Operands(&self.a, &self.b).map(cx, &|a, b| a.binary(function, b))
    }

    /// For a function that gives one of its operands: a number is rounded once, to the result's dtype.
    fn pick(&self, cx: &mut Lowering, function: Binary) -> Result<Views> {
        Operands(&self.a, &self.b).map_in(cx, cx.dtype(), &|a, b| a.binary(function, b))
    }

    fn lower_power(&self, cx: &mut Lowering) -> Result<Views> {
        // The powers that models use most cost only a product.
        Operands(&self.a, &self.b).map(cx, &|a, b| match *self.b {
            Operand::Number(power) if power.to_f64() == 2.0 => a * a,
            Operand::Number(power) if power.to_f64() == 3.0 => a * a * a,
            _ => a.binary(Binary::Pow, b),
        })
    }
}

impl Modulo {
    fn infer(&self) -> Result<Specs> {
        Operands(&self.a, &self.b).infer()
    }

    fn lower(&self, cx: &mut Lowering) -> Result<Views> {
        Operands(&self.a, &self.b).map(cx, &|a, b| {
            let is_floored = !*self.truncated && DTypes::SIGNED.has(a.dtype());
            if a.dtype().size() > 2 {
                return a.binary(if is_floored { Binary::Mod } else { Binary::Rem }, b);
            }
            // Short integers have a vectorised quotient.
            let rest = b.equal(0).select(b, a - a / b * b);
            if !is_floored {
                return rest;
            }
            let opposed = rest.less(0).binary(Binary::Xor, b.less(0));
            (opposed & rest.binary(Binary::NotEqual, 0)).select(rest + b, rest)
        })
    }
}

impl AbsDiff {
    fn infer(&self) -> Result<Specs> {
        use DType::{I16, U8};
        let operands = Operands(&self.a, &self.b);
        let own = match operands.dtypes()? {
            [U8, I16] | [I16, U8] => I16,
            _ => operands.shared_dtype()?,
        };
        let dtype = self.dtype.unwrap_or(own);
        ensure!(
            dtype == own || (own, dtype) == (U8, I16),
            DtypeMismatch,
            "dtype is {dtype}, but these operands give {own}; only uint8 widens, to int16"
        );
        one(Spec { dtype, shape: operands.broadcast(Shape::new(), dtype)? })
    }

    fn lower(&self, cx: &mut Lowering) -> Result<Views> {
        Operands(&self.a, &self.b).map(cx, &|a, b| a.binary(Binary::AbsDiff, b))
    }
}

impl Comparison {
    fn infer(&self) -> Result<Specs> {
        let mut outputs = Operands(&self.a, &self.b).infer()?;
        outputs[0].dtype = DType::Bool;
        Ok(outputs)
    }

    fn lower(
        &self,
        cx: &mut Lowering,
        test: for<'f> fn(Term<'f>, Term<'f>) -> Term<'f>,
    ) -> Result<Views> {
        let operands = Operands(&self.a, &self.b);
        operands.map_in(cx, operands.shared_dtype()?.computed(), &test)
    }
}

fn logical<'f>(a: Term<'f>, b: Term<'f>, function: Binary) -> Term<'f> {
    a.cast(DType::Bool).binary(function, b.cast(DType::Bool))
}

impl Where {
    fn infer(&self) -> Result<Specs> {
        let values = Operands(&self.true_value, &self.false_value);
        let dtype = values.shared_dtype()?;
        one(Spec { dtype, shape: values.broadcast(self.condition.shape.clone(), dtype)? })
    }

    fn lower(&self, cx: &mut Lowering) -> Result<Views> {
        let (values, dtype) = (Operands(&self.true_value, &self.false_value), cx.dtype());
        one(cx.plan.map(dtype, cx.shape(), &|f| {
            let [yes, no] = values.terms(f, dtype);
            f.input(&self.condition).cast(DType::Bool).select(yes, no)
        }))
    }
}
