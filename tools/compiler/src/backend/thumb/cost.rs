//! Rough cycles and code size of a plan: only good enough to rank one against another.
//!
//! The figures count the instructions of the assembly. Where a back end is not named, it is ARMv6-M.

use thumbnet::step::Backend;
use thumbnet::step::thumb::plan::{Method, Packing, Plan};

use super::roll;

/// Cycles for each pass of a loop: its counter, pointers and branch.
pub const PASS: f32 = 9.0;

/// Code that is unrolled in part: the copies of its body, and the passes that its loops make.
#[derive(Clone, Copy)]
pub struct Unrolled {
    pub copies: usize,
    pub passes: usize,
}

impl Unrolled {
    pub const ONCE: Self = Self { copies: 1, passes: 0 };

    /// As the tiles' `repeat` macro does it.
    pub fn repeat(self, count: usize, unroll: usize) -> Self {
        let unroll = unroll.max(1);
        let (copies, passes) =
            if count < 2 * unroll { (count, 0) } else { (unroll + count % unroll, count / unroll) };
        Self { copies: copies * self.copies, passes: passes + count * self.passes }
    }

    fn run(len: usize, unroll: usize) -> Self {
        let quads = Self::ONCE.repeat(len / 4, unroll);
        Self { copies: quads.copies + usize::from(!len.is_multiple_of(4)), ..quads }
    }

    fn window(plan: &Plan, unroll: usize) -> Self {
        let quads = plan.run().div_ceil(4);
        Self::run(plan.run(), unroll)
            .repeat(plan.runs(), unroll / quads)
            .repeat(plan.window().rows.size, unroll / (plan.runs() * quads))
    }
}

pub struct Estimate<'a> {
    pub plan: &'a Plan,
    pub backend: Backend,
}

