//! Cutting the cells that were traced into clusters.

use statemill_runtime::Result;

use super::Field;
use super::tile::{BLOCK_ROWS, COLUMNS, OWN, ROWS, Side, members, rows_of, widened};
use crate::soups::shape::Cell;

/// Some cells of one row that belong to the cluster, and whose surroundings are yet to be looked at.
struct Claim {
    tile: usize,
    row: usize,
    cells: u32,
}

impl Field {
    /// Calls `visit` for each cluster of traced cells within two steps of each other, with those of
    /// them that are alive now.
    pub fn take_clusters(
        &mut self,
        mut visit: impl FnMut(&mut [Cell]) -> Result<()>,
    ) -> Result<()> {
        let mut pending = Vec::new();
        let mut cluster = Vec::new();
        for place in 0..self.used.len() {
            let id = self.used[place] as usize;
            for block in members(self.tiles[id].live) {
                while let Some(bit) = members(self.tiles[id].envelope[block]).next() {
                    self.claim(id, BLOCK_ROWS * block + bit / 32, 1 << (bit % 32), &mut pending);
                    cluster.clear();
                    while let Some(claim) = pending.pop() {
                        let tile = &mut self.tiles[claim.tile];
                        let alive = claim.cells & rows_of(&mut tile.blocks)[claim.row];
                        cluster.extend(
                            members(alive.into()).map(|bit| tile.cell(claim.row, bit as u32)),
                        );
                        self.claim_near(claim, &mut pending);
                    }
                    visit(&mut cluster)?;
                }
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn claim_near(&mut self, Claim { tile, row, cells }: Claim, pending: &mut Vec<Claim>) {
        let near = widened(cells.into()) as u32;
        if near & !OWN == 0 && (2..ROWS as usize - 2).contains(&row) {
            return (row - 2..row + 3).for_each(|row| self.claim(tile, row, near, pending));
        }
        let beside = [(Some(Side::Left), near << COLUMNS), (Some(Side::Right), near >> COLUMNS)];
        for (side, near) in beside.into_iter().chain([(None, near)]) {
            if near & OWN == 0 {
                continue;
            }
            let id = side.map_or(tile, |side| self.neighbour(tile, side));
            for row in row as i32 - 2..row as i32 + 3 {
                let id = match row {
                    ..0 => self.tiles[id].neighbours[Side::Up as usize] as usize,
                    ROWS.. => self.tiles[id].neighbours[Side::Down as usize] as usize,
                    _ => id,
                };
                self.claim(id, row.rem_euclid(ROWS) as usize, near, pending);
            }
        }
    }

    /// Moves the traced cells in `columns` of `row` to `pending`.
    #[inline(always)]
    fn claim(&mut self, tile: usize, row: usize, columns: u32, pending: &mut Vec<Claim>) {
        let traced = &mut rows_of(&mut self.tiles[tile].envelope)[row];
        if *traced & columns != 0 {
            pending.push(Claim { tile, row, cells: *traced & columns });
            *traced &= !columns;
        }
    }
}
