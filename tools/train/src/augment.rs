//! Small random shifts and warps of images.

use std::str::FromStr;

use anyhow::{Error, Result, bail};
use thumbnet::math;
use thumbnet::random::Random;
use thumbnet::window::Shape;
use thumbnet_data::Dataset;

/// How half of the images are varied in each epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Augment {
    /// They are not.
    None,
    /// By up to one whole pixel each way.
    Shift,
    /// By up to one pixel, 10 degrees, 10% of their size and a shear of 0.15.
    Affine,
}

impl FromStr for Augment {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "none" => Ok(Self::None),
            "shift" => Ok(Self::Shift),
            "affine" => Ok(Self::Affine),
            _ => bail!("the augmentations are none, shift and affine"),
        }
    }
}

/// Where a pixel is read from: `matrix * (pixel - centre) + centre + shift`, as `[x, y]`.
pub(crate) struct Warp {
    matrix: [[f32; 2]; 2],
    shift: [f32; 2],
}

impl Augment {
    /// The warp of one image, if it is varied.
    pub(crate) fn draw(self, random: &mut Random) -> Option<Warp> {
        if random.unit() < 0.5 {
            return None;
        }
        match self {
            Self::None => None,
            Self::Shift => {
                let shift = [(); 2].map(|()| random.below(3) as f32 - 1.0);
                Some(Warp { matrix: [[1.0, 0.0], [0.0, 1.0]], shift })
            }
            Self::Affine => {
                let sin = random.within(0.174);
                let (cos, shear) = (math::sqrt(1.0 - sin * sin), random.within(0.15));
                let [across, down] = [(); 2].map(|()| 1.0 + random.within(0.1));
                let matrix = [
                    [across * cos, across * (shear * cos - sin)],
                    [down * sin, down * (shear * sin + cos)],
                ];
                Some(Warp { matrix, shift: [(); 2].map(|()| random.within(1.0)) })
            }
        }
    }
}

/// One image on a border of its background, to be read between its pixels.
#[derive(Clone)]
pub(crate) struct Canvas {
    shape: Shape,
    /// One pixel of border ahead and two behind, each way.
    values: Vec<f32>,
}

impl Canvas {
    /// A canvas whose background is the median of the images' first corners.
    pub fn new(data: &Dataset) -> Self {
        let shape = data.shape;
        let median = |channel| {
            let mut corners: Vec<f32> =
                data.examples().take(1000).map(|image| image[channel]).collect();
            corners.sort_by(f32::total_cmp);
            corners[corners.len() / 2]
        };
        let background: Vec<f32> = (0..shape.channels).map(median).collect();
        Self { shape, values: background.repeat((shape.height + 3) * (shape.width + 3)) }
    }

    /// Writes `image` under `warp` to `output`, by bilinear interpolation.
    pub fn warp(&mut self, image: &[f32], warp: &Warp, output: &mut [f32]) {
        let Shape { height, width, channels } = self.shape;
        let line = (width + 3) * channels;
        for (to, from) in
            self.values.chunks_exact_mut(line).skip(1).zip(image.chunks_exact(width * channels))
        {
            to[channels..][..from.len()].copy_from_slice(from);
        }
        let limits = [width, height].map(|size| size as f32 + 1.0);
        let centre = limits.map(|limit| limit / 2.0);
        for (y, row) in output.chunks_exact_mut(width * channels).enumerate() {
            let start: [f32; 2] = std::array::from_fn(|axis| {
                let [by_x, by_y] = warp.matrix[axis];
                by_x * (1.0 - centre[0])
                    + by_y * (y as f32 + 1.0 - centre[1])
                    + centre[axis]
                    + warp.shift[axis]
            });
            for (x, pixel) in row.chunks_exact_mut(channels).enumerate() {
                let [(left, across), (top, down)] = [0, 1].map(|axis| {
                    let place =
                        (start[axis] + warp.matrix[axis][0] * x as f32).clamp(0.0, limits[axis]);
                    (place as u32 as usize, place - (place as u32) as f32)
                });
                let corner = top * line + left * channels;
                for (channel, value) in pixel.iter_mut().enumerate() {
                    let [upper, lower] = [corner + channel, corner + line + channel].map(|at| {
                        self.values[at] + across * (self.values[at + channels] - self.values[at])
                    });
                    *value = upper + down * (lower - upper);
                }
            }
        }
    }
}
