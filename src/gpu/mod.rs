//! The WebGPU device: the only user of wgpu.
//!
//! [`Device::run`] hands a new step to one of `kernels`, which describes its dispatches with
//! `shader`. They are cached as a `compiled_step`, and each run adds them to a `batch`, which is
//! submitted later: `encode` makes its pass, and `merge` joins its small dispatches. Buffers come
//! from the `pool`. Each carries the `status` of the work that filled it, which `transfer` checks
//! before it hands out any bytes.

#[macro_use]
mod wgsl;

mod batch;
mod cache;
mod compiled_step;
mod device;
mod encode;
mod host;
mod kernels;
mod merge;
mod pool;
mod shader;
mod staging;
mod status;
mod transfer;
mod uniforms;

pub use compiled_step::{Compiling, Memo};
pub use device::{Device, Info, Limits};
pub use pool::{Buffer, LastBuffers};
