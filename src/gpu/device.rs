//! Requests the GPU device, and holds its queue, pools and caches.

use super::batch::{Batch, FULL_WORK};
use super::cache::Cache;
use super::host::{self, HostDevice, HostQueue};
use super::merge::Merged;
use super::pool::{Allocation, Buffer, Pool};
use super::shader::Pipeline;
use super::status::Status;
use super::uniforms::Uniforms;
use crate::error::Result;
use crate::{bail, ensure, error};
use serde::Serialize;
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use wasm_bindgen::{JsCast, JsValue};
use wgpu::Features;

#[derive(Clone, Debug, Serialize)]
pub struct Info {
    pub name: String,
    pub features: Vec<&'static str>,
    pub limits: Limits,
}

/// The limits that matter to computing, under WebGPU's names.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Limits {
    pub max_buffer_size: u64,
    pub max_storage_buffer_binding_size: u64,
    pub max_storage_buffers_per_shader_stage: u32,
    pub max_compute_workgroup_storage_size: u32,
    pub max_compute_invocations_per_workgroup: u32,
    pub max_compute_workgroups_per_dimension: u32,
}

/// Refuses a device that offers less than the kernels need, which is what WebGPU promises even in
/// compatibility mode.
fn check_limits(limits: &wgpu::Limits) -> Result<()> {
    let needs = [
        ("maxComputeInvocationsPerWorkgroup", limits.max_compute_invocations_per_workgroup, 128),
        ("maxComputeWorkgroupSizeX", limits.max_compute_workgroup_size_x, 128),
        ("maxComputeWorkgroupStorageSize", limits.max_compute_workgroup_storage_size, 16384),
        ("maxStorageBuffersPerShaderStage", limits.max_storage_buffers_per_shader_stage, 8),
    ];
    for (name, offered, needed) in needs {
        ensure!(
            offered >= needed,
            Unsupported,
            "this GPU's {name} is {offered}, but the kernels need {needed}"
        );
    }
    Ok(())
}

/// The optional features to request. `shader-f16` is only for users' own shaders.
const FEATURES: [(Features, &str); 3] = [
    (Features::SHADER_F16, "shader-f16"),
    (Features::SUBGROUP, "subgroups"),
    (Features::TIMESTAMP_QUERY, "timestamp-query"),
];

#[derive(Clone)]
pub struct Device(Rc<State>);

pub struct State {
    pub(super) raw: wgpu::Device,
    queue: wgpu::Queue,
    pub(super) features: Features,
    /// About how many workgroups make progress at once.
    pub(super) cores: usize,
    pub(super) is_swiftshader: bool,
    pub(super) is_nvidia: bool,
    /// Whether WGSL has `dot4I8Packed`.
    pub(super) has_packed_dot: bool,
    pub(super) pool: RefCell<Pool>,
    pub(super) staging: RefCell<Option<Rc<Allocation>>>,
    /// The bytes of weights that have been written since the last submit.
    pub(super) unsubmitted_bytes: Cell<usize>,
    pub(super) is_sweeping: Cell<bool>,
    pub(super) pipelines: RefCell<Cache<Rc<Pipeline>>>,
    pub(super) merged: RefCell<Cache<Merged>>,
    pub(super) bind_groups: RefCell<Cache<JsValue>>,
    pub(super) uniforms: RefCell<Uniforms>,
    pub(super) batch: RefCell<Batch>,
    /// While a session runs, the number of dispatches at which the batch is submitted.
    pub(super) held_until: Cell<Option<usize>>,
    /// The multiply-adds at which the batch is submitted.
    pub(super) work_limit: Cell<u64>,
    /// The number of dispatches so far.
    pub(super) recorded: Cell<u64>,
    /// The checks of all work since the last `synchronize`.
    pub(super) unreported: RefCell<Status>,
    /// Why the device was lost.
    pub(super) lost: Rc<OnceCell<String>>,
    last_id: Cell<u64>,
    info: Info,
}

