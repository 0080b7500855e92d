//! The rolling tile's cost and constants.

use thumbnet::step::thumb::plan::{Plan, Rolling};

use super::cost::{PASS, Unrolled};
use super::stream::Packer;

/// Nearly every instruction takes four bytes, and a few cycles are stalls.
const BYTES_PER_CYCLE: f32 = 3.5;

/// Counts the instructions of `roll.s`.
pub struct Estimate<'a> {
    plan: &'a Plan,
    rolling: Rolling,
}

/// Which rows of the window lie on the input.
#[derive(Clone, Copy)]
enum Row {
    Top,
    Middle,
    Bottom,
}

impl<'a> Estimate<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        Self { plan, rolling: plan.rolling() }
    }

    /// All the patches, without what Rust does round them.
    pub fn cycles(&self) -> f32 {
        let (plan, rolling) = (self.plan, &self.rolling);
        let (patches, edges) = (plan.patches() as f32, (rolling.rows.kinds() - 1) as f32);
        let biases = 4.0 + 2.0 * (rolling.columns.kinds() - 1) as f32;
        let tests = if plan.table_words() > 0 { 6.0 * edges } else { 0.0 };
        let start = 15.0 + rolling.weight_words as f32 + biases + tests;
        let row = |row| self.row(row, rolling.steady_steps) + PASS * self.steps(row).passes as f32;
        let map = patches * (start + PASS * self.rows().passes as f32)
            + (patches * plan.patch.rows as f32 - edges) * row(Row::Middle)
            + self.edges().map(|edge| biases + row(edge)).sum::<f32>();
        plan.geometry.maps as f32 * map
    }

    /// The code of the loop over the rows in the middle.
    pub fn loop_bytes(&self) -> f32 {
        self.rows().copies.min(self.rolling.row_unroll) as f32 * self.bytes(Row::Middle)
    }

    pub fn code_bytes(&self) -> f32 {
        let edges = self.edges().map(|edge| self.bytes(edge));
        self.rows().copies as f32 * self.bytes(Row::Middle) + edges.sum::<f32>()
    }

    fn bytes(&self, row: Row) -> f32 {
        BYTES_PER_CYCLE * self.row(row, self.steps(row).copies)
    }

    fn edges(&self) -> impl Iterator<Item = Row> {
        let zones = self.rolling.rows;
        let edges = [(Row::Top, zones.before), (Row::Bottom, zones.after)];
        edges.into_iter().filter(|edge| edge.1 > 0).map(|edge| edge.0)
    }

    /// The rows in the middle of a patch.
    fn rows(&self) -> Unrolled {
        let (rows, edges) = (self.plan.patch.rows, self.rolling.rows.kinds() - 1);
        match self.plan.table_words() {
            0 => Unrolled::ONCE.repeat(rows - edges, self.rolling.row_unroll),
            _ => Unrolled { copies: 1, passes: rows },
        }
    }

    fn steps(&self, row: Row) -> Unrolled {
        let is_edge = !matches!(row, Row::Middle);
        let unroll = if is_edge { self.rolling.edge_unroll } else { self.plan.tile.unroll };
        Unrolled::ONCE.repeat(self.rolling.steady_steps, unroll)
    }

    /// Straight code for a row, if it had this many steady steps.
    fn row(&self, row: Row, steps: usize) -> f32 {
        let (plan, rolling, window) = (self.plan, &self.rolling, self.plan.geometry.window);
        let far = |row: usize| f32::from(row * plan.source_row() >= 4096);
        let (column, tap) = match (window.rows.size, row) {
            (1, _) => (1.5, 1.0),
            (2, _) | (_, Row::Bottom) => (4.0 + 2.0 * far(1), 1.0),
            (_, Row::Top) => (3.0 + 2.0 * far(1) + far(2), 2.0),
            _ if rolling.column_registers() > 2 => (5.0 + far(1) + far(2), 2.0),
            _ => (6.0 + 2.0 * (far(1) + far(2)), 2.0),
        };
        let rounding = plan.rounding;
        let finish = 3.0 + 2.0 * f32::from(rounding.negatives) + f32::from(rounding.shift == 0);
        let skipped = rolling.steady_steps - steps;
        let columns = rolling.read_columns - skipped * window.columns.stride;
        let units = plan.patch.columns - skipped;
        let edges = 1.5 * (rolling.columns.kinds() - 1) as f32;
        edges + column * columns as f32 + (tap * window.columns.size as f32 + finish) * units as f32
    }
}

impl Packer<'_> {
    /// The words of one map, as `roll.s` loads them.
    pub(super) fn push_rolling(&self, words: &mut Vec<u32>, map: usize) {
        let Plan { geometry, rounding, tile, .. } = self.plan;
        let (rows, columns) = (geometry.window.rows, geometry.window.columns);
        let (filter, left) = (self.filter(0, map), self.prescale(map));
        let weight = |row: usize, tap: usize| filter[row * columns.size + tap] as u16;
        let terms = self.maps.words(map, rounding, tile, self.backend);
        let (mut addend, mut shift) = (terms[2], 0);
        if let Some(&own) = terms.get(3) {
            shift = own as u8;
            addend = addend.wrapping_add_signed(own as i32 >> 24 << shift);
        }

        let mut halves = Vec::new();
        if rows.size > 1 {
            halves.extend((0..columns.size).flat_map(|tap| [weight(0, tap), weight(1, tap)]));
        }
        halves.push(u16::from_le_bytes([shift, ((terms[0] >> 8) as u8).wrapping_neg()]));
        if rows.size % 2 == 1 {
            halves.extend((0..columns.size).map(|tap| weight(rows.size - 1, tap)));
        }
        let word =
            |two: &[u16]| two.iter().rev().fold(0, |word, &half| word << 16 | u32::from(half));
        words.extend(halves.chunks(2).map(word));
        words.extend([terms[1], addend]);

        // The tile multiplies stored values, and only those that lie on the input.
        let (rolling, zero) = (self.plan.rolling(), i32::from(self.layer.spec.input_zero_point));
        let bias = if self.maps.is_constant(map) { 0 } else { self.layer.bias[map] };
        for y in rolling.rows.samples() {
            words.extend(rolling.columns.samples().map(|x| {
                let lines = filter.chunks(columns.size).enumerate();
                let lines =
                    lines.filter(|line| rows.taps(y, geometry.input.height).contains(&line.0));
                let total: i32 =
                    lines.flat_map(|line| &line.1[columns.taps(x, geometry.input.width)]).sum();
                (bias << left).wrapping_sub(zero.wrapping_mul(total)) as u32
            }));
        }
    }
}
