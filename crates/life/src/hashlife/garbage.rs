//! Collecting garbage by mark and sweep. No square moves, and the futures that were of most use stay.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::store::{BRANCHES, Future, Store};
use super::table::Marks;
use crate::cells::quadtree::Id;
use crate::tuning::hashlife::{CROWDED_SHARE, KEPT_SHARE, KEPT_USES};

/// Frees most of `store`, but not `root`. The squares `in_progress` stay with their futures, unless
/// they leave too little room to go on. Returns whether they do stay.
pub fn collect(store: &mut Store, root: Id, in_progress: &[Id]) -> bool {
    let mut marker = Marker::new(store, root);
    marker.keep(in_progress.iter().copied());
    let has_room = !marker.has_reached(CROWDED_SHARE);
    if !has_room {
        marker = Marker::new(store, root);
    }
    for uses in KEPT_USES {
        let is_useful = |&id: &Id| store.futures(id).iter().any(|future| future.uses() >= uses);
        store.tables[BRANCHES].groups().for_each(|ids| {
            if !marker.has_reached(KEPT_SHARE) {
                marker.keep(ids.filter(is_useful));
            }
        });
    }
    store.tables[BRANCHES].groups().for_each(|ids| {
        for future in ids.filter(|&id| marker.has(id)).flat_map(|id| store.futures(id)) {
            if marker.has(future.square()) { future.forget_uses() } else { future.forget() }
        }
    });
    let Marker { marks, .. } = marker;
    store.tables.iter_mut().zip(marks).for_each(|(table, marks)| table.sweep(marks));
    has_room
}

struct Marker<'a> {
    store: &'a Store,
    /// For each table.
    marks: [Marks; 2],
    counts: [AtomicUsize; 2],
}

impl<'a> Marker<'a> {
    fn new(store: &'a Store, root: Id) -> Self {
        let marks = store.tables.each_ref().map(|table| Marks::new(table.capacity()));
        let mut marker = Self { store, marks, counts: Default::default() };
        let mut counts = [0; 2];
        marker.mark(root, &mut counts);
        marker.counts = counts.map(AtomicUsize::new);
        marker
    }

    fn has(&self, id: Id) -> bool {
        let (table, number) = Store::place(id);
        self.marks[table].has(number)
    }

    /// Whether that share of either table is marked.
    fn has_reached(&self, share: f64) -> bool {
        let mut tables = self.store.tables.iter().zip(&self.counts);
        tables.any(|(table, count)| count.load(Relaxed) as f64 > share * table.capacity() as f64)
    }

    /// Marks `branches` and their futures.
    fn keep(&self, branches: impl Iterator<Item = Id>) {
        let mut counts = [0; 2];
        for id in branches {
            self.mark(id, &mut counts);
            for square in self.store.futures(id).map(Future::square) {
                self.mark(square, &mut counts);
            }
        }
        for (total, count) in self.counts.iter().zip(counts) {
            total.fetch_add(count, Relaxed);
        }
    }

    /// Marks a square and all that it is made of.
    fn mark(&self, id: Id, counts: &mut [usize; 2]) {
        let (table, number) = Store::place(id);
        if self.marks[table].set(number) {
            counts[table] += 1;
            if table == BRANCHES {
                self.store.children(id).into_iter().for_each(|child| self.mark(child, counts));
            }
        }
    }
}