impl std::ops::Deref for Device {
    type Target = State;
    fn deref(&self) -> &State {
        &self.0
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl Device {
    /// Must be called where wgpu finds `navigator.gpu`: see `withWebGpu` in `pkg-template/webgpu.ts`.
    pub async fn request() -> Result<Self> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
        let power_preference = wgpu::PowerPreference::HighPerformance;
        let options = wgpu::RequestAdapterOptions { power_preference, ..Default::default() };
        let Ok(adapter) = instance.request_adapter(&options).await else {
            bail!(Unsupported, "WebGPU offers no adapter here");
        };
        let wanted = FEATURES.iter().fold(Features::empty(), |all, (one, _)| all | *one);
        let descriptor = wgpu::DeviceDescriptor {
            required_features: wanted & adapter.features(),
            required_limits: adapter.limits(),
            ..Default::default()
        };
        let (raw, queue) = adapter
            .request_device(&descriptor)
            .await
            .map_err(|cause| error!(Unsupported, "WebGPU gave no device: {cause}"))?;

        let host: &HostDevice = raw.as_webgpu().expect("WebGPU is the back end").unchecked_ref();
        let lost = Rc::new(OnceCell::new());
        let loss = js_sys::Promise::resolve(&host::property(host, "lost"));
        let reason = lost.clone();
        wasm_bindgen_futures::spawn_local(async move {
            let loss = wasm_bindgen_futures::JsFuture::from(loss).await.unwrap_or_default();
            reason.get_or_init(|| host::text(&loss, "message"));
        });
        // A wrapped adapter may grant less than it was asked for.
        let (features, limits) = (raw.features(), raw.limits());
        check_limits(&limits).inspect_err(|_| raw.destroy())?;
        // Workgroups have one dimension, so its limit bounds their size too.
        let invocations =
            limits.max_compute_invocations_per_workgroup.min(limits.max_compute_workgroup_size_x);
        let granted = FEATURES.iter().filter(|(feature, _)| features.contains(*feature));
        let info = Info {
            name: adapter_name(&host.adapter_info()),
            features: granted.map(|(_, name)| *name).collect(),
            limits: Limits {
                max_buffer_size: limits.max_buffer_size,
                max_storage_buffer_binding_size: limits.max_storage_buffer_binding_size,
                max_storage_buffers_per_shader_stage: limits.max_storage_buffers_per_shader_stage,
                max_compute_workgroup_storage_size: limits.max_compute_workgroup_storage_size,
                max_compute_invocations_per_workgroup: invocations,
                max_compute_workgroups_per_dimension: limits.max_compute_workgroups_per_dimension,
            },
        };
        let is_nvidia = host::text(&host.adapter_info(), "vendor") == "nvidia";
        // WebGPU does not report the cores. NVIDIA's GPUs are all discrete, and most others share a
        // chip with the CPU.
        let cores = if is_nvidia { 132 } else { 24 };
        let is_swiftshader = host::text(&host.adapter_info(), "architecture") == "swiftshader";
        Ok(Self(Rc::new(State {
            raw,
            queue,
            features,
            cores,
            is_swiftshader,
            is_nvidia,
            has_packed_dot: instance
                .wgsl_language_features()
                .contains(wgpu::WgslLanguageFeatures::Packed4x8IntegerDotProduct),
            pool: RefCell::default(),
            staging: RefCell::default(),
            unsubmitted_bytes: Cell::new(0),
            is_sweeping: Cell::new(false),
            pipelines: RefCell::default(),
            merged: RefCell::default(),
            bind_groups: RefCell::default(),
            uniforms: RefCell::default(),
            batch: RefCell::default(),
            held_until: Cell::new(None),
            work_limit: Cell::new(FULL_WORK),
            recorded: Cell::new(0),
            unreported: RefCell::default(),
            lost,
            last_id: Cell::new(0),
            info,
        })))
    }

    pub fn info(&self) -> &Info {
        &self.info
    }

    pub fn limits(&self) -> &Limits {
        &self.info.limits
    }

    pub fn is_lost(&self) -> bool {
        self.lost.get().is_some()
    }

    /// The `GPUDevice`.
    pub fn js_device(&self) -> JsValue {
        JsValue::clone(self.host())
    }

    /// A new id, which names a pipeline or an allocation in cache keys. Later ids are greater.
    pub(super) fn next_id(&self) -> u64 {
        self.last_id.update(|id| id + 1);
        self.last_id.get()
    }

    pub(super) fn check_alive(&self) -> Result<()> {
        let Some(reason) = self.lost.get() else { return Ok(()) };
        bail!(
            DeviceLost,
            "the GPU device was lost ({reason}); init({{ gpu: true }}) gets a new one"
        )
    }

    /// Only one device is alive at a time, so a buffer of any other device is reported as lost.
    pub(super) fn check_owns(&self, buffer: &Buffer) -> Result<()> {
        buffer.device().check_alive()?;
        ensure!(buffer.device() == self, DeviceMismatch, "the tensor is on another GPU device");
        Ok(())
    }

    pub(super) fn host(&self) -> &HostDevice {
        self.raw.as_webgpu().expect("WebGPU is the only back end").unchecked_ref()
    }

    pub(super) fn host_queue(&self) -> &HostQueue {
        self.queue.as_webgpu().expect("WebGPU is the only back end").unchecked_ref()
    }
}

/// Browsers hide the model's name and give only its maker and family.
fn adapter_name(info: &JsValue) -> String {
    let [vendor, family, model, description] =
        ["vendor", "architecture", "device", "description"].map(|part| host::text(info, part));
    // Dawn's own description names only the driver.
    let name = match (model.is_empty() || model.starts_with("0x"), description.is_empty()) {
        (false, _) => model.replace('-', " "),
        (true, false) => description,
        (true, true) => format!("{vendor} {family}"),
    };
    if name.trim().is_empty() { "WebGPU adapter".into() } else { name.trim().into() }
}
