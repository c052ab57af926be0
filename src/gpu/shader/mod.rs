//! Describes one dispatch: its WGSL, constants, uniforms and buffers.
//!
//! Whatever changes the source is a [`Declaration`], and those are the pipeline's cache key. Sizes
//! go in uniforms, so new shapes reuse pipelines; source is only printed when the cache misses.
//!
//! A kernel's WGSL defines `fn run(group: u32, thread: u32)`, and reads uniforms as `u.name`. It
//! may call anything in `library/`, and write loops that [`unroll`] expands.
//!
//! Elements are `f32` (every float), `i32` (signed, up to 32 bits), `u32` (unsigned and `bool`) or
//! `vec2u` (64 bits, low word first). A *quad* is four consecutive elements, and an access is
//! *wide* if it moves a quad at once. For a buffer called `x`, `x_type` is the element's type and
//! `x_quad` the quad's; `x_1` moves one element, and `x_4` a quad.

mod access;
mod expression;
mod launch;
mod listing;
mod pipeline;
mod source;
mod unroll;

pub use access::{element_type, has_aligned_quads};
pub use listing::{Binding, Listing, Unit, module};
pub use pipeline::{Pipeline, Program};
pub(super) use source::{Lines, emit};

use super::Device;
use super::compiled_step::Slot;
use super::kernels::KernelContext;
use crate::dtype::DType;
use crate::kernel::{Binary, Expr, Node, Pass, PassInput, ValueId, View};
use access::{Input, QuadLayout};
use std::hash::{Hash, Hasher};

/// The usual workgroup size. A device may allow fewer: see [`KernelContext::threads`].
pub const THREADS: usize = 256;

/// A view, and the buffer that it looks at.
pub type Operand<'a> = (&'a Slot, &'a View);

/// Text that is compared by address, which keeps keys short.
#[derive(Clone, Copy)]
struct Text(&'static str);

impl Hash for Text {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.0.as_ptr() as usize, self.0.len()).hash(state);
    }
}

/// A WGSL identifier, numbered where there are several of a kind.
#[derive(Clone, Copy, Hash)]
pub struct Name(Text, Option<u16>);

impl From<&'static str> for Name {
    fn from(name: &'static str) -> Self {
        Self(Text(name), None)
    }
}

impl From<(&'static str, usize)> for Name {
    fn from((name, number): (&'static str, usize)) -> Self {
        Self(Text(name), Some(number as u16))
    }
}

/// One item of a shader's source. Items take their uniform words and bindings in order.
#[derive(Hash)]
enum Declaration {
    Source(Text),
    /// Source in which `$` stands for the number.
    Template(Text, u32),
    Constant(Name, u32),
    Flag(Name, bool),
    Alias(Name, Text),
    Uniform(Name, Text),
    Raw {
        name: Name,
        wgsl_type: Text,
        writable: bool,
    },
    Position {
        name: Name,
        rank: usize,
    },
    Input(Input),
    Output {
        name: Name,
        dtype: DType,
        wide: bool,
    },
    Binary(Name, Binary, DType),
    Cast(Name, DType, DType),
    /// The constants' values are left out, as they are passed in uniforms.
    Expression {
        expr: Expr,
        result: Option<DType>,
    },
    /// The constants' values are left out here too.
    Pass(Name, Pass),
    Finish {
        wide: bool,
        result: DType,
        epilogue: bool,
    },
}

pub struct Shader<'a> {
    cx: &'a KernelContext<'a>,
    name: &'static str,
    subgroups: bool,
    declarations: Vec<Declaration>,
    uniforms: Vec<u32>,
    buffers: Vec<Slot>,
    numbered: Vec<(ValueId, Input)>,
    /// What `finish` was asked for: the type of the kernel's result, and whether it is wide.
    finish: Option<(DType, bool)>,
    /// The first declaration that belongs to the step's output and epilogue, and not to its kernel.
    epilogue_start: Option<usize>,
    /// The multiply-adds of one workgroup, or 0 if they are too few to matter.
    work: u64,
    /// See [`Shader::share`].
    share: usize,
    /// See [`Launch::elementwise`].
    elementwise: u32,
}

impl<'a> KernelContext<'a> {
    pub fn shader(&'a self, name: &'static str, source: &'static str) -> Shader<'a> {
        // Growing these vectors step by step would be a large part of the cost of a new shape.
        let mut declarations = Vec::with_capacity(64);
        declarations.push(Declaration::Source(Text(source)));
        Shader {
            cx: self,
            name,
            subgroups: false,
            declarations,
            uniforms: Vec::with_capacity(64),
            buffers: Vec::with_capacity(8),
            numbered: Vec::new(),
            finish: None,
            epilogue_start: None,
            work: 0,
            share: 0,
            elementwise: 0,
        }
    }

    pub fn operand(&self, position: usize) -> Operand<'a> {
        (self.inputs[position], &self.step.inputs[position])
    }

