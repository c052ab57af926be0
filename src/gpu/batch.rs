//! Collects dispatches and submits them together, as one compute pass.

use super::Device;
use super::compiled_step::Launch;
use super::encode::Dispatch;
use super::host::{self, HostBuffer, object};
use super::merge::MOST_PARTS;
use super::pool::{Allocation, Buffer, Purpose};
use super::status::{Check, Status};
use super::transfer::collect;
use crate::bail;
use crate::error::{Code, Result};
use crate::kernel::Rule;
use js_sys::Array;
use std::rc::Rc;
use wasm_bindgen::JsValue;
use wasm_bindgen_futures::{JsFuture, spawn_local};

/// A batch is submitted once it has this many dispatches or output bytes, so that the GPU works
/// while the caller records more. A submit costs the host as much as ten dispatches.
const FULL_DISPATCHES: usize = 128;
const FULL_BYTES: usize = 256 << 20;
/// A session's run is submitted at these counts, the first once and the second from then on.
const RUN_DISPATCHES: [usize; 2] = [32, 160];
/// A batch is also submitted once it has this many multiply-adds, since drivers reset a GPU that
/// spends seconds on one submit. A weak laptop does them in about a tenth of a second.
pub const FULL_WORK: u64 = 1 << 33;
/// A session's run that has this many before its first submit does not leave the GPU waiting for it.
/// Each submit after that may be four times as long.
const FIRST_WORK: u64 = 1 << 29;
pub const FAULT_BYTES: usize = 16;

#[derive(Default)]
pub struct Batch {
    dispatches: Vec<Dispatch>,
    buffers: Vec<Rc<Allocation>>,
    /// The buffers in which kernels report faults, such as an index out of range, each with the
    /// check that waits for its report.
    faults: Vec<(Buffer, Check)>,
    bytes: usize,
    work: u64,
    /// The checks of the allocations and pipelines in use. If one fails, that is the batch's error.
    causes: Status,
    check: Check,
}

impl Device {
    /// Adds a dispatch to the open batch, and makes `status` depend on that batch.
    pub(super) fn record(
        &self,
        launch: &Rc<Launch>,
        repeat: usize,
        mut buffers: Vec<Rc<Allocation>>,
        result_len: Option<usize>,
        fault: Option<Buffer>,
        status: &mut Status,
    ) {
        let uniforms = loop {
            if let Some(place) = self.uniforms.borrow_mut().place(launch, repeat) {
                break place;
            }
            self.flush();
            self.uniforms.borrow_mut().make_room(launch);
        };
        let batch = &mut *self.batch.borrow_mut();
        if batch.dispatches.is_empty() && !self.is_held() {
            self.flush_soon();
        }
        batch.causes.add(&self.compiled(&launch.pipeline).1);
        buffers.iter().for_each(|buffer| batch.causes.add(&buffer.created));
        let start = batch.buffers.len();
        batch.buffers.append(&mut buffers);
        batch.dispatches.push(Dispatch {
            launch: launch.clone(),
            buffers: start..batch.buffers.len(),
            uniforms,
            may_merge: launch.is_brief && self.is_held(),
            result_len,
        });
        self.recorded.update(|count| count + 1);
        status.add(&batch.check);
        if let Some(fault) = fault {
            let check = Check::default();
            status.add(&check);
            self.unreported.borrow_mut().add(&check);
            batch.faults.push((fault, check));
        }
    }

    /// A session holds the batch while it runs, so that its submits come at the same steps each time.
    pub fn hold(&self, held: bool) {
        // Without this, runs that nobody awaits would pile up in one batch.
        self.flush_if_full(0);
        self.held_until.set(held.then_some(RUN_DISPATCHES[0]));
        self.work_limit.set(if held { FIRST_WORK } else { FULL_WORK });
        if self.batch.borrow().dispatches.is_empty() {
            self.uniforms.borrow_mut().round += 1;
        } else if !held {
            // The submit is deferred, so that a read of the results can share it.
            self.flush_soon();
        }
    }

    pub(super) fn is_held(&self) -> bool {
        self.held_until.get().is_some()
    }

    fn flush_soon(&self) {
        let device = self.clone();
        spawn_local(async move { device.flush_unless_held() });
    }

    pub(super) fn flush_unless_held(&self) {
        if !self.is_held() {
            self.flush();
        }
    }