impl Estimate<'_> {
    /// The whole layer.
    pub fn cycles(&self) -> f32 {
        let plan = self.plan;
        let units = plan.patch.rows * plan.patch.columns * plan.geometry.maps;
        let pool = if plan.pool { 200.0 + units as f32 } else { 0.0 };
        if plan.tile.method.rolls() {
            return plan.patches() as f32 * (80.0 + pool) + roll::Estimate::new(plan).cycles();
        }
        let (maps, block) = (plan.group_maps(), plan.tile.block);
        let group = self.gather()
            + (maps / block) as f32 * self.block(block)
            + if maps % block > 0 { self.block(maps % block) } else { 0.0 };
        let tile =
            22.0 + plan.geometry.groups as f32 * (group + PASS / plan.group_unroll() as f32 - 5.0);
        plan.patches() as f32 * (60.0 + self.stage() + plan.tiles() as f32 * tile + pool)
    }

    /// The size of a whole block's multiplications.
    pub fn loop_bytes(&self) -> f32 {
        if self.plan.tile.method.rolls() {
            return roll::Estimate::new(self.plan).loop_bytes();
        }
        let (Unrolled { copies, passes }, plan) = (self.unrolled(), self.plan);
        // What is left over after a long loop hardly disturbs the cache.
        let is_long = plan.geometry.filter_len() == plan.run() && passes >= 8;
        let copies = if is_long { plan.tile.unroll } else { copies } * plan.group_unroll();
        self.bytes(copies as f32 * self.step(self.plan.tile.block))
    }

    /// The size of the code that differs from one plan to another.
    pub fn code_bytes(&self) -> f32 {
        if self.plan.tile.method.rolls() {
            return roll::Estimate::new(self.plan).code_bytes();
        }
        let (tile, last) = (self.plan.tile, self.plan.group_maps() % self.plan.tile.block);
        let block = |maps: usize| {
            let multiply = self.unrolled().copies as f32 * self.step(maps);
            self.bytes(multiply + self.per_unit() * (tile.lanes * maps) as f32)
        };
        let gather = if tile.method.gathers() { 100.0 } else { 0.0 };
        gather
            + self.plan.group_unroll() as f32 * block(tile.block)
            + if last > 0 { block(last) } else { 0.0 }
    }

    /// The size of straight code that takes this long.
    fn bytes(&self, cycles: f32) -> f32 {
        match self.backend {
            Backend::Armv6m if self.plan.tile.method.slides() => 2.4 * cycles,
            Backend::Armv6m => 1.8 * cycles,
            _ => 3.3 * cycles,
        }
    }

    /// Rounding and storing one unit.
    fn per_unit(&self) -> f32 {
        let rounding = self.plan.rounding;
        let more = 2.0 * (f32::from(rounding.negatives) + f32::from(rounding.shift == 0));
        match (self.backend, self.plan.tile.method) {
            (Backend::Dsp, Method::Winograd) => 14.0 + more,
            (Backend::Dsp, _) if self.plan.tile.is_prescaled() => 3.0 + more,
            (Backend::Dsp, _) => 4.5 + more,
            (Backend::Armv7m, _) => 11.0,
            _ => 30.0,
        }
    }

    fn unrolled(&self) -> Unrolled {
        let (plan, unroll) = (self.plan, self.plan.tile.unroll);
        match (plan.tile.method, plan.tile.packing) {
            (Method::Slide | Method::SlideDown | Method::Roll, _) => {
                Unrolled::ONCE.repeat(plan.window().rows.size, unroll)
            }
            (Method::Direct, _) => Unrolled::window(plan, unroll),
            (Method::Winograd, _) => Unrolled::run(plan.run(), unroll).repeat(6, 1),
            (Method::Wide, Packing::Bytes) => Unrolled::run(plan.geometry.filter_len(), unroll),
            (Method::Wide, _) => Unrolled::run(2 * plan.pairs(), unroll),
        }
    }

    fn block(&self, maps: usize) -> f32 {
        let (plan, tile) = (self.plan, self.plan.tile);
        let rows = plan.window().rows.size;
        let steps = match (tile.method, tile.packing) {
            (Method::Slide | Method::SlideDown | Method::Roll, _) => rows as f32,
            (Method::Winograd, _) => 6.0 * plan.run() as f32 / 4.0,
            (Method::Wide, Packing::Bytes) => plan.geometry.filter_len() as f32 / 4.0,
            (Method::Wide, _) => plan.pairs() as f32 / 2.0,
            // The pairs at the end of a run are loaded a byte at a time.
            (Method::Direct, _) => {
                (rows * plan.runs()) as f32
                    * ((plan.run() / 4) as f32 + 0.6 * (plan.run() % 4).div_ceil(2) as f32)
            }
        };
        let units = (tile.size().0 * tile.size().1 * maps) as f32;
        let carries = match (tile.packing, tile.method) {
            (Packing::LongPairs, Method::Direct) => (rows * plan.runs()) as f32 * 3.0 * units,
            (Packing::LongPairs, _) => 4.0 * units,
            _ => 0.0,
        };
        steps * self.step(maps)
            + (PASS + self.denoising(maps)) * self.unrolled().passes as f32
            + units * self.per_unit()
            + carries
            + 14.0
            + 4.0 * maps as f32
    }

    /// ARMv7-M resets its sums' spare bits after three pairs, and early if a pass ends first.
    fn denoising(&self, maps: usize) -> f32 {
        let tile = self.plan.tile;
        let is_needed = self.backend == Backend::Armv7m && !tile.method.slides();
        f32::from(is_needed) * (tile.unroll % 3 * tile.lanes * maps) as f32 / 3.0
    }

    /// Four inputs of a block, or one row of a sliding tile.
    fn step(&self, maps: usize) -> f32 {
        let tile = self.plan.tile;
        let words = maps.div_ceil(tile.packing.maps_per_word()) as f32;
        let (lanes, maps) = (tile.lanes as f32, maps as f32);
        let shared_words = maps - words;
        let load = if self.plan.reads_aligned_words() { 1.0 } else { 2.25 };
        match (self.backend, tile.method) {
            (_, Method::Slide | Method::SlideDown) => self.slide_row(),
            (_, Method::Winograd | Method::Wide) if tile.lanes == 4 => {
                2.0 * (words + 6.0 + 4.0 * maps)
            }
            (Backend::Dsp, Method::Wide) => 2.0 * (lanes + 1.0 + maps + lanes * maps),
            (Backend::Dsp, Method::Direct) => {
                2.0 * maps + (words / 3.0).floor() + lanes * (load + 3.0 + 2.0 * maps)
            }
            (Backend::Armv7m, Method::Wide) => {
                2.0 * (lanes + words + 1.0 + 5.0 * shared_words + 2.33 * lanes * maps)
            }
            (Backend::Armv7m, Method::Direct) => {
                load + 5.0 + 3.0 * words + 8.0 * shared_words + 4.67 * maps
            }
            _ if tile.packing == Packing::Bytes => 12.0 + 12.0 * maps,
            _ => 4.0 + 9.0 * maps,
        }
    }

    fn slide_row(&self) -> f32 {
        let (axis, lanes) = (self.plan.window().columns, self.plan.tile.lanes);
        let (load, mac) = match self.backend {
            Backend::Dsp => (1.33, 1.0),
            Backend::Armv7m => (1.33, 2.0),
            _ => (3.0, 3.0),
        };
        let three_taps = |taps: usize| {
            let column = |unit: usize| unit / taps * axis.stride + unit % taps * axis.dilation;
            let is_new = |&unit: &usize| (0..unit).all(|other| column(other) != column(unit));
            let columns = (0..lanes * taps).filter(is_new).count();
            let (weights, saved) = match self.plan.tile.is_prescaled() {
                true if (axis.stride, axis.dilation, taps) == (1, 1, 3) => {
                    (2, lanes - columns / 2 + 1)
                }
                true => (taps.div_ceil(2), 0),
                false => (taps, 0),
            };
            load * (weights + columns) as f32 + mac * (lanes * taps - saved) as f32
        };
        let row = (axis.size / 3) as f32 * three_taps(3) + three_taps(axis.size % 3);
        self.plan.geometry.group_channels() as f32 * row
    }

    fn gather(&self) -> f32 {
        let (plan, aligned) = (self.plan, self.plan.reads_aligned_words());
        let quad = match (plan.tile.method, self.backend, plan.tile.packing) {
            (Method::Direct | Method::Slide | Method::SlideDown | Method::Roll, ..) => return 0.0,
            (Method::Winograd, ..) => return 21.0 * (3 * plan.lane_step() + plan.run()) as f32,
            (_, Backend::Dsp, _) => 6.0 + f32::from(!aligned),
            (_, Backend::Armv7m, _) => 10.0 + f32::from(!aligned),
            (_, _, Packing::Bytes) => 14.0 + 11.0 * f32::from(!aligned),
            _ => 12.0 + 7.0 * f32::from(!aligned),
        };
        let passes = Unrolled::window(plan, plan.tile.gather_unroll()).passes as f32;
        plan.tile.lanes as f32 * (4.0 + quad * plan.pairs() as f32 / 2.0) + PASS * passes
    }

    fn stage(&self) -> f32 {
        if !self.plan.is_staged() {
            return 0.0;
        }
        let stage = self.plan.stage();
        let row = stage.input.width * stage.input.channels;
        let is_aligned = if stage.full_width { row } else { stage.input.channels } % 4 == 0;
        let per_byte = match (is_aligned, self.backend) {
            (true, _) => 0.8,
            (false, Backend::Armv6m) => 7.0,
            (false, _) => 1.4,
        };
        110.0 + stage.rows as f32 * (30.0 + per_byte * stage.row as f32)
    }
}