    pub fn operands(&self) -> Vec<Operand<'a>> {
        self.inputs.iter().copied().zip(&self.step.inputs).collect()
    }

    /// The workgroup size to use: [`THREADS`], or 128 on a device in compatibility mode.
    pub fn threads(&self) -> usize {
        let most = self.device.limits().max_compute_invocations_per_workgroup as usize;
        1 << THREADS.min(most).ilog2()
    }
}

impl Device {
    /// The most storage buffers to bind. Some adapters allow far more than their compilers handle
    /// well.
    pub fn max_bindings(&self) -> usize {
        self.limits().max_storage_buffers_per_shader_stage.min(16) as usize
    }
}

impl<'a> Shader<'a> {
    fn declare(&mut self, declaration: Declaration) -> &mut Self {
        self.declarations.push(declaration);
        self
    }

    /// Adds more WGSL.
    pub fn include(&mut self, source: &'static str) -> &mut Self {
        self.declare(Declaration::Source(Text(source)))
    }

    /// Adds WGSL in which `$` stands for `number`.
    pub fn include_for(&mut self, template: &'static str, number: usize) -> &mut Self {
        self.declare(Declaration::Template(Text(template), number as u32))
    }

    /// `const name: u32`. Each value is another pipeline.
    pub fn constant(&mut self, name: &'static str, value: usize) -> &mut Self {
        self.declare(Declaration::Constant(name.into(), value as u32))
    }

    /// `const name: bool`.
    pub fn flag(&mut self, name: impl Into<Name>, value: bool) -> &mut Self {
        self.declare(Declaration::Flag(name.into(), value))
    }

    /// `alias name = wgsl_type`.
    pub fn alias(&mut self, name: &'static str, wgsl_type: &'static str) -> &mut Self {
        self.declare(Declaration::Alias(name.into(), Text(wgsl_type)))
    }

    /// `fn name(a, b)`, with the meaning that it has in an expression.
    pub fn binary(&mut self, name: &'static str, op: Binary, dtype: DType) -> &mut Self {
        self.declare(Declaration::Binary(name.into(), op, dtype))
    }

    /// `fn name(x)`, with the meaning that a cast has in an expression.
    pub fn cast(&mut self, name: impl Into<Name>, from: DType, to: DType) -> &mut Self {
        self.declare(Declaration::Cast(name.into(), from, to))
    }

    /// Enables subgroups; `run` then also takes `lane: u32, lanes: u32`.
    pub fn subgroups(&mut self) -> &mut Self {
        self.subgroups = true;
        self
    }

    fn word(&mut self, name: Name, wgsl_type: &'static str, bits: u32) -> &mut Self {
        self.uniforms.push(bits);
        self.declare(Declaration::Uniform(name, Text(wgsl_type)))
    }

    /// `u.name: u32`. Arithmetic on it wraps, so a negative stride may be passed `as usize`.
    pub fn uniform(&mut self, name: impl Into<Name>, value: usize) -> &mut Self {
        self.word(name.into(), "u32", value as u32)
    }

    /// `u.name: f32`.
    pub fn float(&mut self, name: &'static str, value: f32) -> &mut Self {
        self.word(name.into(), "f32", value.to_bits())
    }

    /// A buffer as it is, such as `array<atomic<u32>>`.
    pub fn raw(
        &mut self,
        name: &'static str,
        buffer: &'a Slot,
        wgsl_type: &'static str,
        writable: bool,
    ) -> &mut Self {
        self.buffers.push(*buffer);
        self.declare(Declaration::Raw { name: name.into(), wgsl_type: Text(wgsl_type), writable })
    }

    /// `name_1(i)` and `name_4(i)` read at `i` elements past the view's offset; the kernel applies
    /// the strides itself. `aligned` promises that `name_4` only gets multiples of 4, which makes
    /// it one load. Reading past the end is harmless.
    pub fn input(
        &mut self,
        name: &'static str,
        (buffer, view): Operand<'a>,
        aligned: bool,
    ) -> &mut Self {
        self.uniforms.extend([view.offset as u32, 1]);
        let (dtype, wide) = (view.dtype, aligned && view.offset % 4 == 0);
        self.read(
            buffer,
            Input {
                name: name.into(),
                dtype,
                wide,
                rank: 1,
                quad_layout: QuadLayout::Dense,
                shares: None,
            },
        )
    }