    pub(super) fn flush_if_full(&self, added_bytes: usize) {
        let mut batch = self.batch.borrow_mut();
        batch.bytes = batch.bytes.saturating_add(added_bytes);
        let count = batch.dispatches.len();
        let is_full = match (self.held_until.get(), batch.dispatches.last()) {
            // A single workgroup would most likely be merged with what follows it.
            (Some(due), Some(last)) if last.launch.grid[0] == 1 => {
                count.saturating_sub(MOST_PARTS) >= due
            }
            (Some(due), _) => count >= due,
            (None, _) => batch.bytes >= FULL_BYTES || count >= FULL_DISPATCHES,
        };
        drop(batch);
        if is_full {
            self.flush_part_of_run(FULL_WORK);
        }
    }

    /// Makes room for a launch with this many multiply-adds.
    pub(super) fn flush_if_long(&self, added_work: u64) {
        let limit = self.work_limit.get();
        if self.batch.borrow().work >= limit {
            self.flush_part_of_run(FULL_WORK.min(4 * limit));
        }
        let work = &mut self.batch.borrow_mut().work;
        *work = work.saturating_add(added_work);
    }

    fn flush_part_of_run(&self, next_work_limit: u64) {
        self.held_until.update(|due| due.map(|due| due.max(RUN_DISPATCHES[1])));
        self.work_limit.set(next_work_limit);
        self.flush();
    }

    pub fn flush(&self) {
        if !self.batch.borrow().dispatches.is_empty() {
            self.submit(None, None);
        }
    }

    /// Submits the open batch, followed by a copy of `source` if that is one of its results. Any
    /// other buffer is not copied, since its copy must not fail with the batch. Returns whether the
    /// copy was made.
    pub(super) fn flush_and_copy(&self, source: &Buffer, target: &mut Buffer) -> bool {
        let check = self.batch.borrow().check.clone();
        if !source.status.has(&check) || source.status.has_failed() {
            self.flush();
            return false;
        }
        self.batch.borrow_mut().causes.merge(&target.status);
        self.submit(None, Some([source, target]));
        target.status.add(&check);
        true
    }

    /// `timer` is a pair of timestamps and the buffer that they are resolved to.
    fn submit(&self, timer: Option<(&JsValue, &HostBuffer)>, copy: Option<[&Buffer; 2]>) {
        let Batch { dispatches, buffers, faults, mut causes, check, .. } = self.batch.take();
        self.unreported.borrow_mut().add(&check);
        let submitted = self.check_alive().and_then(|()| {
            let len = (FAULT_BYTES * faults.len()) as u64;
            let reports = (len > 0).then(|| self.allocate(len, Purpose::ReadBack)).transpose()?;
            reports.iter().for_each(|buffer| causes.merge(&buffer.status));
            let (written, scopes) = self.host().watch(Code::Internal, None, || {
                let uniforms = self.write_uniforms()?;
                causes.add(&uniforms.created);
                let encoder = self.host().create_command_encoder();
                faults.iter().for_each(|(fault, _)| encoder.clear(fault.allocation.host()));
                let pass = encoder.begin_pass(&pass_descriptor(timer.map(|(set, _)| set)));
                self.encode(&pass, &dispatches, &buffers, &uniforms);
                pass.end();
                timer.inspect(|(set, resolved)| encoder.resolve(set, 0, 2, resolved, 0));
                let encode_copy = |source: &Buffer, target: &Buffer, at: usize| {
                    let len = source.len().next_multiple_of(4);
                    let (source, target) = (source.allocation.host(), target.allocation.host());
                    let copied = encoder.copy(source, 0, target, at as u32, len);
                    copied.map_err(|cause| host::failure(Code::Internal, &cause))
                };
                for (position, (fault, _)) in faults.iter().enumerate() {
                    reports
                        .iter()
                        .try_for_each(|all| encode_copy(fault, all, position * FAULT_BYTES))?;
                }
                copy.map_or(Ok(()), |[source, target]| encode_copy(source, target, 0))?;
                self.host_queue().submit(&Array::of1(&encoder.finish()));
                Ok(())
            });
            written.map(|()| (scopes, reports.map(|reports| collect(Ok(reports)))))
        });
        if !self.is_held() {
            self.uniforms.borrow_mut().round += 1;
        }
        let fault_checks: Vec<_> = faults.into_iter().map(|(_, check)| check).collect();
        let device = self.clone();
        spawn_local(async move {
            let findings = async {
                causes.wait().await?;
                let (scopes, reports) = submitted?;
                scopes.wait().await.inspect_err(|_| device.uniforms.borrow_mut().distrust())?;
                check.settle(Ok(()));
                let Some(reports) = reports else { return Ok(Vec::new()) };
                reports.await.map(|bytes| bytes.to_vec())
            };
            let findings = findings.await;
            let findings = findings.as_ref().map_err(Clone::clone);
            check.settle(findings.clone().map(drop));
            for (check, at) in fault_checks.iter().zip((0..).step_by(FAULT_BYTES)) {
                check.settle(
                    findings.clone().and_then(|bytes| decode_fault(&bytes[at..][..FAULT_BYTES])),
                );
            }
        });
    }

