//! How an int8 layer is run with Helium. The compiler and the kernel both work from this, and the
//! safety of the assembly rests on it.

use crate::window::{Axis, Convolution, Shape, Sharing, Window};

/// The bytes in a vector. A *chunk* is so many values of a window.
pub const CHUNK: usize = 16;
/// The sums in a vector. A *quad* is so many maps, which are rounded together.
pub const QUAD: usize = 4;
/// The words ahead of the first block: the output's zero point and limits, and the padding.
pub const HEADER_WORDS: usize = 4;
/// The most taps, or chunks to gather, that the body of a low-overhead loop has room for.
const LONGEST_BODY: usize = 100;
/// Below this, no sum of a few sizes can overflow, and the assembly can add any of them.
const MOST_BYTES: usize = 1 << 26;

/// Which sums are in registers together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// One pixel of eight maps.
    OnePixel,
    /// Two pixels of four maps.
    TwoPixels,
    /// As `TwoPixels`, once the short runs of each window have been copied end to end.
    Gathered,
    /// One pixel of eight channels of a depthwise layer.
    Channelwise,
}

/// One way to run a layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plan {
    /// The layer.
    pub geometry: Convolution,
    /// Whether a 2x2 max-pool of stride 2 follows.
    pub pool: bool,
    /// Its inner loop.
    pub form: Form,
    /// The output pixels of a patch, down and across: whole rows, or a part of one.
    pub patch: (usize, usize),
    /// The chunks in a turn of the inner loop.
    pub unroll: usize,
    /// Whether an output can lie below the zero point, where ties round down.
    pub negatives: bool,
}

/// Offsets in the scratch space, which starts with any stage.
#[derive(Clone, Copy, Debug)]
pub struct Scratch {
    /// The gathered windows.
    pub windows: usize,
    /// The sums of one block, for each unit of the patch.
    pub sums: usize,
    /// The end.
    pub bytes: usize,
}

/// Evenly spaced places.
#[derive(Clone, Copy, Debug)]
pub struct Spaced {
    /// How many there are.
    pub count: usize,
    /// The bytes from one to the next.
    pub step: usize,
}

/// Where the values of a patch's windows lie.
#[derive(Clone, Copy, Debug)]
pub struct Walk {
    /// The rows of windows.
    pub lines: Spaced,
    /// The windows in each.
    pub pixels: Spaced,
    /// The rows of a window.
    pub rows: Spaced,
    /// The runs in each.
    pub runs: Spaced,
    /// The values in a run, which lie side by side.
    pub run: usize,
    /// Whether a run's last chunk steps back to end with it, where it may not read on.
    pub steps_back: bool,
}

impl Walk {
    /// The chunks of a run.
    pub const fn run_chunks(&self) -> usize {
        self.run.div_ceil(CHUNK)
    }

    /// The chunks of a window.
    pub const fn chunks(&self) -> usize {
        self.rows.count * self.runs.count * self.run_chunks()
    }

    /// The values that the last chunk of a run shares with the one before.
    pub const fn overlap(&self) -> usize {
        if self.steps_back { self.run.wrapping_neg() % CHUNK } else { 0 }
    }
}

const fn min(a: usize, b: usize) -> usize {
    if a < b { a } else { b }
}

/// The inputs under so many outputs.
const fn reach(axis: Axis, outputs: usize) -> usize {
    (outputs - 1).saturating_mul(axis.stride).saturating_add(axis.span())
}

impl Plan {
    /// Whether the assembly can run it. Nothing else here has a meaning unless it can.
    pub const fn check(&self) -> bool {
        let Self { geometry, patch: (rows, columns), .. } = *self;
        if geometry.check().is_err() || !matches!(geometry.sharing, Sharing::WeightsAndBias) {
            return false;
        }
        let output = self.output();
        let is_patch = rows >= 1 && rows <= output.height && columns >= 1;
        if !is_patch || columns > output.width || (rows > 1 && columns < output.width) {
            return false;
        }
        // With room for a second lane past the last pixel, and for a step past the last row.
        let (Window { rows: down, columns: across }, units) = (geometry.window, self.units());
        let width = reach(across, units.1 + 2).saturating_add(geometry.input.width);
        let pixels = reach(down, units.0 + 1).saturating_mul(width);
        let values = (units.0 * units.1).saturating_mul(geometry.filter_len() + 2 * CHUNK);
        if pixels.saturating_mul(geometry.input.channels) >= MOST_BYTES || values >= MOST_BYTES {
            return false;
        }
        let walk = self.source_walk();
        let runs = walk.rows.count * walk.runs.count;
        let suits = match self.form {
            Form::OnePixel => units.0 * units.1 == 1 && runs <= LONGEST_BODY,
            Form::TwoPixels => runs <= LONGEST_BODY,
            Form::Gathered => walk.chunks() <= LONGEST_BODY,
            Form::Channelwise => {
                geometry.groups == geometry.maps
                    && geometry.group_channels() == 1
                    && geometry.window.taps() <= LONGEST_BODY
            }
        };
        suits && self.unroll >= 1 && self.unroll <= LONGEST_BODY
    }

