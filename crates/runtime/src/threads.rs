//! Threads that each wait for a GPU. They take no place in the CPU's pool.

use std::{panic, thread};

/// Does `work` for all `items` at once. The first is done on this thread.
pub fn map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let mut items = items.into_iter();
    let first = items.next();
    let work = &work;
    thread::scope(|scope| {
        let others: Vec<_> = items.map(|item| scope.spawn(move || work(item))).collect();
        let others = others.into_iter().map(|other| other.join());
        let others =
            others.map(|result| result.unwrap_or_else(|panic| panic::resume_unwind(panic)));
        first.map(work).into_iter().chain(others).collect()
    })
}
