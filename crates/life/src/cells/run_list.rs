//! Runs of live cells in reading order, in about as many bytes as an RLE file takes.

use statemill_runtime::{Error, Result};

use super::{BoundingBox, Run};

/// The most memory that a pattern's runs may take. A random 65536x65536 grid takes 3 GiB.
const MAX_BYTES: usize = 8 << 30;

#[derive(Clone, Debug, Default)]
pub struct RunList {
    /// For each run: the gap before it, its length and its state.
    bytes: Vec<u8>,
    /// The moves that are no gap, such as to a new row: where in `bytes` each belongs, and its end.
    jumps: Vec<(usize, [i128; 2])>,
    /// The place after the last run.
    cursor: [i128; 2],
    bounds: Option<BoundingBox>,
    population: u128,
    highest_state: u8,
}

impl RunList {
    /// Adds a run that lies after all the earlier ones.
    pub fn push(&mut self, run: Run) -> Result<()> {
        if self.bytes.len() + size_of_val(&self.jumps[..]) > MAX_BYTES
            || self.bytes.try_reserve(32).is_err()
        {
            return Err(Error::limit(format!(
                "the pattern's runs of cells need more memory than is free, or than the limit of {} GiB",
                MAX_BYTES >> 30
            )));
        }
        let gap = u64::try_from(run.x - self.cursor[0]).ok().filter(|_| run.y == self.cursor[1]);
        if gap.is_none() {
            self.jumps.push((self.bytes.len(), [run.x, run.y]));
        }
        for number in [gap.unwrap_or(0), run.len] {
            leb128::write::unsigned(&mut self.bytes, number)?;
        }
        self.bytes.push(run.state);
        self.cursor = [run.x + i128::from(run.len), run.y];
        let own = BoundingBox { x: run.x, y: run.y, width: run.len.into(), height: 1 };
        self.bounds = Some(self.bounds.map_or(own, |bounds| bounds.union(own)));
        self.population += u128::from(run.len);
        self.highest_state = self.highest_state.max(run.state);
        Ok(())
    }

    /// The cells at `points`, in any order, in state 1.
    pub fn from_points(mut points: Vec<[i64; 2]>) -> Result<Self> {
        points.sort_unstable_by_key(|&[x, y]| (y, x));
        points.dedup();
        let mut list = Self::default();
        for run in points.chunk_by(|a, b| a[1] == b[1] && a[0] + 1 == b[0]) {
            list.push(Run {
                x: run[0][0].into(),
                y: run[0][1].into(),
                len: run.len() as u64,
                state: 1,
            })?;
        }
        Ok(list)
    }

    pub fn bounds(&self) -> Option<BoundingBox> {
        self.bounds
    }

    pub fn population(&self) -> u128 {
        self.population
    }

    pub fn highest_state(&self) -> u8 {
        self.highest_state
    }

    pub fn for_each_run(&self, visit: &mut dyn FnMut(Run) -> Result<()>) -> Result<()> {
        let mut rest = &self.bytes[..];
        let mut jumps = self.jumps.iter().peekable();
        let [mut x, mut y] = [0; 2];
        while !rest.is_empty() {
            if let Some(&(_, place)) =
                jumps.next_if(|&&(offset, _)| offset == self.bytes.len() - rest.len())
            {
                [x, y] = place;
            }
            let [gap, len] =
                [(); 2].map(|()| leb128::read::unsigned(&mut rest).expect("it was written here"));
            let state = *rest.split_off_first().expect("it was written here");
            visit(Run { x: x + i128::from(gap), y, len, state })?;
            x += i128::from(gap) + i128::from(len);
        }
        Ok(())
    }
}