    const fn pool_size(&self) -> usize {
        if self.pool { 2 } else { 1 }
    }

    /// The shape that the layer writes.
    pub const fn output(&self) -> Shape {
        let Shape { height, width, channels } = self.geometry.output();
        Shape::new(height / self.pool_size(), width / self.pool_size(), channels)
    }

    /// The pixels of a patch before any pooling, down and across.
    pub const fn units(&self) -> (usize, usize) {
        (self.patch.0 * self.pool_size(), self.patch.1 * self.pool_size())
    }

    /// The patches in a row of them.
    pub const fn across(&self) -> usize {
        self.output().width.div_ceil(self.patch.1)
    }

    /// All the patches.
    pub const fn patches(&self) -> usize {
        self.output().height.div_ceil(self.patch.0) * self.across()
    }

    /// What the walk over the patches needs.
    pub const fn route(&self) -> Route {
        let (output, Window { rows, columns }) = (self.output(), self.geometry.window);
        Route {
            patch: self.patch,
            across: self.across(),
            last: (output.height - self.patch.0, output.width - self.patch.1),
            strides: (rows.stride * self.pool_size(), columns.stride * self.pool_size()),
            before: (rows.before, columns.before),
            input: self.geometry.input,
            field: self.field(),
            output,
        }
    }

    /// The part of the padded input that a patch reads.
    pub const fn field(&self) -> Shape {
        let (Window { rows, columns }, units) = (self.geometry.window, self.units());
        Shape::new(reach(rows, units.0), reach(columns, units.1), self.geometry.input.channels)
    }

    /// Whether a patch reads a copy of its field: for the padding, or to be free to read past it.
    pub const fn is_staged(&self) -> bool {
        let Convolution { input, window: Window { rows, columns }, .. } = self.geometry;
        let (output, size) = (self.output(), self.pool_size());
        let is_padded = rows.before + columns.before > 0
            || reach(rows, output.height * size) > input.height
            || reach(columns, output.width * size) > input.width;
        is_padded
            || match self.form {
                Form::Channelwise => input.channels < 2 * QUAD,
                // Windows of one chunk are taken singly.
                Form::TwoPixels
                    if self.units().1 % 2 == 1 && self.geometry.filter_len() > CHUNK =>
                {
                    true
                }
                _ => self.run() < CHUNK,
            }
    }

    /// Whether the taps in a row of a window make one run.
    const fn joins_taps(&self) -> bool {
        self.geometry.groups == 1
            && self.geometry.window.columns.dilation == 1
            && !matches!(self.form, Form::Channelwise)
    }

    const fn run(&self) -> usize {
        let taps = if self.joins_taps() { self.geometry.window.columns.size } else { 1 };
        taps * self.geometry.group_channels()
    }

    /// The windows in the stage, or else in the input.
    pub const fn source_walk(&self) -> Walk {
        let Convolution { input, window: Window { rows, columns }, .. } = self.geometry;
        let (units, pixel) = (self.units(), input.channels);
        let row = pixel * if self.is_staged() { self.field().width } else { input.width };
        let runs = if self.joins_taps() { 1 } else { columns.size };
        const fn taps(count: usize, axis: Axis, bytes: usize) -> Spaced {
            Spaced { count, step: if count > 1 { axis.dilation * bytes } else { 0 } }
        }
        Walk {
            lines: Spaced { count: units.0, step: rows.stride * row },
            pixels: Spaced { count: units.1, step: columns.stride * pixel },
            rows: taps(rows.size, rows, row),
            runs: taps(runs, columns, pixel),
            run: self.run(),
            steps_back: !self.is_staged(),
        }
    }

