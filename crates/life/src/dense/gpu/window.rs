//! What every kernel knows of its window.

use statemill_runtime::gpu::Source;
use statemill_runtime::gpu::from_cuda;

use crate::topology::{Seam, Surface, Window};

#[from_cuda("window.cuh", Window)]
#[derive(Clone, Copy)]
pub struct RawWindow {
    size: [u64; 2],
    seams: [[i64; 2]; 2],
    plane_words: u64,
}

impl RawWindow {
    pub fn new(window: Window) -> Self {
        let seams =
            if let Surface::Joined(seams) = window.surface { seams } else { [Seam::default(); 2] };
        Self {
            size: window.size,
            walls: window.walls.map(i64::from),
            is_sphere: (window.surface == Surface::Sphere).into(),
            seams: seams.map(|seam| [seam.twisted.into(), seam.shift]),
            plane_words: 2 * plain_words(window.size) as u64,
        }
    }
}

pub fn source(name: &'static str, text: &'static str) -> Source {
    Source::new(name, text).header("window.cuh", include_str!("window.cuh"))
}

/// The 64-bit words in a plane in the plain order.
pub fn plain_words(size: [u64; 2]) -> usize {
    (size[0] * size[1]).div_ceil(64) as usize
}
