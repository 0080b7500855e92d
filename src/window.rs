//! The geometry that every layer shares, in both number types.
//!
//! Dense is a 1x1 window over one pixel, and a 1-D signal has height 1.

use core::ops::Range;

/// The most values in an activation, or weights in a layer.
pub const MAX_VALUES: usize = 1 << 24;

/// Why a window or a convolution is impossible.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Misfit {
    /// The size of this name is zero.
    Zero(&'static str),
    /// A size, or a product of sizes, is past [`MAX_VALUES`].
    TooLarge,
    /// The window is larger than the padded input.
    Window {
        /// The rows that it spans.
        height: usize,
        /// The columns that it spans.
        width: usize,
    },
    /// The channels or the maps are not a multiple of the groups.
    Groups {
        /// The number of groups.
        groups: usize,
        /// The number of maps.
        maps: usize,
    },
}

/// Whether the true product of three sizes is at most `limit`.
pub(crate) const fn is_within([a, b, c]: [usize; 3], limit: usize) -> bool {
    a.saturating_mul(b).saturating_mul(c) <= limit
}

/// The size of an activation, which is stored row by row with its channels last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Shape {
    /// Rows.
    pub height: usize,
    /// Pixels in a row.
    pub width: usize,
    /// Values in a pixel.
    pub channels: usize,
}

impl Shape {
    /// A shape from its three sizes.
    pub const fn new(height: usize, width: usize, channels: usize) -> Self {
        Self { height, width, channels }
    }

    /// A vector: one pixel of `len` channels.
    pub const fn flat(len: usize) -> Self {
        Self::new(1, 1, len)
    }

    /// The number of pixels.
    pub const fn pixels(self) -> usize {
        self.height * self.width
    }

    /// The number of values.
    pub const fn values(self) -> usize {
        self.pixels() * self.channels
    }
}

impl core::fmt::Display for Shape {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(f, "{}x{}x{}", self.height, self.width, self.channels)
    }
}

/// How a window slides along one direction.
///
/// Tap `k` of output `o` reads input `o * stride + k * dilation - before`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Axis {
    /// Taps in the window.
    pub size: usize,
    /// Inputs between one output and the next.
    pub stride: usize,
    /// Inputs between one tap and the next.
    pub dilation: usize,
    /// Padding ahead of the first input.
    pub before: usize,
    /// Padding behind the last input.
    pub after: usize,
}

impl Axis {
    /// One tap on each input.
    pub const POINT: Self = Self::valid(1, 1);

    /// No padding and no dilation.
    pub const fn valid(size: usize, stride: usize) -> Self {
        Self { size, stride, dilation: 1, before: 0, after: 0 }
    }

    /// Checks that no step is zero, and that arithmetic on the axis cannot overflow.
    pub const fn check(self) -> Result<(), Misfit> {
        let Self { size, stride, dilation, before, after } = self;
        if size == 0 {
            Err(Misfit::Zero("window size"))
        } else if stride == 0 || dilation == 0 {
            Err(Misfit::Zero("stride or dilation"))
        } else if !is_within([size, dilation, 1], MAX_VALUES)
            || stride | before | after >= MAX_VALUES
        {
            Err(Misfit::TooLarge)
        } else {
            Ok(())
        }
    }

    /// The inputs that some of the `outputs` read, and the axis that gives just those from them.
    pub const fn band(self, outputs: Range<usize>, inputs: usize) -> (Range<usize>, Self) {
        const fn min(a: usize, b: usize) -> usize {
            if a < b { a } else { b }
        }
        let start = outputs.start * self.stride;
        let end = outputs.end.saturating_sub(1) * self.stride + self.span();
        let (first, last) = (start.saturating_sub(self.before), end.saturating_sub(self.before));
        let (first, last) = (min(first, inputs), min(last, inputs));
        let before = min(self.before.saturating_sub(start), end.wrapping_sub(start));
        let after = end.wrapping_sub(start + before).wrapping_sub(last.wrapping_sub(first));
        (first..last, Self { before, after, ..self })
    }

    /// Pads so that `inputs` give `ceil(inputs / stride)` outputs. Odd padding goes behind, as in
    /// TensorFlow.
    pub const fn same(self, inputs: usize) -> Self {
        let Some(steps) = inputs.saturating_sub(1).checked_div(self.stride) else { return self };
        let padding = (steps * self.stride + self.span()).saturating_sub(inputs);
        Self { before: padding / 2, after: padding - padding / 2, ..self }
    }

    /// Inputs from the first tap to the last.
    pub const fn span(self) -> usize {
        self.size.saturating_sub(1) * self.dilation + 1
    }

    /// The outputs that `inputs` give: zero if the window does not fit.
    pub const fn outputs(self, inputs: usize) -> usize {
        match (self.before + inputs + self.after).checked_sub(self.span()) {
            Some(room) if self.stride > 0 && self.size > 0 => room / self.stride + 1,
            _ => 0,
        }
    }

    /// The taps of `output` that fall on the input and not on padding.
    #[inline]
    pub fn taps(self, output: usize, inputs: usize) -> Range<usize> {
        let start = output * self.stride;
        let taps_below = |edge: usize| match self.dilation {
            0 | 1 => edge.saturating_sub(start).min(self.size),
            dilation => edge.saturating_sub(start).div_ceil(dilation).min(self.size),
        };
        taps_below(self.before)..taps_below(self.before + inputs)
    }

    /// The input under `tap` of `output`, for a tap in [`taps`](Self::taps).
    #[inline]
    pub const fn input(self, output: usize, tap: usize) -> usize {
        (output * self.stride + tap * self.dilation).wrapping_sub(self.before)
    }
}

