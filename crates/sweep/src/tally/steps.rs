//! Where a function rises and falls from one input to the next.

use serde::{Deserialize, Serialize};
use statemill_expr::Value;
use statemill_runtime::counting::Tally;

use super::Located;
use super::witness::Marked;

/// A step belongs to the earlier of its two inputs.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Steps {
    pub rises: Marked,
    pub falls: Marked,
    /// For the step between this range and the next.
    pub ends: Option<Ends>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Ends {
    /// Numbers that rise with the first value and the last. A NaN has none.
    keys: [Option<u64>; 2],
    last_input: u64,
}

impl Ends {
    pub fn new(values: [Value; 2], last_lane: u32) -> Self {
        let key = |value: Value| {
            let bits = if value.to_f64() == 0.0 { 0 } else { value.to_bits() };
            (!value.to_f64().is_nan()).then(|| value.ty().order_key(bits))
        };
        Self { keys: values.map(key), last_input: last_lane.into() }
    }
}

impl Located for Steps {
    fn move_by(&mut self, origin: u64) {
        self.rises.move_by(origin);
        self.falls.move_by(origin);
        self.ends.iter_mut().for_each(|ends| ends.last_input += origin);
    }
}

impl Tally for Steps {
    fn merge(&mut self, later: Self) {
        self.rises.merge(later.rises);
        self.falls.merge(later.falls);
        let (Some(own), Some(next)) = (self.ends, later.ends) else {
            self.ends = self.ends.or(later.ends);
            return;
        };
        if let Some((from, to)) = own.keys[1].zip(next.keys[0]).filter(|(from, to)| from != to) {
            let marked = if from < to { &mut self.rises } else { &mut self.falls };
            marked.merge(Marked { count: 1, first: Some(own.last_input) });
        }
        self.ends = Some(Ends { keys: [own.keys[0], next.keys[1]], ..next });
    }
}