    /// The windows as they are multiplied.
    pub const fn walk(&self) -> Walk {
        if !matches!(self.form, Form::Gathered) {
            return self.source_walk();
        }
        let (once, units) = (Spaced { count: 1, step: 0 }, self.units());
        let run = self.geometry.filter_len();
        let pixels = Spaced { count: units.0 * units.1, step: run.next_multiple_of(4) };
        Walk { lines: once, pixels, rows: once, runs: once, run, steps_back: false }
    }

    /// The groups that are run one after another.
    pub const fn groups(&self) -> usize {
        if matches!(self.form, Form::Channelwise) { 1 } else { self.geometry.groups }
    }

    /// The maps of each.
    pub const fn group_maps(&self) -> usize {
        self.geometry.maps / self.groups()
    }

    /// The maps in a block, whose sums are made together.
    pub const fn block(&self) -> usize {
        let quads = if matches!(self.form, Form::OnePixel | Form::Channelwise) { 2 } else { 1 };
        min(quads * QUAD, self.group_maps())
    }

    /// The blocks of a group. The last steps back to end with it.
    pub const fn blocks(&self) -> usize {
        self.group_maps().div_ceil(self.block())
    }

    /// The taps that a depthwise layer has weights for: one alone gets a pair of zeros.
    pub const fn stored_taps(&self) -> usize {
        match self.geometry.window.taps() {
            1 => 3,
            taps => taps,
        }
    }

    /// The bytes of a block's weights. Its quads follow: biases, mantissas and powers of two.
    pub const fn weight_bytes(&self) -> usize {
        match self.form {
            Form::Channelwise => self.stored_taps() * 2 * QUAD,
            _ => self.walk().chunks() * self.block() * CHUNK,
        }
    }

    /// The length of the constants.
    pub const fn constant_words(&self) -> usize {
        let block = self.weight_bytes() / 4 + self.block().div_ceil(QUAD) * 3 * QUAD;
        block.saturating_mul(self.groups() * self.blocks()).saturating_add(HEADER_WORDS)
    }

    /// The bytes of one unit's sums.
    pub const fn slot(&self) -> usize {
        if matches!(self.form, Form::Channelwise) { 2 * CHUNK } else { CHUNK }
    }

    /// The layout of the scratch space.
    pub const fn scratch(&self) -> Scratch {
        let (pixels, units) = (self.walk().pixels, self.units());
        // An odd line's last tile has a second lane, whose sums nothing uses.
        let spare_lane = pixels.count % 2 * pixels.step;
        let stage = match (self.is_staged(), self.form) {
            (false, _) => 0,
            (true, Form::TwoPixels) => self.field().values() + spare_lane + CHUNK,
            (true, _) => self.field().values() + CHUNK,
        };
        let windows = stage.next_multiple_of(4);
        let windows_end = match self.form {
            Form::OnePixel => return Scratch { windows, sums: windows, bytes: windows },
            Form::Gathered => windows + pixels.count * pixels.step + spare_lane + CHUNK,
            Form::TwoPixels | Form::Channelwise => windows,
        };
        // A loop may store junk in the slot ahead of the sums, or in the one behind.
        let sums = windows_end + self.slot();
        let bytes = sums + (units.0 * units.1 + 1) * self.slot();
        Scratch { windows, sums, bytes }
    }
}

/// Where the patches of a [`Plan`] lie. Each pair is down, then across.
#[derive(Clone, Copy, Debug)]
pub struct Route {
    patch: (usize, usize),
    across: usize,
    /// The last patch steps back to start here.
    last: (usize, usize),
    /// Input pixels from one output pixel to the next.
    pub strides: (usize, usize),
    /// The padding ahead of the input.
    pub before: (usize, usize),
    /// The layer's input.
    pub input: Shape,
    /// The part of it that a patch reads.
    pub field: Shape,
    /// The layer's output.
    pub output: Shape,
}

impl Route {
    /// The first output pixel of a patch.
    #[inline(always)]
    pub fn origin(&self, patch: usize) -> (usize, usize) {
        let row = patch.checked_div(self.across).unwrap_or(0);
        let column = patch - row * self.across;
        (min(row * self.patch.0, self.last.0), min(column * self.patch.1, self.last.1))
    }
}
