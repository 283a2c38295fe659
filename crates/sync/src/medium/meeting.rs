//! Whether one of some images lies inside one of some preimages.

use fearless_simd::Simd;

use crate::sets::{contains_all, members, size};
use crate::slices::{BLOCK, Slice, is_empty, slice};
use crate::tuning::medium::FEWEST_TO_SLICE;

/// The memory of the test, for sets of `W` words.
#[derive(Default)]
pub struct Meeting<const W: usize> {
    /// The preimages that are large enough to hold an image, and the same by their sizes.
    large: Vec<[u64; W]>,
    sorted: Vec<[u64; W]>,
    /// The images that are small enough to lie inside one.
    small: Vec<Small>,
    slices: Vec<Slice>,
}

struct Small {
    /// These nearly always rule it out. The last one repeats.
    lowest_members: [u8; 8],
    size: u32,
    place: u32,
}

impl<const W: usize> Meeting<W> {
    /// The place of such an image.
    #[inline(always)]
    pub fn find<S: Simd>(
        &mut self,
        simd: S,
        images: &[[u64; W]],
        preimages: &[[u64; W]],
    ) -> Option<usize> {
        let (mut least, mut most) = (u32::MAX, 0);
        for set in images {
            least = least.min(size(set));
        }
        for set in preimages {
            most = most.max(size(set));
        }
        if least > most {
            return None;
        }
        self.large.resize(preimages.len(), [0; W]);
        let mut count = 0;
        for set in preimages {
            self.large[count] = *set;
            count += usize::from(size(set) >= least);
        }
        self.large.truncate(count);
        if count.min(images.len()) >= FEWEST_TO_SLICE {
            return self.find_in_slices(simd, images, most);
        }
        for (place, image) in images.iter().enumerate().filter(|(_, image)| size(*image) <= most) {
            // Without an early exit, the test is done in vectors.
            let outside =
                |set: &[u64; W]| (0..W).fold(0, |any, word| any | image[word] & !set[word]);
            if self.large.iter().fold(false, |any, set| any | (outside(set) == 0)) {
                return Some(place);
            }
        }
        None
    }

    /// The largest preimages come first, and ever fewer images fit into the later ones.
    #[inline(always)]
    fn find_in_slices<S: Simd>(
        &mut self,
        simd: S,
        images: &[[u64; W]],
        most: u32,
    ) -> Option<usize> {
        let Self { large, sorted, small, slices } = self;
        let mut starts = [0; super::MAX_STATES + 1];
        for set in &*large {
            starts[size(set) as usize] += 1;
        }
        starts.iter_mut().rev().fold(0, |larger, count| larger + std::mem::replace(count, larger));
        sorted.resize(large.len(), [0; W]);
        for set in &*large {
            let start = &mut starts[size(set) as usize];
            sorted[*start] = *set;
            *start += 1;
        }
        small.clear();
        for (place, image) in (0..).zip(images).filter(|(_, image)| size(*image) <= most) {
            small.push(Small { lowest_members: lowest_members(image), size: size(image), place });
        }
        slices.resize(256, Slice::default());
        let slices: &mut [Slice; 256] = slices.first_chunk_mut()?;
        for block in sorted.chunks(BLOCK) {
            let largest = size(&block[0]);
            small.retain(|image| image.size <= largest);
            slice(block.as_flattened(), &mut slices[..64 * W]);
            for &Small { lowest_members, place, .. } in &*small {
                let mut mask = Slice([u64::MAX; _]).vector(simd);
                for member in lowest_members {
                    mask &= slices[usize::from(member)].vector(simd);
                }
                let image = &images[place as usize];
                if !is_empty(mask) && members(&*mask).any(|set| contains_all(&block[set], image)) {
                    return Some(place as usize);
                }
            }
        }
        None
    }
}

#[inline(always)]
fn lowest_members<const W: usize>(set: &[u64; W]) -> [u8; 8] {
    let mut rest = set.iter().rfold(0, |rest: u128, &word| rest << 64 | u128::from(word));
    let mut lowest = [0; 8];
    for member in &mut lowest {
        *member = rest.trailing_zeros() as u8;
        rest = if rest.is_power_of_two() { rest } else { rest & (rest - 1) };
    }
    lowest
}
