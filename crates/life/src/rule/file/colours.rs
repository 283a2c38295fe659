//! The `@COLORS` of a rule file.

use super::Section;

/// For each state, its red, green and blue if the file gives them.
#[derive(Debug, PartialEq, Eq)]
pub struct Colours(Vec<Option<[u8; 3]>>);

impl Colours {
    /// As in Golly, a line that gives no colour, or gives one to no state, is passed over.
    pub(super) fn read(section: Option<&Section>, states: usize) -> Self {
        let mut colours = vec![None; states];
        for line in section.into_iter().flat_map(Section::lines) {
            let fields = line.text.split([' ', '\t', ',']).filter(|field| !field.is_empty());
            let numbers: Vec<u8> = fields.map_while(|field| field.parse().ok()).take(6).collect();
            if let [first, last] = numbers.as_chunks::<3>().0 {
                for (step, colour) in colours[1..].iter_mut().enumerate() {
                    *colour = Some(blend(*first, *last, step as f64 / (states - 2).max(1) as f64));
                }
            } else if let [state, red, green, blue, ..] = numbers[..]
                && let Some(colour) = colours.get_mut(usize::from(state))
            {
                *colour = Some([red, green, blue]);
            }
        }
        Self(colours)
    }

    pub fn of(&self, state: usize) -> Option<[u8; 3]> {
        self.0.get(state).copied().flatten()
    }
}

fn blend(first: [u8; 3], last: [u8; 3], share: f64) -> [u8; 3] {
    let level = |from: u8, to: u8| f64::from(from) * (1.0 - share) + f64::from(to) * share;
    std::array::from_fn(|channel| level(first[channel], last[channel]).round() as u8)
}
