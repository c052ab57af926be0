//! Making, reading, writing and freeing tensors. Functions that make one find its dtype, shape and
//! device at the start of the frame, and give the address of its description.

use super::frame::{self, Reader};
use super::handles::{self, Handle};
use crate::dtype::DType;
use crate::error::Result;
use crate::runtime::{Device, Tensor, check_all_fit, check_bools, check_new};
use crate::shape::{Dim, List, Spec};
use crate::{ensure, heap};
use js_sys::Uint8Array;
use std::rc::Rc;
use wasm_bindgen::prelude::*;

pub fn make(
    name: &str,
    make: &dyn Fn(Spec, Device, &mut Reader) -> Result<Tensor>,
) -> Result<usize> {
    let made = frame::read(|reader| {
        let (spec, device) = (reader.spec(false)?, reader.device()?);
        make(spec, device, reader)?.sent_to(device)
    });
    frame::give([made.map_err(|error| error.within(name))?])
}

fn check_count(spec: &Spec, device: Device, given: usize) -> Result<()> {
    let wanted = check_new(spec, device)? as u64 * if spec.dtype.is_complex() { 2 } else { 1 };
    ensure!(
        given as u64 == wanted,
        ShapeMismatch,
        "data has {given} values, but shape {} takes {wanted}",
        List(&spec.shape)
    );
    Ok(())
}

/// `bytes` holds exactly the elements of `spec`.
pub fn from_js_bytes(spec: Spec, bytes: &Uint8Array, device: Device) -> Result<Tensor> {
    let is_bool = spec.dtype == DType::Bool;
    #[cfg(webgpu)]
    if device == Device::WebGpu && !is_bool {
        check_new(&spec, device)?;
        let buffer = crate::runtime::webgpu::device()?.upload(bytes)?;
        return Ok(Tensor { spec, storage: Rc::new(crate::runtime::Storage::on_gpu(buffer)) });
    }
    let filled = Tensor::filled_by(spec, &mut |target| {
        bytes.copy_to(target);
        if is_bool { check_bools(target) } else { Ok(()) }
    });
    filled?.sent_to(device)
}

/// `source` is the position in [`DType::ALL`] of the type that `bytes` holds.
#[wasm_bindgen(js_name = tensorFromBytes)]
pub fn tensor_from_bytes(bytes: &Uint8Array, source: usize) -> Result<usize> {
    make("tensor", &|spec, device, _| {
        let source = DType::ALL[source];
        let count = bytes.length() as usize / source.size();
        check_count(&spec, device, count)?;
        if source == DType::Bool {
            // Such bytes come only from a file, in which any byte but 0 is true.
            return Tensor::filled_by(spec, &mut |target| {
                bytes.copy_to(target);
                Ok(())
            });
        }
        let element = match spec.dtype {
            DType::C64 if source.is_float() => DType::F32,
            DType::C128 if source.is_float() => DType::F64,
            DType::F16 | DType::BF16 if source == DType::U16 => source,
            DType::Bool if source == DType::U8 => source,
            dtype => dtype,
        };
        if element == source {
            return from_js_bytes(spec, bytes, device);
        }
        let flat = from_js_bytes(Spec::new(source, &[Dim::from(count)]), bytes, Device::Cpu)?;
        check_all_fit(flat.storage.bytes()?, source, element)?;
        Ok(Tensor { spec, storage: flat.cast(element)?.storage })
    })
}

/// After the dtype, shape and device, the frame holds `count` values.
#[wasm_bindgen(js_name = tensorFromValues)]
pub fn tensor_from_values(count: usize) -> Result<usize> {
    make("tensor", &|spec, device, reader| {
        check_count(&spec, device, count)?;
        let (dtype, name) = (spec.dtype, "an element of data");
        Tensor::from_scalars(spec, &mut || {
            let value = reader.scalar(name)?;
            value.check_fits(dtype, name).map(|()| value)
        })
    })
}

/// After the dtype, shape and device, the frame holds the value.
#[wasm_bindgen]
pub fn full(name: &str) -> Result<usize> {
    make(name, &|spec, device, reader| Tensor::full(spec, reader.scalar("value")?, device))
}

/// After the dtype, shape and device, the frame holds start, stop and step. The shape is not used.
#[wasm_bindgen]
pub fn arange() -> Result<usize> {
    make("arange", &|spec, _, reader| {
        let bounds = [reader.scalar("start")?, reader.scalar("stop")?, reader.scalar("step")?];
        Tensor::arange(bounds, spec.dtype)
    })
}

/// The tensor's value with the frame's dtype, on its device; its shape is not used.
#[wasm_bindgen]
pub fn convert(handle: Handle, name: &str) -> Result<usize> {
    make(name, &|spec, _, _| handles::get(handle)?.cast(spec.dtype))
}

#[wasm_bindgen]
pub fn dispose(handle: Handle) {
    handles::remove(handle);
}

/// A number that only tensors with this storage share, the storage's size in bytes, and its number
/// of rows. The tensor is the start of each row.
#[wasm_bindgen(js_name = storageOf)]
pub fn storage_of(handle: Handle) -> Result<Box<[usize]>> {
    let storage = handles::get(handle)?.storage;
    Ok(Box::new(match storage.as_prefix().map(|prefix| prefix.cache()) {
        Some((id, rows)) => [id, rows.count * rows.capacity * rows.dtype.size(), rows.count],
        None => [Rc::as_ptr(&storage) as usize, storage.len(), 1],
    }))
}

/// The CPU tensor's bytes in wasm memory, unless they have gaps. They must be read before the next call.
#[wasm_bindgen(js_name = lendBytes)]
pub fn lend_bytes(handle: Handle) -> Result<Option<Uint8Array>> {
    let storage = handles::get(handle)?.storage;
    if storage.as_prefix().is_some() {
        return Ok(None);
    }
    let bytes = storage.bytes().map_err(|error| error.within("dataSync"))?;
    // SAFETY: the handle keeps the storage, and nothing runs here that could change it or grow memory.
    Ok(Some(unsafe { Uint8Array::view(bytes) }))
}

/// `target` is as long as the CPU tensor's bytes.
#[wasm_bindgen(js_name = readInto)]
pub fn read_into(handle: Handle, target: &Uint8Array) -> Result<()> {
    let (storage, mut start) = (handles::get(handle)?.storage, 0);
    let read = match storage.as_prefix() {
        Some(prefix) => prefix.each_row(&mut |row| {
            target.subarray(start, start + row.len() as u32).copy_from(row);
            start += row.len() as u32;
        }),
        None => storage.bytes().map(|bytes| target.copy_from(bytes)),
    };
    read.map_err(|error| error.within("dataSync"))
}

/// `bytes` is as long as the tensor's bytes.
#[wasm_bindgen]
pub fn write(handle: Handle, bytes: &Uint8Array) -> Result<()> {
    let written = handles::with(handle, |tensor| {
        let device = tensor.device();
        // Bools are checked after they are copied, and a refusal must leave the tensor as it was.
        let in_place = device == Device::Cpu && tensor.spec.dtype != DType::Bool;
        match Rc::get_mut(&mut tensor.storage).filter(|_| in_place) {
            Some(storage) => bytes.copy_to(storage.bytes_mut()?),
            None => {
                heap::check_reserve()?;
                *tensor = from_js_bytes(tensor.spec.clone(), bytes, device)?;
            }
        }
        Ok(())
    });
    written.map_err(|error| error.within("write"))
}
