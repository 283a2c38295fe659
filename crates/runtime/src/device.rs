//! The names of devices.

use std::fmt;
use std::str::FromStr;

use crate::text::quote;
use crate::{Error, Result};

/// The device that a job should run on. The answer is the same on all of them.
///
/// ```
/// # use statemill_runtime::{Device, GpuList};
/// assert_eq!("gpu:0,2".parse::<Device>()?, Device::Gpus(GpuList::new(&[0, 2])?));
/// # Ok::<(), statemill_runtime::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// The CPU, or the first GPU when there is one and the job is long enough to repay its start.
    /// If that GPU fails, the job warns and goes on on the CPU.
    #[default]
    Auto,
    /// The CPU's cores and vector units.
    Cpu,
    /// The CUDA device with this number. It is an error if that device is missing.
    Gpu(usize),
    /// The engine's plain, slow algorithm on one core, which the other devices are tested against.
    Reference,
    /// These CUDA devices. A job that counts spreads over them, and any other takes the first.
    Gpus(GpuList),
    /// As [`Self::Gpus`], with every CUDA device that can be used.
    AllGpus,
}

impl Device {
    /// Whether this asks for one GPU or more.
    pub fn is_gpu(self) -> bool {
        matches!(self, Self::Gpu(_) | Self::Gpus(_) | Self::AllGpus)
    }
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "gpu" => Ok(Self::Gpu(0)),
            "gpu:all" => Ok(Self::AllGpus),
            "reference" => Ok(Self::Reference),
            other => match gpu_numbers(other).as_deref() {
                Some(&[number]) => Ok(Self::Gpu(number)),
                Some(numbers) => GpuList::new(numbers).map(Self::Gpus),
                None => Err(Error::input(format!(
                    "{} is not auto, cpu, gpu, gpu:N, gpu:N,M, gpu:all or reference",
                    quote(text)
                ))),
            },
        }
    }
}

/// The numbers in `gpu:0,2` or `gpu:0, gpu:2`.
fn gpu_numbers(text: &str) -> Option<Vec<usize>> {
    let items = text.strip_prefix("gpu:")?.split(',').map(str::trim);
    items.map(|item| item.strip_prefix("gpu:").unwrap_or(item).parse().ok()).collect()
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Cpu => f.write_str("cpu"),
            Self::Gpu(number) => write!(f, "gpu:{number}"),
            Self::Reference => f.write_str("reference"),
            Self::Gpus(list) => {
                let numbers: Vec<_> = list.numbers().map(|number| number.to_string()).collect();
                write!(f, "gpu:{}", numbers.join(","))
            }
            Self::AllGpus => f.write_str("gpu:all"),
        }
    }
}

/// The numbers of some CUDA devices. One that is named twice works on two batches at a time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct GpuList {
    // An array, since a `Device` is `Copy`.
    numbers: [u8; Self::MAX_LEN],
    len: u8,
}

impl GpuList {
    const MAX_LEN: usize = 64;

    /// Fails unless there are 1 to 64 `numbers`, each below 256.
    pub fn new(numbers: &[usize]) -> Result<Self> {
        if !(1..=Self::MAX_LEN).contains(&numbers.len()) {
            return Err(Error::input(format!("a list must name 1 to {} GPUs", Self::MAX_LEN)));
        }
        let mut list = Self { numbers: [0; Self::MAX_LEN], len: numbers.len() as u8 };
        for (place, &number) in list.numbers.iter_mut().zip(numbers) {
            *place = u8::try_from(number)
                .map_err(|_| Error::input(format!("there is no gpu:{number}")))?;
        }
        Ok(list)
    }

    /// The numbers, in the order in which they were given.
    pub fn numbers(&self) -> impl Iterator<Item = usize> {
        self.numbers[..self.len.into()].iter().map(|&number| number.into())
    }
}

impl fmt::Debug for GpuList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.numbers()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_names_one_device() {
        for (typed, written) in [
            ("Auto", "auto"),
            ("cpu", "cpu"),
            ("reference", "reference"),
            ("gpu", "gpu:0"),
            ("gpu:300", "gpu:300"),
            ("GPU:all", "gpu:all"),
            ("gpu:2,0,0", "gpu:2,0,0"),
            ("gpu:1, gpu:3", "gpu:1,3"),
        ] {
            let device: Device = typed.parse().unwrap();
            assert_eq!(device.to_string(), written);
            assert_eq!(written.parse::<Device>().unwrap(), device);
        }
        let too_many = format!("gpu:0{}", ",0".repeat(64));
        for text in ["", "gpu:", "gpu:0,", "0,1", "gpu:0,cpu", "gpu:0,256", "gpu:-1", &too_many] {
            assert!(text.parse::<Device>().is_err(), "{text}");
        }
    }
}
