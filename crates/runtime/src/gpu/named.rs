//! The GPUs that a context names. Each is opened once, when a job first needs it.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use super::driver::has_no_gpu;
use super::{Gpu, GpuInfo, list};
use crate::{Device, Error, Result, threads};

/// The machine's GPUs, which a context shares with its clones.
#[derive(Default)]
pub(crate) struct Cards {
    all: OnceLock<Result<Vec<Card>>>,
    has_warned_of_driver: AtomicBool,
}

struct Card {
    info: GpuInfo,
    opened: OnceLock<Result<Gpu>>,
    has_warned: AtomicBool,
}

impl Cards {
    /// The first GPU that `device` names. Where it names none in particular, the first that opens.
    pub fn first(&self, device: Device) -> Result<Gpu> {
        let cards = self.named_by(device)?;
        let usable = match device {
            Device::Auto | Device::AllGpus => cards.iter().find_map(|card| card.open().ok()),
            _ => None,
        };
        usable.map_or_else(|| cards[0].open(), Ok)
    }

    /// The first GPU that opens, for a job that can do without. If there is none, it warns once,
    /// unless the machine simply has no GPU.
    pub fn any(&self, warn: impl Fn(String)) -> Option<Gpu> {
        match self.named_by(Device::Auto) {
            Ok(cards) => self.first(Device::Auto).inspect_err(|_| cards[0].warn(warn)).ok(),
            Err(error) => {
                if !self.has_warned_of_driver.swap(true, Ordering::Relaxed) && !has_no_gpu() {
                    warn(format!("the job stays on the CPU: {}", error.with_advice()));
                }
                None
            }
        }
    }

    /// Every GPU that `device` names. `gpu:all` leaves out those that do not open, with a warning.
    pub fn every(&self, device: Device, warn: impl Fn(String)) -> Result<Vec<Gpu>> {
        let cards = self.named_by(device)?;
        let opened = threads::map(&cards, |card| card.open());
        if device == Device::AllGpus && opened.iter().any(Result::is_ok) {
            cards.iter().for_each(|card| card.warn(&warn));
            return Ok(opened.into_iter().flatten().collect());
        }
        opened.into_iter().collect()
    }

    /// Those that `device` names, or all if it leaves the choice.
    fn named_by(&self, device: Device) -> Result<Vec<&Card>> {
        let all = self.all.get_or_init(|| Ok(list()?.into_iter().map(Card::new).collect()));
        let all = all.as_ref().map_err(Error::clone)?;
        let numbered = |number: usize| {
            all.get(number).ok_or_else(|| {
                Error::gpu(format!("there is no gpu:{number}"))
                    .with_help("`statemill devices` lists the GPUs")
            })
        };
        match device {
            Device::Gpu(number) => Ok(vec![numbered(number)?]),
            Device::Gpus(list) => list.numbers().map(numbered).collect(),
            _ => Ok(all.iter().collect()),
        }
    }
}

impl Card {
    fn new(info: GpuInfo) -> Self {
        Self { info, opened: OnceLock::new(), has_warned: AtomicBool::new(false) }
    }

    fn open(&self) -> Result<Gpu> {
        let open =
            || Gpu::open(&self.info).map_err(|error| error.at(Device::Gpu(self.info.number)));
        self.opened.get_or_init(open).clone()
    }

    /// Says once why the card cannot be opened.
    fn warn(&self, warn: impl Fn(String)) {
        if let Some(Err(error)) = self.opened.get()
            && !self.has_warned.swap(true, Ordering::Relaxed)
        {
            warn(format!("a GPU is left out: {}", error.with_advice()));
        }
    }
}
