//! Where the cells of a generation lie in memory.

/// How the rows of a plane follow one another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rows {
    /// A row is this many bits, 32 or 64, so a vector holds several. Its ends read nonsense.
    Narrow(usize),
    /// A row is this many words, a multiple of the alignment. Its ends read the words beyond them.
    Wide(usize),
}

impl Rows {
    pub fn bits(self) -> usize {
        match self {
            Self::Narrow(bits) => bits,
            Self::Wide(words) => 64 * words,
        }
    }

    /// The cells of each word that are the first or last of a narrow row.
    #[inline(always)]
    pub fn narrow_ends(self) -> u64 {
        match self {
            Self::Narrow(32) => 0x8000_0001_8000_0001,
            Self::Narrow(_) => 0x8000_0000_0000_0001,
            Self::Wide(_) => 0,
        }
    }
}

/// Where the cells of one generation lie in a workspace.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Layout {
    pub rows: Rows,
    /// The rows that generated code steps at once.
    pub block_rows: usize,
    pub planes: usize,
    /// The words of a plane, and of the padding on either side of it.
    pub plane_len: usize,
    pub padding: usize,
}

impl Layout {
    /// The words from one plane to the next.
    #[inline(always)]
    pub fn plane_stride(self) -> usize {
        self.plane_len + 2 * self.padding
    }

    /// The first word of a plane in generation `side`, which is 0 or 1.
    #[inline(always)]
    pub fn start(self, side: usize, plane: usize) -> usize {
        (side * self.planes + plane) * self.plane_stride() + self.padding
    }

    /// The words of both generations.
    pub fn len(self) -> usize {
        2 * self.planes * self.plane_stride()
    }
}
