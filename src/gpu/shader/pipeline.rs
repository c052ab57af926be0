//! Compiles shaders to pipelines, and caches them.

use super::Listing;
use crate::error::Code;
use crate::gpu::Device;
use crate::gpu::cache::Key;
use crate::gpu::host::object;
use crate::gpu::status::{Check, Status};
use crate::gpu::uniforms::Places;
use js_sys::{Array, JsString};
use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use wasm_bindgen::JsValue;
use wasm_bindgen_futures::JsFuture;

const COMPUTE_STAGE: u32 = 4;

/// A `GPUComputePipeline`, and the layout of its one bind group: uniforms first, and then storage.
pub struct Program {
    pub id: u64,
    pub pipeline: JsValue,
    pub layout: JsValue,
}

/// A shader, which is compiled in the background if a session plans it, or else when it first runs.
pub struct Pipeline {
    pub id: u64,
    /// It is the same for shaders that differ only in their epilogues.
    pub kernel: Vec<u32>,
    name: &'static str,
    pub listing: Listing,
    pub places: RefCell<Places>,
    /// The program, and whether WebGPU accepted it.
    compiled: OnceCell<(Program, Check)>,
    /// It passes when compiling in the background has ended, whatever the outcome.
    background: OnceCell<Check>,
}

impl Pipeline {
    pub fn has_failed(&self) -> bool {
        self.compiled.get().is_some_and(|(_, check)| check.has_failed())
    }

    fn writable(&self) -> Vec<bool> {
        self.listing.bindings.iter().map(|binding| binding.writable).collect()
    }
}

impl Device {
    /// The first `kernel_len` words of the key leave out the epilogue.
    pub(super) fn pipeline(
        &self,
        key: &Key,
        kernel_len: usize,
        name: &'static str,
        print: &dyn Fn() -> Listing,
    ) -> Rc<Pipeline> {
        let make = || {
            let (places, compiled, background) = Default::default();
            let (id, listing) = (self.next_id(), print());
            let kernel = key.words()[..kernel_len].to_vec();
            Rc::new(Pipeline { id, kernel, name, listing, places, compiled, background })
        };
        let mut known = self.pipelines.borrow_mut();
        let pipeline = known.get_or_insert(key, &make);
        if pipeline.has_failed() {
            *pipeline = make();
        }
        pipeline.clone()
    }

    /// The pipeline's program, which is compiled now unless that has been done.
    pub(in crate::gpu) fn compiled<'a>(&self, pipeline: &'a Pipeline) -> &'a (Program, Check) {
        pipeline.compiled.get_or_init(|| {
            let (program, scopes) = self.host().watch(Code::Internal, Some("internal"), || {
                let (descriptor, layout) = self.describe(
                    pipeline.name,
                    &pipeline.listing.module(),
                    1,
                    pipeline.writable(),
                );
                let pipeline = self.host().create_pipeline(&descriptor);
                Program { id: self.next_id(), pipeline, layout }
            });
            (program, Check::of(scopes.wait()))
        })
    }

    /// Starts to compile a pipeline beside others, and makes `ended` wait for that. One that WebGPU
    /// refuses is compiled again when it runs, which reports the error.
    pub(in crate::gpu) fn compile_ahead(&self, pipeline: &Rc<Pipeline>, ended: &mut Status) {
        if pipeline.compiled.get().is_some() {
            return;
        }
        ended.add(pipeline.background.get_or_init(|| {
            let own = pipeline.clone();
            let program = self.compile_later(own.name, own.listing.module(), 1, own.writable());
            Check::of(async move {
                if let Some(program) = program.await {
                    own.compiled.get_or_init(|| (program, Check::passed()));
                }
                Ok(())
            })
        }));
    }

    /// Compiles a shader without holding up any work. Gives `None` if WebGPU refuses it.
    pub(in crate::gpu) fn compile_later(
        &self,
        name: &str,
        code: JsString,
        uniforms: usize,
        writable: Vec<bool>,
    ) -> impl Future<Output = Option<Program>> + use<> {
        let ((pipeline, layout), scopes) = self.host().watch(Code::Internal, None, || {
            let (descriptor, layout) = self.describe(name, &code, uniforms, writable);
            (JsFuture::from(self.host().create_pipeline_later(&descriptor)), layout)
        });
        let id = self.next_id();
        async move {
            let pipeline = pipeline.await.ok()?;
            scopes.wait().await.ok().map(|()| Program { id, pipeline, layout })
        }
    }

    /// A pipeline's descriptor, and the layout of its bind group.
    fn describe(
        &self,
        name: &str,
        code: &JsString,
        uniforms: usize,
        writable: Vec<bool>,
    ) -> (JsValue, JsValue) {
        let (host, entries) = (self.host(), Array::new());
        let storage = |&writable| if writable { "storage" } else { "read-only-storage" };
        for kind in std::iter::repeat_n("uniform", uniforms).chain(writable.iter().map(storage)) {
            entries.push(&object(&[
                ("binding", &entries.length().into()),
                ("visibility", &COMPUTE_STAGE.into()),
                ("buffer", &object(&[("type", &kind.into())])),
            ]));
        }
        let label = ("label", &name.into());
        let group = host.create_bind_group_layout(&object(&[("entries", &entries)]));
        let layout = host.create_layout(&object(&[("bindGroupLayouts", &Array::of1(&group))]));
        let module = host.create_shader_module(&object(&[label, ("code", code)]));
        let stage = object(&[("module", &module), ("entryPoint", &"main".into())]);
        (object(&[label, ("layout", &layout), ("compute", &stage)]), group)
    }
}
