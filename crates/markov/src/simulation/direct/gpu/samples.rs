//! The counts behind a trace, as `direct.cu` keeps them.

use statemill_runtime::Result;
use statemill_runtime::gpu::{Buffer, Gpu};

use crate::simulation::direct::trials::DirectTrials;
use crate::simulation::tally::{Counts, Samples, bin_of_value, value_of_bin};

/// Each value has this many sums at the start of a point, before the bins of all.
const SUMS: usize = 3;

pub struct SampleTable {
    /// With infinity after the last.
    pub times: Buffer<f64>,
    /// Where in a point each value would have its bin for 0.
    pub origins: Buffer<i64>,
    pub words: Buffer<u64>,
    pub words_per_point: usize,
    /// The kept paths of a batch. Each starts with the number of its points.
    pub paths: Buffer<i32>,
    pub words_per_path: usize,
    points: usize,
    /// Each value's first bin, and where its bins are in a point.
    spans: Vec<(i64, std::ops::Range<usize>)>,
}

impl SampleTable {
    /// It has room for the paths of a batch of `capacity` trials.
    pub fn new(gpu: &Gpu, job: &DirectTrials, capacity: u64) -> Result<Self> {
        let mut words_per_point = SUMS * job.system.traced.ranges.len();
        let mut spans = Vec::new();
        for range in &job.system.traced.ranges {
            let [first, last] = [range.low, range.high].map(|value| bin_of_value(value as i64));
            let start = words_per_point;
            words_per_point += (last - first + 1) as usize;
            spans.push((first, start..words_per_point));
        }
        let origins = Vec::from_iter(spans.iter().map(|(first, span)| span.start as i64 - first));
        let times = &job.system.traced.times;
        let words_per_path = 1 + times.len() * spans.len();
        Ok(Self {
            paths: Buffer::zeroed(gpu, job.kept.min(capacity) as usize * words_per_path)?,
            words_per_path,
            times: Buffer::from_slice(gpu, &[&times[..], &[f64::INFINITY]].concat())?,
            origins: Buffer::from_slice(gpu, &origins)?,
            words: Buffer::zeroed(gpu, times.len() * words_per_point)?,
            words_per_point,
            points: times.len(),
            spans,
        })
    }

    pub fn read_paths(&self, count: usize) -> Result<Vec<Vec<i32>>> {
        let words = self.paths.read(count * self.words_per_path)?;
        let path = |words: &[i32]| words[1..][..words[0] as usize * self.spans.len()].to_vec();
        Ok(words.chunks(self.words_per_path).map(path).collect())
    }

    pub fn read(&self) -> Result<Vec<Samples>> {
        let mut samples = Vec::new();
        let mut words = vec![0; self.words_per_point];
        for point in 0..self.points {
            self.words.read_at(point * words.len(), &mut words)?;
            for ((first, span), sums) in self.spans.iter().zip(words.as_chunks::<SUMS>().0) {
                let counts = Counts::trimmed(*first, &words[span.clone()]);
                let mut sum = i128::from(sums[0] as i64);
                let mut squares = i128::from(sums[1]) + (i128::from(sums[2]) << 32);
                for (bin, count) in counts.iter() {
                    let value = i128::from(value_of_bin(bin));
                    sum += i128::from(count) * value;
                    squares += i128::from(count) * value * value;
                }
                samples.push(Samples { counts, sum, squares });
            }
        }
        Ok(samples)
    }
}
