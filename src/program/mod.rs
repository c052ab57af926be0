//! Programs: a graph, which is traced, imported or loaded, and the sessions that run it.
//!
//! A session cuts the graph into [`stages`] wherever it must look at data to go on; most graphs are
//! one stage. [`compile`] says what then happens to each.

mod check;
mod compile;
mod composite;
mod control;
mod execute;
pub mod explain;
pub mod features;
pub mod file;
mod fold_scale;
mod fold_sizes;
mod fuse;
mod graph;
mod inputs;
mod lower;
mod monitor;
mod narrow_weights;
mod optimize;
mod optional;
mod patterns;
mod planner;
mod random;
mod sequence;
mod session;
mod share;
mod signature;
mod stages;
mod steady;
mod supplied;
mod trace;
mod unplanned;
mod values;
mod weights;
mod widen_values;
mod workspace;

pub use check::{MAX_NESTING, check_graph};
pub use composite::{Composite, FindComposite, Need};
pub use graph::{Graph, Id, Node, Operation, Port, Type, Value, title};
pub use inputs::{FedInput, input_specs};
pub use monitor::{Monitor, Pause, Phase, finish_now};
pub use optional::OptionalInput;
pub use planner::Planner;
pub use session::{Session, gpu_refusals};
pub use supplied::Supplier;
pub use trace::Tracer;
pub use unplanned::Unplanned;
pub use weights::{CpuClaim, read_back};
