//! The runtime's one GPU device.

use super::{HostBytes, Storage};
use crate::error::Result;
use crate::kernel::Step;
use crate::{ensure, error, gpu};
use js_sys::Uint8Array;
use std::cell::RefCell;
use std::rc::Rc;

pub use gpu::{Compiling, LastBuffers, Memo};

thread_local! {
    static DEVICE: RefCell<Option<gpu::Device>> = const { RefCell::new(None) };
}

pub fn adopt(device: gpu::Device) {
    DEVICE.set(Some(device));
}

/// The device that `init` last started, even if it has been lost since.
pub fn latest() -> Option<gpu::Device> {
    DEVICE.with_borrow(Clone::clone)
}

/// The bytes of the GPU buffers that are kept for reuse.
pub fn pooled_bytes() -> u64 {
    latest().map_or(0, |device| device.pooled_bytes())
}

pub fn device() -> Result<gpu::Device> {
    let refusal = || error!(NotInitialized, "WebGPU is not started; call `init({{ gpu: true }})`");
    let device = latest().ok_or_else(refusal)?;
    check_alive(&device)?;
    Ok(device)
}

fn check_alive(device: &gpu::Device) -> Result<()> {
    ensure!(
        !device.is_lost(),
        DeviceLost,
        "the GPU device was lost, and its tensors with it; `init({{ gpu: true }})` gets a new one"
    );
    Ok(())
}

/// Refuses GPU storage whose device is gone.
pub fn check_storage(storage: &Storage) -> Result<()> {
    match storage.as_prefix() {
        Some(prefix) => check_storage(&prefix.padded()),
        None => storage.buffer().map_or(Ok(()), |buffer| check_alive(buffer.device())),
    }
}

pub fn upload(bytes: &[u8]) -> Result<Storage> {
    Ok(Storage::on_gpu(device()?.upload_bytes(bytes)?))
}

/// Whether GPU storage is on a live device, and is not known to have failed.
pub fn is_usable(storage: &Storage) -> bool {
    storage.buffer().is_ok_and(|buffer| !buffer.device().is_lost() && !buffer.has_failed())
}

/// Whether one buffer can be this long.
pub fn fits(bytes: u64) -> bool {
    latest().is_some_and(|device| device.check_fits(bytes).is_ok())
}

/// Storage with unspecified contents, for [`write`].
pub fn allocate_upload(bytes: usize) -> Result<Storage> {
    device()?.allocate_upload(bytes).map(Storage::on_gpu)
}

/// Fills a piece of storage that nothing has read yet. `offset` is a multiple of 4.
pub fn write(storage: &mut Storage, offset: usize, bytes: &[u8]) -> Result<()> {
    check_storage(storage)?;
    device()?.write_piece(storage.buffer_mut()?, offset, bytes)
}

/// As [`download`], but the bytes stay outside wasm memory.
pub async fn read_to_host(storage: &Storage) -> Result<Rc<dyn HostBytes>> {
    let buffer = storage.buffer()?;
    Ok(Rc::new(buffer.device().read(buffer).await?))
}

impl HostBytes for Uint8Array {
    fn byte_len(&self) -> u64 {
        self.length().into()
    }

    fn read(&self, offset: u64, target: &mut [u8]) {
        self.subarray(offset as u32, offset as u32 + target.len() as u32).copy_to(target);
    }

    fn slice(&self, offset: u64, len: u64) -> Rc<dyn HostBytes> {
        Rc::new(self.subarray(offset as u32, (offset + len) as u32))
    }
}

/// Chooses a step's shaders, or refuses it.
pub fn prepare(step: &Step, memo: &Memo) -> Result<()> {
    device()?.prepare(step, memo).map(drop)
}

/// Storage with unspecified contents, for [`run_into`].
pub fn allocate(bytes: u64) -> Result<Storage> {
    device()?.allocate_output(bytes).map(Storage::on_gpu)
}

/// The same buffer, with a status of its own. It must not outlive the storage that owns the buffer.
pub fn alias(storage: &Storage) -> Result<Storage> {
    check_storage(storage)?;
    Ok(Storage::on_gpu(storage.buffer()?.alias()))
}

fn buffers<'a>(inputs: &[&'a Storage]) -> Result<Vec<&'a gpu::Buffer>> {
    let mut buffers = Vec::with_capacity(inputs.len());
    for storage in inputs {
        buffers.push(storage.buffer()?);
    }
    Ok(buffers)
}

pub fn run(
    step: &Step,
    memo: &Memo,
    inputs: &[&Storage],
    last: Option<&LastBuffers>,
) -> Result<Storage> {
    Ok(Storage::on_gpu(device()?.run(step, memo, &buffers(inputs)?, last)?))
}

pub fn run_into(step: &Step, memo: &Memo, inputs: &[&Storage], output: &mut Storage) -> Result<()> {
    device()?.run_into(step, memo, &buffers(inputs)?, output.buffer_mut()?)
}

pub async fn download(storage: &Storage) -> Result<Storage> {
    let buffer = storage.buffer()?;
    let bytes = buffer.device().read(buffer).await?;
    let mut copy = Storage::on_cpu(storage.len(), 1)?;
    bytes.copy_to(copy.bytes_mut()?);
    Ok(copy)
}

/// The milliseconds that the GPU spends on the steps that `work` runs.
pub async fn time(work: &mut dyn FnMut() -> Result<()>) -> Result<f64> {
    device()?.time(work)?.await
}

/// While this lives, steps are submitted as those of a session's run.
pub struct Hold(gpu::Device);

impl Hold {
    pub fn new() -> Result<Self> {
        let device = device()?;
        device.hold(true);
        Ok(Self(device))
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.hold(false);
    }
}
