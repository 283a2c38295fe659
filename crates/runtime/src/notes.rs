//! Notes about an answer, on their way from an engine to the report.

use std::iter::successors;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use indexmap::IndexSet;

use crate::Message;

/// The notes of one piece of work, which may be part of a larger one.
///
/// A note holds for the work that made it, for the work around that, and for parts that follow
/// within it. So a note from reading a file reaches every point of a study, and a note from one
/// point reaches no other.
pub(crate) struct Notes {
    outer: Option<Arc<Self>>,
    lists: Mutex<Lists>,
}

#[derive(Default)]
struct Lists {
    own: IndexSet<Message>,
    with_inner: IndexSet<Message>,
}

impl Notes {
    pub fn within(outer: Option<Arc<Self>>) -> Self {
        Self { outer, lists: Mutex::default() }
    }

    /// Returns whether the outermost work has not had `note` before.
    pub fn add(&self, note: &Message) -> bool {
        self.lists().own.insert(note.clone());
        self.outwards().fold(false, |_, notes| notes.lists().with_inner.insert(note.clone()))
    }

    /// Each note that holds for this work, once.
    pub fn all(&self) -> Vec<String> {
        let mut all = IndexSet::new();
        for outer in Vec::from_iter(self.outwards().skip(1)).into_iter().rev() {
            all.extend(outer.lists().own.iter().map(Message::to_string));
        }
        all.extend(self.lists().with_inner.iter().map(Message::to_string));
        Vec::from_iter(all)
    }

    fn outwards(&self) -> impl Iterator<Item = &Self> {
        successors(Some(self), |notes| notes.outer.as_deref())
    }

    fn lists(&self) -> MutexGuard<'_, Lists> {
        self.lists.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
