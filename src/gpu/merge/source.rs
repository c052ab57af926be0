//! Prints a chain's shader: its parts, each with names of its own, and an entry point that runs them.

use super::{Chain, Role, Route};
use crate::gpu::encode::Dispatch;
use crate::gpu::shader::{Lines, Unit, emit, module};
use js_sys::JsString;

impl Chain<'_> {
    pub(super) fn print(&self) -> JsString {
        let (mut code, mut body) = (String::new(), String::new());
        let (mut routes, mut subgroups) = (self.routes.iter(), false);
        // The copies of shared results that have been declared, and the first free workgroup.
        let (mut copies, mut free) = (Vec::new(), String::from("0u"));
        for (part, &(dispatch, role)) in self.parts.iter().enumerate() {
            let listing = &dispatch.launch.pipeline.listing;
            let (mut names, mut write_back) = (Vec::new(), String::new());
            for (binding, &route) in listing.bindings.iter().zip(&mut routes) {
                let name = match (route, binding.unit, role) {
                    (Route::Result(writer), Some(unit), _) => {
                        self.copy_of(writer, unit, &mut copies, &mut code, &mut body)
                    }
                    (Route::Buffer(at), Some(unit), Role::Shared { words }) if binding.writable => {
                        let name = self.copy_of(part, unit, &mut copies, &mut code, &mut body);
                        let len = words / usize::from(unit.words);
                        write_back = format!(
                            "workgroupBarrier();\nif id.x == 0u {{ {} {{ b{at}[i] = {name}[i]; }} }}",
                            each(&format!("min({len}u, arrayLength(&b{at}))"))
                        );
                        name
                    }
                    (Route::Buffer(at) | Route::Result(at), ..) => format!("b{at}"),
                };
                names.push((binding.name.as_str(), name));
            }
            rename(&String::from(&listing.code), [part, self.twin_of(part)], names, &mut code);
            emit!(code, "@group(0) @binding({part}) var<uniform> p{part}_u: p{part}_Uniforms;");

            subgroups |= listing.subgroups;
            let group = match role {
                Role::Apart => format!("id.x - ({free})"),
                Role::Shared { .. } => "0u".into(),
                Role::Beside(writer) => format!("g{writer};\nstorageBarrier()"),
            };
            if role == Role::Apart {
                free += &format!(" + p{part}_u.group_end");
            }
            let lanes = listing.lanes();
            emit!(body, "let g{part} = {group};");
            emit!(
                body,
                "if g{part} < p{part}_u.group_end {{ p{part}_run(g{part}, thread, {lanes}); }}"
            );
            emit!(body, "{write_back}");
        }
        for (at, (_, binding)) in self.users.iter().enumerate() {
            binding.declare(&mut code, self.parts.len() + at, &format!("b{at}"));
        }
        emit!(code, "const THREADS = p0_THREADS;");
        module(subgroups, &code.into(), &body)
    }

    /// The first part that has the same kernel but other workgroups, or else the part itself. The two
    /// can use the same workgroup memory, which lets more workgroups run at once.
    fn twin_of(&self, part: usize) -> usize {
        let (own, own_role) = self.parts[part];
        let is_twin = |&(other, role): &(&Dispatch, Role)| {
            [role, own_role] == [Role::Apart; 2]
                && other.launch.pipeline.kernel == own.launch.pipeline.kernel
        };
        self.parts.iter().position(is_twin).unwrap_or(part)
    }

    /// The name of a shared part's result, as an array of `unit`. The first such array is the one
    /// that the part writes, and others are copied from it.
    fn copy_of(
        &self,
        part: usize,
        unit: Unit,
        copies: &mut Vec<(usize, Unit)>,
        code: &mut String,
        body: &mut String,
    ) -> String {
        let known = copies.iter().position(|&own| own == (part, unit));
        let name = format!("shared{}", known.unwrap_or(copies.len()));
        let (None, Role::Shared { words }) = (known, self.parts[part].1) else { return name };
        let (count, len) = (unit.words, words / usize::from(unit.words));
        emit!(code, "var<workgroup> {name}: array<{unit}, {len}>;");
        if let Some(first) = copies.iter().position(|own| own.0 == part) {
            let width = copies[first].1.words;
            let word = |e| match width {
                1 => format!("shared{first}[i * {count} + {e}], "),
                _ => format!(
                    "shared{first}[(i * {count} + {e}) / {width}][(i * {count} + {e}) % {width}], "
                ),
            };
            let words: String = (0..count).map(word).collect();
            let gathered = Unit { words: count, ..copies[first].1 };
            emit!(
                body,
                "{} {{ {name}[i] = bitcast<{unit}>({gathered}({words})); }}",
                each(&format!("{len}u"))
            );
            emit!(body, "workgroupBarrier();");
        }
        copies.push((part, unit));
        name
    }
}

/// The head of a loop that shares `len` values of `i` among a workgroup's threads.
fn each(len: &str) -> String {
    format!("for (var i = thread; i < {len}; i += THREADS)")
}

/// Copies a part's code, with `p{part}_` before all that it declares, and with the given new names.
/// It uses its twin's workgroup variables, and so its twin's structs too.
fn rename<'a>(
    code: &'a str,
    [part, twin]: [usize; 2],
    mut names: Vec<(&'a str, String)>,
    copy: &mut String,
) {
    let is_separator = |c: char| !c.is_ascii_alphanumeric() && c != '_';
    // Each of these is a word, which may be empty, and the separator after it.
    let pieces = || {
        let pieces = code.split_inclusive(is_separator);
        pieces.map(|piece| piece.split_at(piece.find(is_separator).unwrap_or(piece.len())))
    };
    names.push(("u", format!("p{part}_u")));
    // Each piece, and the keyword that declares it, if there is one.
    let declared = || {
        let (mut depth, mut keyword) = (0, None);
        pieces().map(move |(word, separator)| {
            let own = keyword.take_if(|_| !word.is_empty());
            if depth == 0
                && matches!(word, "fn" | "const" | "alias" | "struct" | "private" | "workgroup")
            {
                keyword = Some(word);
            }
            depth += i32::from(separator == "{") - i32::from(separator == "}");
            (word, separator, own)
        })
    };
    for (word, _, keyword) in declared() {
        let owner = if matches!(keyword, Some("struct" | "workgroup")) { twin } else { part };
        names.extend(keyword.map(|_| (word, format!("p{owner}_{word}"))));
    }
    for (word, separator, keyword) in declared() {
        match (keyword, names.iter().find(|(old, _)| *old == word)) {
            (Some(_), _) => *copy += &format!("p{part}_{word}"),
            (None, renamed) => *copy += renamed.map_or(word, |(_, new)| new),
        }
        *copy += separator;
    }
}
