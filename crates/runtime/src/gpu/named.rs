//! The GPUs that a context names. Each is opened once, when a job first needs it.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{Gpu, GpuInfo, list};
use crate::monitor::Monitor;
use crate::{Context, Device, Error, Result, threads};

/// The machine's GPUs, which a context shares with its clones.
#[derive(Default)]
pub(crate) struct Cards {
    all: OnceLock<Result<Vec<Card>>>,
}

struct Card {
    info: GpuInfo,
    opened: OnceLock<Result<Gpu>>,
    has_warned: AtomicBool,
}

impl Cards {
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
    fn warn(&self, context: &Context) {
        if let Some(Err(error)) = self.opened.get()
            && !self.has_warned.swap(true, Ordering::Relaxed)
        {
            Monitor::of(context).warn(format!("a GPU is left out: {}", error.with_advice()));
        }
    }
}

impl Gpu {
    /// The first GPU that `context` names. Where it names none in particular, the first that opens.
    pub fn of(context: &Context) -> Result<Self> {
        let cards = context.cards.named_by(context.device)?;
        let usable = match context.device {
            Device::Auto | Device::AllGpus => cards.iter().find_map(|card| card.open().ok()),
            _ => None,
        };
        usable.map_or_else(|| cards[0].open(), Ok)
    }

    /// As [`Self::of`], for a job that can do without. It warns if there are GPUs, but none opens.
    pub(crate) fn if_any(context: &Context) -> Option<Self> {
        let cards = context.cards.named_by(context.device).ok()?;
        Self::of(context).inspect_err(|_| cards[0].warn(context)).ok()
    }

    /// Every GPU that `context` names. `gpu:all` leaves out those that do not open, with a warning.
    pub(crate) fn all_of(context: &Context) -> Result<Vec<Self>> {
        let cards = context.cards.named_by(context.device)?;
        let opened = threads::map(&cards, |card| card.open());
        if context.device == Device::AllGpus && opened.iter().any(Result::is_ok) {
            cards.iter().for_each(|card| card.warn(context));
            return Ok(opened.into_iter().flatten().collect());
        }
        opened.into_iter().collect()
    }
}
