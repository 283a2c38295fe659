//! The helpers of one function, which are started as threads need them.

use std::sync::{Mutex, MutexGuard, PoisonError};

use statemill_expr::Rounding;
use statemill_expr::blocks::LANES;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::stored::fingerprint;
use statemill_runtime::{Context, Error, Result};
use tempfile::TempDir;

use super::helper::Helper;
use super::loaded::{Code, Crash, Description, Request};
use crate::space::page::Page;
use crate::tally::avalanche::Order;

pub struct Pool {
    idle: Mutex<Vec<Helper>>,
    pub(super) code: Code,
    /// What the first helper loaded, and so every later one must.
    pub(super) description: Description,
    /// What messages call the function.
    pub(super) name: String,
    /// Where a C file's library lies.
    _folder: Option<TempDir>,
}

/// The use of one helper, which goes back to its pool at the end.
pub struct Lease<'a> {
    pool: &'a Pool,
    rounding: Rounding,
    helper: Option<Helper>,
}

impl Pool {
    /// Loads `code` once, to see what it is.
    ///
    /// # Safety
    ///
    /// This runs the code, as every later call does.
    pub(super) unsafe fn new(code: Code, folder: Option<TempDir>) -> Result<Self> {
        // SAFETY: the caller vouches for the code.
        let (_, description) = unsafe { Helper::start(&code, Monitor::of(&Context::new())) }?;
        Ok(Self { idle: Mutex::default(), code, description, name: String::new(), _folder: folder })
    }

    /// The digest of all the files that were loaded.
    pub(super) fn fingerprint(&self) -> Result<String> {
        let files = self.description.files.iter();
        let digests = files.map(|(path, ..)| Ok(fingerprint([std::fs::read(path)?])));
        Ok(fingerprint(digests.collect::<Result<Vec<_>>>()?))
    }

    pub fn lease(&self, rounding: Rounding) -> Lease<'_> {
        Lease { pool: self, rounding, helper: None }
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Helper>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take_helper(&self, monitor: Monitor) -> Result<Helper> {
        if let Some(helper) = self.idle().pop() {
            return Ok(helper);
        }
        // SAFETY: whoever made the pool vouched for the code.
        let (helper, description) = unsafe { Helper::start(&self.code, monitor) }?;
        if description.files != self.description.files {
            return Err(Error::input("its files have changed since it was loaded").at(&self.name));
        }
        Ok(helper)
    }

    /// Goes through the step of a `crash` again, one input at a time, to name the one at fault.
    fn blame(
        &self,
        request: Request,
        page: &Page,
        crash: Crash,
        monitor: Monitor,
    ) -> Result<Error> {
        let step = crash.index..request.indices.end.min(crash.index + request.step);
        let again = Request { indices: step.clone(), step: 1, ..request };
        let (_, arguments) = self.code.binding.as_ref().expect("it was called");
        let named = |index: u64| {
            let input = page.input(index as u32);
            let values = arguments.values(input).map(|(_, value)| value.to_string());
            format!("x = {input:#010x} (called with {})", Vec::from_iter(values).join(", "))
        };
        let mut columns = Vec::new();
        page.with_lanes(step.clone()).fill(None, &mut columns);
        let columns = Vec::from_iter(columns.iter().map(Vec::as_slice));
        Ok(Error::input(match self.take_helper(monitor)?.call(again, &columns, monitor)? {
            Err(Crash { index, manner }) => format!("{} {manner} at {}", self.name, named(index)),
            Ok(()) => format!(
                "{} {} among the {} inputs from {}, but not on any of them alone",
                self.name,
                crash.manner,
                step.end - step.start,
                named(step.start)
            ),
        }))
    }
}

impl Lease<'_> {
    /// Computes the values at up to [`crate::tuning::HELPER_BATCH`] lanes. Their inputs are in
    /// that `order`, or else in the `columns`.
    pub fn call(
        &mut self,
        order: Option<Order>,
        page: &Page,
        columns: &[&[u64]],
        monitor: Monitor,
    ) -> Result<()> {
        let mut helper = self.helper.take().map_or_else(|| self.pool.take_helper(monitor), Ok)?;
        let request = Request {
            order,
            indices: page.lanes.clone(),
            step: LANES as u64,
            rounding: self.rounding,
        };
        if let Err(crash) = helper.call(request.clone(), columns, monitor)? {
            return Err(self.pool.blame(request, page, crash, monitor)?);
        }
        self.helper = Some(helper);
        Ok(())
    }

    /// The bytes of the last call's values, and some more.
    pub fn values(&self) -> &[u8] {
        self.helper.as_ref().map_or(&[], Helper::values)
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.pool.idle().extend(self.helper.take());
    }
}
