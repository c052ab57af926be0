//! Replaces `webgpu.rs` where there is only the CPU: in native tests, in fuzzing, and without the
//! feature `gpu`.

use super::{HostBytes, Storage};
use crate::bail;
use crate::error::Result;
use crate::kernel::Step;
use std::rc::Rc;

pub fn refuse<T>() -> Result<T> {
    bail!(Unsupported, "this build has no WebGPU; import \"opweave\" for that")
}

pub fn device() -> Result<()> {
    refuse()
}

pub fn upload(_: &[u8]) -> Result<Storage> {
    refuse()
}

pub fn is_usable(_: &Storage) -> bool {
    false
}

pub fn fits(_: u64) -> bool {
    false
}

pub fn allocate_upload(_: usize) -> Result<Storage> {
    refuse()
}

pub fn write(_: &mut Storage, _: usize, _: &[u8]) -> Result<()> {
    refuse()
}

pub async fn read_to_host(_: &Storage) -> Result<Rc<dyn HostBytes>> {
    refuse()
}

#[derive(Default)]
pub struct Memo(());

#[derive(Default)]
pub struct LastBuffers(());

#[derive(Default)]
pub struct Compiling(());

impl Compiling {
    pub fn start(&mut self, _: &Memo) {}

    pub async fn finish(&self) -> Result<()> {
        Ok(())
    }
}

pub fn prepare(_: &Step, _: &Memo) -> Result<()> {
    refuse()
}

pub fn run(_: &Step, _: &Memo, _: &[&Storage], _: Option<&LastBuffers>) -> Result<Storage> {
    refuse()
}

pub fn run_into(_: &Step, _: &Memo, _: &[&Storage], _: &mut Storage) -> Result<()> {
    refuse()
}

pub fn allocate(_: u64) -> Result<Storage> {
    refuse()
}

pub fn alias(_: &Storage) -> Result<Storage> {
    refuse()
}

pub async fn download(_: &Storage) -> Result<Storage> {
    refuse()
}

pub async fn time(_: &mut dyn FnMut() -> Result<()>) -> Result<f64> {
    refuse()
}

pub struct Hold;

impl Hold {
    pub fn new() -> Result<Self> {
        refuse()
    }
}
