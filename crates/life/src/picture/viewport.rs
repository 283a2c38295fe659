//! A rectangle of cells that a user asks to see.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result, lenient};

use crate::cells::{BoundingBox, MAX_COORDINATE};

/// The cells that a picture shows: `X,Y,WxH`, from the top left corner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Viewport(pub(crate) BoundingBox);

impl From<BoundingBox> for Viewport {
    fn from(area: BoundingBox) -> Self {
        Self(area)
    }
}

impl FromStr for Viewport {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let number = |field: &str| {
            let number = field.trim().parse::<i128>().ok();
            number.filter(|number| number.unsigned_abs() <= MAX_COORDINATE as u128)
        };
        let numbers: Option<Vec<_>> = text.split([',', 'x', 'X', '×']).map(number).collect();
        let Some(&[x, y, width @ (1..), height @ (1..)]) = numbers.as_deref() else {
            return Err(Error::input(format!(
                "{} is not a viewport like -10,-5,40x30: the top left cell, and a size",
                quote(text)
            )));
        };
        Ok(Self(BoundingBox { x, y, width: width as u128, height: height as u128 }))
    }
}

impl fmt::Display for Viewport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let BoundingBox { x, y, width, height } = self.0;
        write!(f, "{x},{y},{width}x{height}")
    }
}

impl Serialize for Viewport {
    fn serialize<S: Serializer>(&self, target: S) -> Result<S::Ok, S::Error> {
        lenient::as_text(self, target)
    }
}

/// From its text, or from four numbers.
impl<'de> Deserialize<'de> for Viewport {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        lenient::texts(source)?.join(",").parse().map_err(de::Error::custom)
    }
}
