//! Keeping a thread and its helper on one core.
//!
//! They take turns. Left alone, Linux wakes each on an idle core, which is cold and slow for a while.
//! On a virtual machine with cores to spare, that cost a quarter of the speed.

/// Gives the thread its cores back when it is dropped.
pub struct Together(libc::cpu_set_t);

impl Together {
    /// Binds this thread and the process `helper` to the thread's present core, if that is allowed.
    pub fn with(helper: libc::pid_t) -> Option<Self> {
        const SIZE: usize = size_of::<libc::cpu_set_t>();
        // SAFETY: a set is plain bits, the core's number is within it, and each call gets its size.
        unsafe {
            let (mut earlier, mut here) = std::mem::zeroed();
            let core =
                usize::try_from(libc::sched_getcpu()).ok().filter(|&core| core < 8 * SIZE)?;
            libc::CPU_SET(core, &mut here);
            (libc::sched_getaffinity(0, SIZE, &mut earlier) == 0).then(|| {
                libc::sched_setaffinity(0, SIZE, &here);
                libc::sched_setaffinity(helper, SIZE, &here);
                Self(earlier)
            })
        }
    }
}

impl Drop for Together {
    fn drop(&mut self) {
        // SAFETY: the set has that size.
        unsafe { libc::sched_setaffinity(0, size_of_val(&self.0), &self.0) };
    }
}
