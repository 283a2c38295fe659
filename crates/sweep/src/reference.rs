//! One input at a time.

use std::ops::Range;

use statemill_expr::{Expression, Type};
use statemill_runtime::Result;
use statemill_runtime::monitor::Monitor;

use crate::binning::Binning;
use crate::census::{Census, Extreme};

pub fn sweep(
    function: &Expression,
    binning: Binning,
    inputs: Range<u64>,
    monitor: Monitor,
) -> Result<Census> {
    let mut census = Census::new(binning);
    for input in inputs.map(|input| input as u32) {
        monitor.check()?;
        let value = function.evaluate(input);
        census.count(value.to_f64(), input, 1, binning);
        if !value.to_f64().is_nan() {
            let extreme =
                Some(Extreme { key: Type::of(function).order_key(value.to_bits()), input });
            census.note_extremes(extreme, extreme);
        }
    }
    Ok(census)
}
