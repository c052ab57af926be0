//! How the caller watches a compile or a run: progress, pauses, aborting, and timings.

use super::explain::KernelReport;
use crate::error::Result;
use crate::{error, heap};
use std::cell::RefCell;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};

/// Resolves when the work may go on, and fails to abort it.
pub type Pause = Pin<Box<dyn Future<Output = Result<()>>>>;

#[derive(Clone, Copy)]
pub enum Phase {
    /// Progress counts the nodes that are lowered.
    Plan,
    /// Progress counts the kernels whose weights are ready.
    Pack,
    /// Progress counts the kernels that have run.
    Run,
}

pub type Listener = dyn Fn(Phase, usize, usize) -> Option<Pause>;

#[derive(Default)]
pub struct Monitor {
    /// It is called with the phase, the work done and the total.
    pub listener: Option<Box<Listener>>,
    /// A clock in milliseconds. If there is one, each kernel is timed.
    pub clock: Option<fn() -> f64>,
    pub timings: RefCell<Vec<KernelReport>>,
}

impl Monitor {
    pub async fn tick(&self, phase: Phase, done: usize, total: usize) -> Result<()> {
        heap::check_reserve()?;
        match self.listener.as_ref().and_then(|listener| listener(phase, done, total)) {
            Some(pause) => pause.await,
            None => Ok(()),
        }
    }

    /// Whether the caller wants neither pauses nor timings.
    pub fn is_idle(&self) -> bool {
        self.listener.is_none() && self.clock.is_none()
    }

    /// The time in milliseconds, or 0 without a clock.
    pub fn now(&self) -> f64 {
        self.clock.map_or(0.0, |now| now())
    }

    /// A chance to pause or abort, with no progress to tell.
    pub async fn checkpoint(&self) -> Result<()> {
        self.tick(Phase::Plan, 0, 0).await
    }
}

/// The outcome of work that waits for nothing: on the CPU, and with no listener.
pub fn finish_now<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    match pin!(work).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(outcome) => outcome,
        Poll::Pending => Err(error!(Internal, "the work had to wait")),
    }
}
