//! Prints a shader's declarations as WGSL, and links in the library functions that it calls.

use super::{Binding, Declaration, Listing, Name, Shader, Unit, access, expression};
use std::fmt;

/// Each paragraph of these is one function.
const LIBRARY: [&str; 4] = [
    wgsl!("library/convert.wgsl"),
    wgsl!("library/float.wgsl"),
    wgsl!("library/trigonometry.wgsl"),
    wgsl!("library/integer.wgsl"),
];

#[derive(Default)]
pub struct Source {
    pub text: String,
    bindings: Vec<Binding>,
    /// Whether each call in an expression stands in an `if` that is always taken. SwiftShader's
    /// compile time doubles with each `else` or `&&` in a loop, unless a shorter path leads past it.
    pub fences_calls: bool,
    fields: String,
    words: usize,
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.0.0)?;
        self.1.map_or(Ok(()), |number| write!(f, "{number}"))
    }
}

/// Adds a line of formatted WGSL to a [`Source`] or a string.
macro_rules! emit {
    ($source:expr, $($line:tt)+) => {
        $source.line(format_args!($($line)+))
    };
}
pub(in crate::gpu) use emit;

pub trait Lines {
    fn line(&mut self, line: fmt::Arguments);
}

impl Lines for String {
    fn line(&mut self, line: fmt::Arguments) {
        fmt::write(self, line).expect("a string takes any text");
        self.push('\n');
    }
}

impl Source {
    pub fn line(&mut self, line: fmt::Arguments) {
        self.text.line(line);
    }

    /// Declares the next uniform word, and gives the WGSL that reads it.
    pub fn word(&mut self) -> String {
        self.words += 1;
        self.fields += &format!("w{}: u32, ", self.words);
        format!("u.w{}", self.words)
    }

    /// Binds a buffer as a plain array.
    pub fn array(&mut self, name: String, unit: Unit, writable: bool) {
        let wgsl_type = format!("array<{unit}>");
        self.bindings.push(Binding { name, wgsl_type, unit: Some(unit), writable });
    }

    fn declare(&mut self, declaration: &Declaration) {
        match *declaration {
            Declaration::Source(text) => emit!(self, "{}", text.0),
            Declaration::Template(text, number) => {
                emit!(self, "{}", text.0.replace('$', &number.to_string()))
            }
            Declaration::Constant(name, value) => emit!(self, "const {name} = {value}u;"),
            Declaration::Flag(name, value) => emit!(self, "const {name} = {value};"),
            Declaration::Alias(name, wgsl_type) => emit!(self, "alias {name} = {};", wgsl_type.0),
            Declaration::Uniform(name, wgsl_type) => {
                self.fields += &format!("{name}: {}, ", wgsl_type.0)
            }
            Declaration::Raw { name, wgsl_type, writable } => {
                let (name, wgsl_type) = (name.to_string(), wgsl_type.0.into());
                self.bindings.push(Binding { name, wgsl_type, unit: None, writable })
            }
            Declaration::Position { name, rank } => {
                drop(access::position(self, &name.to_string(), rank, false))
            }
            Declaration::Input(input) => access::input(self, input),
            Declaration::Output { name, dtype, wide } => access::output(self, name, dtype, wide),
            Declaration::Binary(name, op, dtype) => expression::print_binary(self, name, op, dtype),
            Declaration::Cast(name, from, to) => expression::print_cast(self, name, from, to),
            Declaration::Expression { ref expr, result } => expression::print(self, expr, result),
            Declaration::Pass(name, ref pass) => expression::print_pass(self, name, pass),
            Declaration::Finish { wide, result, epilogue } => {
                expression::print_finish(self, result, wide, epilogue)
            }
        }
    }

    fn link(&mut self) {
        let mut unused: Vec<_> = LIBRARY
            .iter()
            .flat_map(|file| file.split("\n\n"))
            .filter_map(|paragraph| {
                let function = &paragraph[paragraph.find("fn ")?..];
                Some((&function[3..=function.find('(')?], function))
            })
            .collect();
        let mut searched = 0;
        while searched < self.text.len() {
            let fresh = searched..self.text.len();
            searched = fresh.end;
            unused.retain(|(call, function)| {
                let text = &self.text[fresh.clone()];
                let called = text.match_indices(call).any(|(at, _)| {
                    !text[..at].ends_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
                });
                if called {
                    emit!(self, "{function}");
                }
                !called
            });
        }
    }
}

pub fn print(shader: &Shader, threads: usize, extra: &dyn Fn(&mut String)) -> Listing {
    let mut source = Source { fences_calls: shader.cx.device.is_swiftshader, ..Source::default() };
    shader.declarations.iter().for_each(|declaration| source.declare(declaration));
    extra(&mut source.text);
    // WGSL lets `unpack2x16float` lose subnormals, infinities and NaN. NVIDIA's keeps them.
    emit!(source, "const WIDENS_EXACTLY = {};", shader.cx.device.is_nvidia);
    emit!(source.text, "struct Uniforms {{ {} }}", source.fields);
    source.link();
    let Source { mut text, bindings, .. } = source;
    super::unroll::unroll(&mut text);
    let has_storage_barrier = text.contains("storageBarrier");
    Listing {
        code: text.into(),
        bindings,
        threads,
        subgroups: shader.subgroups,
        has_storage_barrier,
    }
}
