//! Encodes a batch's dispatches as one compute pass, with cached bind groups.

use super::Device;
use super::cache::Key;
use super::compiled_step::Launch;
use super::host::{Descriptor, HostPass};
use super::merge::Chain;
use super::pool::Allocation;
use super::shader::Program;
use js_sys::Array;
use std::hash::Hasher;
use std::ops::Range;
use std::rc::Rc;
use wasm_bindgen::JsValue;

pub struct Dispatch {
    pub launch: Rc<Launch>,
    /// Its part of the batch's buffers.
    pub buffers: Range<usize>,
    /// Where its uniforms start, in words.
    pub uniforms: usize,
    /// Whether it may be [merged](super::merge) with its neighbours.
    pub may_merge: bool,
    /// The length of its result, if no other dispatch writes any of that.
    pub result_len: Option<usize>,
}

struct Encoder<'a> {
    device: &'a Device,
    pass: &'a HostPass,
    uniforms: &'a Allocation,
    /// The id of the program that is set.
    current: Option<u64>,
    key: Key,
}

impl Device {
    pub(super) fn encode(
        &self,
        pass: &HostPass,
        mut dispatches: &[Dispatch],
        buffers: &[Rc<Allocation>],
        uniforms: &Allocation,
    ) {
        let key = Key::with_capacity(64);
        let mut encoder = Encoder { device: self, pass, uniforms, current: None, key };
        let mut chain = Chain::new(self, buffers);
        while !dispatches.is_empty() {
            let merged = chain.merge_first(dispatches);
            let parts;
            (parts, dispatches) = dispatches.split_at(chain.len());
            if let Some(program) = merged {
                encoder.dispatch(&program, parts, &chain.buffers, [chain.groups(), 1]);
                continue;
            }
            for part @ Dispatch { launch, .. } in parts {
                let (program, _) = self.compiled(&launch.pipeline);
                let own = &buffers[part.buffers.clone()];
                encoder.dispatch(program, std::slice::from_ref(part), own, launch.grid);
            }
        }
    }
}

impl Encoder<'_> {
    fn dispatch(
        &mut self,
        program: &Program,
        parts: &[Dispatch],
        buffers: &[Rc<Allocation>],
        [columns, rows]: [u32; 2],
    ) {
        if self.current.replace(program.id) != self.current {
            self.pass.set_pipeline(&program.pipeline);
        }
        let Self { device, uniforms, key, .. } = self;
        key.clear();
        key.write_u64(program.id);
        key.write_u64(uniforms.id);
        parts.iter().for_each(|part| key.write_usize(part.uniforms));
        buffers.iter().for_each(|buffer| key.write_u64(buffer.id));
        let create = || bind_group(device, program, parts, uniforms, buffers);
        self.pass.set_bind_group(0, device.bind_groups.borrow_mut().get_or_insert(key, &create));
        self.pass.dispatch(columns, rows);
    }
}

fn bind_group(
    device: &Device,
    program: &Program,
    parts: &[Dispatch],
    uniforms: &Allocation,
    buffers: &[Rc<Allocation>],
) -> JsValue {
    let (descriptor, entries) = (Descriptor::new(), Array::new());
    let all = parts.iter().map(|_| uniforms).chain(buffers.iter().map(Rc::as_ref));
    for (binding, buffer) in all.enumerate() {
        let (entry, resource) = (Descriptor::new(), Descriptor::new());
        resource.set_buffer(buffer.host());
        if let Some(part) = parts.get(binding) {
            resource.set_offset(4 * part.uniforms);
            resource.set_size(4 * part.launch.place_len());
        }
        entry.set_binding(binding);
        entry.set_resource(&resource);
        entries.push(&entry);
    }
    descriptor.set_layout(&program.layout);
    descriptor.set_entries(&entries);
    device.host().create_bind_group(&descriptor)
}
