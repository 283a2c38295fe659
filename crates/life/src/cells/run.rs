//! The unit in which cells pass between their stores.

/// Neighbouring cells of one row, all in the same state, which is not 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    pub x: i128,
    pub y: i128,
    pub len: u64,
    pub state: u8,
}

impl Run {
    /// Adds a cell to the `open` run, or else starts a new one with it and returns the old.
    #[inline(always)]
    pub fn extend(open: &mut Option<Self>, [x, y]: [i128; 2], state: u8) -> Option<Self> {
        match open {
            Some(run) if run.state == state && run.y == y && run.x + i128::from(run.len) == x => {
                run.len += 1;
                None
            }
            _ => open.replace(Self { x, y, len: 1, state }),
        }
    }
}