/// A window that slides over rows and columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Window {
    /// Downwards.
    pub rows: Axis,
    /// Across.
    pub columns: Axis,
}

impl Window {
    /// One pixel at a time.
    pub const POINT: Self = Self { rows: Axis::POINT, columns: Axis::POINT };

    /// Pixels in the window.
    pub const fn taps(self) -> usize {
        self.rows.size * self.columns.size
    }

    /// The shape of `maps` maps of this window over `input`, if there can be such a thing. No
    /// arithmetic on sizes that pass can overflow 32 bits.
    pub const fn check(self, input: Shape, maps: usize) -> Result<Shape, Misfit> {
        let Self { rows, columns } = self;
        if input.height == 0 || input.width == 0 || input.channels == 0 {
            return Err(Misfit::Zero("input size"));
        } else if maps == 0 {
            return Err(Misfit::Zero("number of maps"));
        } else if let (Err(misfit), _) | (_, Err(misfit)) = (rows.check(), columns.check()) {
            return Err(misfit);
        } else if !is_within([input.height, input.width, input.channels], MAX_VALUES)
            || !is_within([rows.span(), columns.span(), 1], MAX_VALUES)
        {
            return Err(Misfit::TooLarge);
        }
        let output = self.output(input, maps);
        if output.height == 0 || output.width == 0 {
            Err(Misfit::Window { height: rows.span(), width: columns.span() })
        } else if !is_within([output.height, output.width, maps], MAX_VALUES) {
            Err(Misfit::TooLarge)
        } else {
            Ok(output)
        }
    }

    /// For some `rows` of the output: the first value of `input` that they read, the shape that
    /// they read from there, and the window that gives just them.
    pub const fn band(self, rows: Range<usize>, input: Shape) -> (usize, Shape, Self) {
        let (read, rows) = self.rows.band(rows, input.height);
        let band = Shape { height: read.end.wrapping_sub(read.start), ..input };
        (read.start * input.width * input.channels, band, Self { rows, ..self })
    }

    /// The shape of `channels` maps of this window over `input`.
    pub const fn output(self, input: Shape, channels: usize) -> Shape {
        Shape::new(self.rows.outputs(input.height), self.columns.outputs(input.width), channels)
    }
}

/// What the positions of a convolution have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
pub enum Sharing {
    /// One filter and one bias for each map.
    WeightsAndBias,
    /// One filter for each map, and one bias for each unit.
    Weights,
    /// A filter and a bias for each unit: local connection.
    Nothing,
}

/// The geometry of any layer with weights: dense, convolution, depthwise or locally connected.
///
/// Weights are `[maps, rows, columns, channels / groups]` and biases `[maps]`. Whichever is not
/// shared has `[output rows, output columns]` in front.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Convolution {
    /// The shape that the layer reads.
    pub input: Shape,
    /// Where each unit reads it.
    pub window: Window,
    /// Output channels.
    pub maps: usize,
    /// Channels and maps are cut into this many equal runs, and each run of maps reads only its
    /// own run of channels. Depthwise has one group for each channel.
    pub groups: usize,
    /// What the positions have in common.
    pub sharing: Sharing,
}

impl Convolution {
    /// A fully connected layer.
    pub const fn dense(inputs: usize, units: usize) -> Self {
        Self {
            input: Shape::flat(inputs),
            window: Window::POINT,
            maps: units,
            groups: 1,
            sharing: Sharing::WeightsAndBias,
        }
    }

    /// The shape that the layer writes, if there can be such a layer: see [`Window::check`].
    pub const fn check(&self) -> Result<Shape, Misfit> {
        let Self { input, window, maps, groups, .. } = *self;
        match window.check(input, maps) {
            Ok(_) if !input.channels.is_multiple_of(groups) || !maps.is_multiple_of(groups) => {
                Err(Misfit::Groups { groups, maps })
            }
            Ok(_)
                if !is_within(
                    [self.filters(), window.taps(), self.group_channels()],
                    MAX_VALUES,
                ) =>
            {
                Err(Misfit::TooLarge)
            }
            checked => checked,
        }
    }

    /// The shape that the layer writes.
    pub const fn output(&self) -> Shape {
        self.window.output(self.input, self.maps)
    }

    /// Channels that one filter reads.
    pub const fn group_channels(&self) -> usize {
        match self.input.channels.checked_div(self.groups) {
            Some(channels) => channels,
            None => 0,
        }
    }

    /// Weights in one filter.
    pub const fn filter_len(&self) -> usize {
        self.window.taps() * self.group_channels()
    }

    /// Distinct filters.
    pub const fn filters(&self) -> usize {
        match self.sharing {
            Sharing::WeightsAndBias | Sharing::Weights => self.maps,
            Sharing::Nothing => self.output().values(),
        }
    }

    /// Distinct weights, without the biases.
    pub const fn weights(&self) -> usize {
        self.filters() * self.filter_len()
    }

    /// Distinct biases.
    pub const fn biases(&self) -> usize {
        match self.sharing {
            Sharing::WeightsAndBias => self.maps,
            Sharing::Weights | Sharing::Nothing => self.output().values(),
        }
    }

    /// Multiply-accumulates in one pass, with the taps on padding.
    pub const fn macs(&self) -> usize {
        self.output().values() * self.filter_len()
    }

    /// Connections into the units: the MACs, and one bias link for each unit.
    pub const fn links(&self) -> usize {
        self.macs() + self.output().values()
    }
}