    /// Resolves when all work so far is done; fails if any since the last call failed.
    pub fn synchronize(&self) -> impl Future<Output = Result<()>> + 'static + use<> {
        self.flush();
        self.finished(self.unreported.take())
    }

    fn finished(&self, status: Status) -> impl Future<Output = Result<()>> + use<> {
        let (device, done) = (self.clone(), JsFuture::from(self.host_queue().work_done()));
        async move {
            // Only a lost device rejects this, and `check_alive` says so.
            done.await.ok();
            let outcome = status.wait().await;
            device.check_alive().and(outcome)
        }
    }

    /// The milliseconds that the GPU spends on the steps that `work` records. Work that spans
    /// several submits is timed by the clock.
    pub fn time(
        &self,
        work: &mut dyn FnMut() -> Result<()>,
    ) -> Result<impl Future<Output = Result<f64>> + 'static + use<>> {
        self.flush();
        let mut status = Status::default();
        status.add(&self.batch.borrow().check);
        let mut start = host::now();
        let held = self.held_until.replace(Some(usize::MAX));
        self.work_limit.set(FULL_WORK);
        let recorded = work();
        self.held_until.set(held);
        recorded?;
        let is_one_submit = status.has(&self.batch.borrow().check);
        status.add(&self.batch.borrow().check);
        if is_one_submit {
            start = host::now();
        }
        let stamps = if is_one_submit && self.features.contains(wgpu::Features::TIMESTAMP_QUERY) {
            let resolved = self.allocate(16, Purpose::Timestamps)?;
            let descriptor = object(&[("type", &"timestamp".into()), ("count", &2.into())]);
            let set = self.host().create_query_set(&descriptor);
            self.submit(Some((&set, resolved.allocation.host())), None);
            set.destroy();
            Some(self.fetch(&resolved))
        } else {
            self.submit(None, None);
            None
        };
        let finished = self.finished(status);
        Ok(async move {
            finished.await?;
            let Some(stamps) = stamps else { return Ok(host::now() - start) };
            let [begin, end]: [u64; 2] = bytemuck::pod_read_unaligned(&stamps.await?.to_vec());
            Ok(end.saturating_sub(begin) as f64 / 1e6)
        })
    }
}

fn pass_descriptor(timestamps: Option<&JsValue>) -> JsValue {
    let Some(set) = timestamps else { return object(&[]) };
    let writes = object(&[
        ("querySet", set),
        ("beginningOfPassWriteIndex", &0.into()),
        ("endOfPassWriteIndex", &1.into()),
    ]);
    object(&[("timestampWrites", &writes)])
}

/// Reads what a kernel reported: 1 is an index out of range, 2 an integer that is too large, and 3
/// a broken [`Rule`].
fn decode_fault(report: &[u8]) -> Result<()> {
    let [failed, len, low, high]: [u32; 4] = bytemuck::pod_read_unaligned(report);
    if failed == 0 {
        return Ok(());
    }
    if failed == 3 {
        return Err(Rule::ALL[len as usize % Rule::ALL.len()].error());
    }
    if failed == 2 {
        bail!(
            LimitExceeded,
            "an integer sum or product does not fit 32 bits; ask for 64 with outputDataType: \"int64\""
        );
    }
    let index = i64::from(high) << 32 | i64::from(low);
    bail!(
        IndexOutOfRange,
        "gather or scatter: index {index} is out of range for an axis of size {len}"
    )
}
