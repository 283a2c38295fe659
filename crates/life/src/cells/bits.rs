//! Stretches of bits in arrays of words. Bit `n` is bit `n % 64` of word `n / 64`.

use std::ops::Range;

/// Each word that `range` touches, with the mask of the bits that are in it.
#[inline(always)]
pub fn words_of(range: Range<u64>) -> impl DoubleEndedIterator<Item = (usize, u64)> {
    let Range { start, end } = range;
    let words = if start < end { start / 64..end.div_ceil(64) } else { 0..0 };
    words.map(move |word| {
        let from_start = if word == start / 64 { !0 << (start % 64) } else { !0 };
        let before_end = if word == end / 64 { !(!0 << (end % 64)) } else { !0 };
        (word as usize, from_start & before_end)
    })
}

#[inline(always)]
pub fn fill(words: &mut [u64], range: Range<u64>, value: bool) {
    for (word, mask) in words_of(range) {
        words[word] = if value { words[word] | mask } else { words[word] & !mask };
    }
}

/// The first set bit in `range` of the words that `word` gives.
#[inline(always)]
pub fn first_set(range: Range<u64>, word: impl Fn(usize) -> u64) -> Option<u64> {
    let (index, bits) = words_of(range)
        .map(|(index, mask)| (index, word(index) & mask))
        .find(|&(_, bits)| bits != 0)?;
    Some(64 * index as u64 + u64::from(bits.trailing_zeros()))
}

#[inline(always)]
pub fn last_set(range: Range<u64>, word: impl Fn(usize) -> u64) -> Option<u64> {
    let (index, bits) = words_of(range)
        .map(|(index, mask)| (index, word(index) & mask))
        .rfind(|&(_, bits)| bits != 0)?;
    Some(64 * index as u64 + u64::from(bits.ilog2()))
}

#[inline(always)]
pub fn count(range: Range<u64>, word: impl Fn(usize) -> u64) -> u64 {
    words_of(range).map(|(index, mask)| u64::from((word(index) & mask).count_ones())).sum()
}

/// Copies `len` bits from bit `from` of `source` to bit `to` of `target`.
#[inline(always)]
pub fn copy(target: &mut [u64], to: u64, source: &[u64], from: u64, len: u64) {
    let head = (to.wrapping_neg() % 64).min(len);
    copy_within_word(target, to, source, from, head);
    let (to, from, whole) = (to + head, from + head, ((len - head) / 64) as usize);
    let (words, source_words) =
        (&mut target[(to / 64) as usize..][..whole], &source[(from / 64) as usize..]);
    let shift = from % 64;
    if shift == 0 {
        words.copy_from_slice(&source_words[..whole]);
    } else {
        for ((word, low), high) in words.iter_mut().zip(source_words).zip(&source_words[1..]) {
            *word = low >> shift | high << (64 - shift);
        }
    }
    let done = 64 * whole as u64;
    copy_within_word(target, to + done, source, from + done, len - head - done);
}

#[inline(always)]
fn copy_within_word(target: &mut [u64], to: u64, source: &[u64], from: u64, len: u64) {
    if len > 0 {
        let [low, high] = [from, from + len - 1].map(|bit| u128::from(source[(bit / 64) as usize]));
        let bits = ((high << 64 | low) >> (from % 64)) as u64;
        let (word, mask) = (&mut target[(to / 64) as usize], !(!0 << len) << (to % 64));
        *word = *word & !mask | bits << (to % 64) & mask;
    }
}
