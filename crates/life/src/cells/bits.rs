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

/// The `len` bits from bit `from` on, of which there are 1 to 64.
#[inline(always)]
pub fn read(words: &[u64], from: u64, len: u64) -> u64 {
    let [low, high] = [from, from + len - 1].map(|bit| u128::from(words[(bit / 64) as usize]));
    ((high << 64 | low) >> (from % 64)) as u64 & !0 >> (64 - len)
}

/// Replaces the `len` bits from bit `to` on, which lie in one word, by the low ones of `bits`.
#[inline(always)]
fn write_within_word(words: &mut [u64], to: u64, len: u64, bits: u64) {
    let word = &mut words[(to / 64) as usize];
    let mask = !0 >> (64 - len) << (to % 64);
    *word = *word & !mask | bits << (to % 64) & mask;
}

/// Copies `len` bits from bit `from` of `source` to bit `to` of `target`.
#[inline(always)]
pub fn copy(target: &mut [u64], to: u64, source: &[u64], from: u64, len: u64) {
    let head = (to.wrapping_neg() % 64).min(len);
    if head > 0 {
        write_within_word(target, to, head, read(source, from, head));
    }
    let whole = ((len - head) / 64) as usize;
    let words = &mut target[((to + head) / 64) as usize..][..whole];
    let source_words = &source[((from + head) / 64) as usize..];
    let shift = (from + head) % 64;
    if shift == 0 {
        words.copy_from_slice(&source_words[..whole]);
    } else {
        for ((word, low), high) in words.iter_mut().zip(source_words).zip(&source_words[1..]) {
            *word = low >> shift | high << (64 - shift);
        }
    }
    let done = head + 64 * whole as u64;
    if done < len {
        write_within_word(target, to + done, len - done, read(source, from + done, len - done));
    }
}

/// As [`copy`], but going down from bit `from` of `source`.
pub fn copy_reversed(target: &mut [u64], to: u64, source: &[u64], from: u64, len: u64) {
    let mut done = 0;
    while done < len {
        let piece = (64 - (to + done) % 64).min(len - done);
        let bits = read(source, from + 1 - done - piece, piece).reverse_bits() >> (64 - piece);
        write_within_word(target, to + done, piece, bits);
        done += piece;
    }
}

const LOW_BIT_OF_BYTES: u64 = 0x0101_0101_0101_0101;

/// Bit number `bit` of each of eight states.
#[inline(always)]
pub fn gather(states: [u8; 8], bit: usize) -> u8 {
    // The product has the low bits of all bytes side by side in its top byte.
    let bits = u64::from_le_bytes(states) >> bit & LOW_BIT_OF_BYTES;
    (bits.wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8
}

/// A word whose bytes are the bits of `bits`.
#[inline(always)]
pub fn spread(bits: u8) -> u64 {
    // Each byte keeps its own bit, which the addition carries to the byte's top.
    let own_bits = (u64::from(bits) * LOW_BIT_OF_BYTES) & 0x8040_2010_0804_0201;
    (own_bits + 0x7f * LOW_BIT_OF_BYTES) >> 7 & LOW_BIT_OF_BYTES
}
