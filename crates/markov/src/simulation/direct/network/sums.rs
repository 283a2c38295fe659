//! The rates of all entries, and the sums by which a draw picks one of them.
//!
//! A rate is negated if its entry leaves the state as it is, so only its size counts here.

/// A block holds three levels of a binary tree in one line of the cache.
pub const FAN: usize = 8;

type Block = [f64; FAN];

#[derive(Clone)]
pub struct Sums {
    /// The rates come first. If they are added in pairs, each later level has the sums of the
    /// blocks of the one before, up to a level of one block. Otherwise their running sums follow.
    pub blocks: Vec<Block>,
    /// Where each level starts.
    levels: Vec<usize>,
    entries: usize,
    is_pairwise: bool,
}

#[inline(always)]
fn pairs(block: &Block) -> [f64; 4] {
    let [a, b, c, d, e, f, g, h] = block;
    [a.abs() + b.abs(), c.abs() + d.abs(), e.abs() + f.abs(), g.abs() + h.abs()]
}

#[inline(always)]
fn sum(block: &Block) -> f64 {
    let [a, b, c, d] = pairs(block);
    (a + b) + (c + d)
}

/// 0 for the left side and 1 for the right, which `target` then counts from. Rounding never leads
/// to a side that is 0.
#[inline(always)]
fn side(left: f64, right: f64, target: &mut f64) -> usize {
    let is_right = (left <= *target) & (right > 0.0);
    *target -= f64::from_bits(left.to_bits() & u64::from(is_right).wrapping_neg());
    is_right.into()
}

impl Sums {
    pub fn new(entries: usize, is_pairwise: bool) -> Self {
        let mut width = entries.div_ceil(FAN).max(1);
        let (mut levels, mut end) = (vec![0], width);
        while is_pairwise && width > 1 {
            width = width.div_ceil(FAN);
            levels.push(end);
            end += width;
        }
        if !is_pairwise {
            levels.push(end);
            end += width;
        }
        Self { blocks: vec![[0.0; FAN]; end], levels, entries, is_pairwise }
    }

    #[inline(always)]
    pub fn rate(&mut self, entry: usize) -> &mut f64 {
        &mut self.blocks.as_flattened_mut()[entry]
    }

    pub fn rates(&self) -> &[f64] {
        &self.blocks.as_flattened()[..self.entries]
    }

    /// Takes in the new rates of some `entries`, which are in rising order.
    #[inline(always)]
    pub fn refresh(&mut self, entries: &[u32]) {
        if !self.is_pairwise {
            return;
        }
        for (place, &entry) in entries.iter().enumerate() {
            // Of several in one block, the last takes it up the tree.
            let next = entries.get(place + 1).map_or(usize::MAX, |&next| next as usize);
            let [mut block, mut next] = [entry as usize / FAN, next / FAN];
            for &[level, above] in self.levels.array_windows() {
                if block == next {
                    break;
                }
                self.blocks[above + block / FAN][block % FAN] = sum(&self.blocks[level + block]);
                [block, next] = [block / FAN, next / FAN];
            }
        }
    }

    /// The total, and the entry that `draw` picks.
    #[inline(always)]
    pub fn pick(&mut self, draw: f64) -> (f64, usize) {
        if self.is_pairwise { self.pick_in_tree(draw) } else { self.pick_in_row(draw) }
    }

    #[inline(always)]
    fn pick_in_row(&mut self, draw: f64) -> (f64, usize) {
        let (rates, running) = self.blocks.split_at_mut(self.levels[1]);
        let mut total = 0.0;
        for (rates, running) in rates.iter().zip(&mut *running) {
            for place in 0..FAN {
                total += rates[place].abs();
                running[place] = total;
            }
        }
        let target = draw * total;
        let mut passed = 0;
        for running in running {
            for sum in running {
                passed += usize::from(*sum <= target);
            }
        }
        (total, passed.min(self.entries - 1))
    }

    #[inline(always)]
    fn pick_in_tree(&self, draw: f64) -> (f64, usize) {
        let total = sum(&self.blocks[self.blocks.len() - 1]);
        let (mut target, mut place) = (draw * total, 0);
        for &level in self.levels.iter().rev() {
            let block = &self.blocks[level + place];
            let pairs = pairs(block);
            let half = side(pairs[0] + pairs[1], pairs[2] + pairs[3], &mut target);
            let pair = 2 * half + side(pairs[2 * half], pairs[2 * half + 1], &mut target);
            let own = side(block[2 * pair].abs(), block[2 * pair + 1].abs(), &mut target);
            place = FAN * place + 2 * pair + own;
        }
        (total, place)
    }
}