    /// `name_1(i)` reads the view's `i`th element in row-major order, whatever its strides, and
    /// `name_4(i)` four from a multiple of 4.
    pub fn view(&mut self, name: impl Into<Name>, (buffer, view): Operand<'a>) -> &mut Self {
        let view = view.coalesced();
        let (quad_layout, wide) = QuadLayout::of(&view);
        self.push_layout(&view);
        let (name, dtype, rank) = (name.into(), view.dtype, view.rank());
        self.read(buffer, Input { name, dtype, wide, rank, quad_layout, shares: None })
    }

    /// Numbered inputs that read the same buffer as the same type share a binding, as the columns
    /// of an index tensor do.
    fn read(&mut self, buffer: &'a Slot, mut input: Input) -> &mut Self {
        let value = if let &Slot::Input(_, value) = buffer { Some(value) } else { None };
        let alike = |&&(known, other): &&(ValueId, Input)| {
            (Some(known), other.dtype, other.wide) == (value, input.dtype, input.wide)
        };
        input.shares = self.numbered.iter().find(alike).map(|known| known.1.name);
        if input.shares.is_none() {
            self.buffers.push(*buffer);
            self.numbered.extend(input.name.1.and(value).map(|value| (value, input)));
        }
        self.declare(Declaration::Input(input))
    }

    /// `name(i)` is where the view's `i`th element in row-major order lies.
    pub fn position(&mut self, name: &'static str, view: &View) -> &mut Self {
        let view = view.coalesced();
        self.push_layout(&view);
        self.declare(Declaration::Position { name: name.into(), rank: view.rank() })
    }

    fn push_layout(&mut self, view: &View) {
        self.uniforms.extend([view.offset as u32, view.strides[0] as u32]);
        for (&size, &stride) in view.shape.iter().zip(&view.strides).skip(1) {
            self.uniforms.extend([size as u32, stride as u32]);
        }
    }

    /// `name_1(i, value)` and `name_4(i, values)` write, rounding or wrapping to `dtype`. If `wide`,
    /// there is only `name_4`, for multiples of 4; the last group may pass the end. Elements below
    /// 32 bits must be wide, because they share words.
    pub fn output(
        &mut self,
        name: &'static str,
        buffer: &'a Slot,
        dtype: DType,
        wide: bool,
    ) -> &mut Self {
        debug_assert!(wide || dtype.size() >= 4);
        self.buffers.push(*buffer);
        self.declare(Declaration::Output { name: name.into(), dtype, wide })
    }

    /// `finish_1(i, result)` and `finish_4(i, results)` apply the step's epilogue and write its
    /// output. `wide` is as for [`Shader::output`], but any dtype may do without it: what cannot be
    /// done in this dispatch is done by a map that follows. So one dispatch must finish every element.
    pub fn finish(&mut self, result: DType, wide: bool) -> &mut Self {
        self.finish = Some((result, wide));
        self
    }

    /// `expression_1(i)` and `expression_4(i)`, which also take the kernel's result if there is one.
    pub fn expression(
        &mut self,
        expr: &Expr,
        operands: &[Operand<'a>],
        result: Option<DType>,
    ) -> &mut Self {
        let mut expr = expr.clone();
        for (position, (node, _)) in expr.nodes.iter_mut().enumerate() {
            if let Node::Input(input) = node {
                self.view(("in", position), operands[usize::from(std::mem::take(input))]);
            }
        }
        self.take_constants(&mut expr);
        self.declare(Declaration::Expression { expr, result })
    }

    /// `name(i, states, products)` gives a unit's states after a pass of the step's recurrence. All
    /// three are `vec4f`, and `i` is the unit's place in the inputs that the pass reads.
    pub fn pass(&mut self, name: impl Into<Name>, pass: &Pass) -> &mut Self {
        for (code, _) in pass.expr.inputs() {
            if let PassInput::Given(position) = PassInput::from_code(code as u16) {
                self.view(("in", position), self.cx.operand(position));
            }
        }
        let mut pass = pass.clone();
        self.take_constants(&mut pass.expr);
        self.declare(Declaration::Pass(name.into(), pass))
    }

    /// Moves the constants' values to uniforms.
    fn take_constants(&mut self, expr: &mut Expr) {
        for (node, dtype) in &mut expr.nodes {
            if let Node::Constant(bits) = node {
                expression::push_constant(&mut self.uniforms, std::mem::take(bits), *dtype);
            }
        }
    }

    /// Estimates how many multiply-adds one workgroup does. A long dispatch is then cut into
    /// several, in separate submits, since drivers reset a GPU that spends seconds on one.
    pub fn work(&mut self, multiply_adds: u64) -> &mut Self {
        self.work = multiply_adds;
        self
    }

    /// Promises that the workgroups finish `count` neighbouring elements each, in order. One such
    /// dispatch can be [merged](super::merge) with another whose result its epilogue reads.
    pub fn share(&mut self, count: usize) -> &mut Self {
        self.share = count;
        self
    }
}
