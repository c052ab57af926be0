//! Tracks whether the work that filled a buffer succeeded, which WebGPU reports only later.

use crate::error::Result;
use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::task::{Poll, Waker};
use wasm_bindgen_futures::spawn_local;

/// Beyond this, checks are folded into one, so that a long chain of steps stays linear in time.
const MAX_CHECKS: usize = 16;

/// The outcome of one allocation, batch or bounds test.
#[derive(Clone, Default)]
pub struct Check(Rc<Pending>);

#[derive(Default)]
struct Pending {
    outcome: OnceCell<Result<()>>,
    waiting: RefCell<Vec<Waker>>,
}

impl Check {
    pub fn of(outcome: impl Future<Output = Result<()>> + 'static) -> Self {
        let check = Self::default();
        let pending = check.clone();
        spawn_local(async move { pending.settle(outcome.await) });
        check
    }

    pub fn passed() -> Self {
        let check = Self::default();
        check.settle(Ok(()));
        check
    }

    pub fn settle(&self, outcome: Result<()>) {
        self.0.outcome.get_or_init(|| outcome);
        self.0.waiting.take().into_iter().for_each(Waker::wake);
    }

    pub fn has_passed(&self) -> bool {
        matches!(self.0.outcome.get(), Some(Ok(())))
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.0.outcome.get(), Some(Err(_)))
    }

    fn poll(&self, waker: &Waker) -> Poll<Result<()>> {
        let Some(outcome) = self.0.outcome.get() else {
            self.0.waiting.borrow_mut().push(waker.clone());
            return Poll::Pending;
        };
        Poll::Ready(outcome.clone())
    }
}

/// The checks that something depends on, causes before their effects. Most results depend on just
/// what their inputs do, and then share their list.
#[derive(Clone, Default)]
pub struct Status(Option<Rc<Vec<Check>>>);

impl Status {
    fn checks(&self) -> &[Check] {
        self.0.as_ref().map_or(&[], |checks| checks)
    }

    pub fn has(&self, check: &Check) -> bool {
        self.checks().iter().any(|known| Rc::ptr_eq(&known.0, &check.0))
    }

    pub fn add(&mut self, check: &Check) {
        if check.has_passed() || self.has(check) {
            return;
        }
        let checks = Rc::make_mut(self.0.get_or_insert_default());
        checks.retain(|known| !known.has_passed());
        if checks.len() == MAX_CHECKS {
            let folded = Self(Some(Rc::new(std::mem::take(checks))));
            checks.push(Check::of(folded.wait()));
        }
        checks.push(check.clone());
    }

    pub fn merge(&mut self, other: &Self) {
        match (&self.0, &other.0) {
            (Some(own), Some(checks)) if Rc::ptr_eq(own, checks) => {}
            (None, Some(checks)) if !checks.iter().all(Check::has_passed) => *self = other.clone(),
            _ => other.checks().iter().for_each(|check| self.add(check)),
        }
    }

    pub fn has_failed(&self) -> bool {
        self.checks().iter().any(Check::has_failed)
    }

    pub async fn wait(self) -> Result<()> {
        for check in self.checks() {
            std::future::poll_fn(|context| check.poll(context.waker())).await?;
        }
        Ok(())
    }
}
