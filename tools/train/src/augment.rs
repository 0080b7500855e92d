//! Small random shifts and warps of images.

use std::str::FromStr;

use anyhow::{Error, Result, bail};
use thumbnet::math;
use thumbnet::random::Random;
use thumbnet::step::vectorised;
use thumbnet::window::Shape;
use thumbnet_build::signal::Front;
use thumbnet_data::Dataset;

/// How examples are varied. In each epoch, some images are left as they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Augment {
    /// They are not.
    None,
    /// Images, by up to one whole pixel each way.
    Shift,
    /// Images, by up to one pixel, 10 degrees, 10% of their size and a shear of 0.15.
    Affine,
    /// WAV files, in their place in the window, their speed, their level and their noise.
    Sound,
    /// Three-axis sensors, which are turned and scaled a little, and takes in their speed.
    Motion,
}

impl FromStr for Augment {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "none" => Ok(Self::None),
            "shift" => Ok(Self::Shift),
            "affine" => Ok(Self::Affine),
            "sound" => Ok(Self::Sound),
            "motion" => Ok(Self::Motion),
            _ => bail!("the augmentations are none, shift, affine, sound and motion"),
        }
    }
}

/// Where a pixel is read from: `matrix * (pixel - centre) + centre + shift`, as `[x, y]`.
pub(crate) struct Warp {
    matrix: [[f32; 2]; 2],
    shift: [f32; 2],
}

impl Augment {
    /// What a network gets unasked: a warp for labelled pictures, and variety for labelled sound.
    pub fn usual(data: &Dataset) -> Self {
        match data.takes.as_ref().map(|takes| &takes.front) {
            _ if data.labels().is_none() => Self::None,
            Some(Front::Audio(_)) => Self::Sound,
            _ if data.is_images() && data.pictures => Self::Affine,
            _ => Self::None,
        }
    }

    /// A copy of the images in `data` of which about half are varied.
    pub fn vary(self, data: &Dataset, random: &mut Random) -> Dataset {
        let mut varied = data.clone();
        if data.is_empty() {
            return varied;
        }
        let mut canvas = Canvas::new(data);
        for (image, output) in
            data.examples().zip(varied.inputs.chunks_exact_mut(data.shape.values()))
        {
            if let Some(warp) = self.draw(0.5, random) {
                canvas.warp(image, &warp, output);
            }
        }
        varied
    }

    /// The warp of one image, if it is among the `share` that are varied.
    pub(crate) fn draw(self, share: f32, random: &mut Random) -> Option<Warp> {
        if random.unit() >= share {
            return None;
        }
        match self {
            Self::None | Self::Sound | Self::Motion => None,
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

/// One channel of an image on a border of its background, to be read between its pixels.
#[derive(Clone)]
pub(crate) struct Canvas {
    shape: Shape,
    backgrounds: Vec<f32>,
    /// With one pixel of border ahead and two behind, each way.
    plane: Vec<f32>,
    /// How far right of the centre each pixel is, and how far below.
    places: [Vec<f32>; 2],
    /// For each pixel, the offset of the four that it is read between, and their values.
    corners: Vec<u32>,
    neighbours: [Vec<[f32; 2]>; 2],
    /// How far right of the first of them it is read, and how far below.
    fractions: [Vec<f32>; 2],
}

impl Canvas {
    /// A canvas whose background is the median of the images' first corners.
    pub fn new(data: &Dataset) -> Self {
        let shape @ Shape { height, width, channels } = data.shape;
        let median = |channel| {
            let mut corners: Vec<f32> =
                data.examples().take(99).map(|image| image[channel]).collect();
            corners.sort_by(f32::total_cmp);
            corners[corners.len() / 2]
        };
        let centred = |index: usize, len: usize| index as f32 - (len - 1) as f32 / 2.0;
        let pixels = 0..shape.pixels();
        Self {
            shape,
            backgrounds: (0..channels).map(median).collect(),
            plane: vec![0.0; (height + 3) * (width + 3)],
            places: [
                pixels.clone().map(|pixel| centred(pixel % width, width)).collect(),
                pixels.map(|pixel| centred(pixel / width, height)).collect(),
            ],
            corners: vec![0; shape.pixels()],
            neighbours: [(); 2].map(|()| vec![[0.0; 2]; shape.pixels()]),
            fractions: [(); 2].map(|()| vec![0.0; shape.pixels()]),
        }
    }

    /// Writes `image` under `warp` to `output`, by bilinear interpolation. Each stage is a loop of
    /// its own, so that all but the fetching is vectorised.
    pub fn warp(&mut self, image: &[f32], warp: &Warp, output: &mut [f32]) {
        vectorised(
            #[inline(always)]
            || {
                self.locate(warp);
                match self.shape.channels {
                    1 => self.warp_channel(image, 0, 1, output),
                    channels => (0..channels)
                        .for_each(|channel| self.warp_channel(image, channel, channels, output)),
                }
            },
        );
    }

    #[inline(always)]
    fn locate(&mut self, warp: &Warp) {
        // Adding this leaves a whole number in the low bits.
        const ROUNDER: f32 = 12_582_912.0;
        let Shape { height, width, .. } = self.shape;
        self.corners.fill(0);
        for (axis, (len, step)) in [(width, 1), (height, width as u32 + 3)].into_iter().enumerate()
        {
            let (limit, [by_x, by_y]) = (len as f32 + 1.0, warp.matrix[axis]);
            let centre = limit / 2.0 + warp.shift[axis];
            let places = self.places[0].iter().zip(&self.places[1]);
            for ((corner, fraction), (x, y)) in
                self.corners.iter_mut().zip(&mut self.fractions[axis]).zip(places)
            {
                let place = (centre + by_x * x + by_y * y).max(0.0).min(limit);
                let whole = place - 0.5 + ROUNDER;
                *corner += (whole.to_bits() - ROUNDER.to_bits()) * step;
                *fraction = place - (whole - ROUNDER);
            }
        }
    }

    #[inline(always)]
    fn warp_channel(&mut self, image: &[f32], channel: usize, channels: usize, output: &mut [f32]) {
        let (width, line) = (self.shape.width, self.shape.width + 3);
        self.plane.fill(self.backgrounds[channel]);
        for (to, from) in
            self.plane.chunks_exact_mut(line).skip(1).zip(image.chunks_exact(width * channels))
        {
            to[1..]
                .iter_mut()
                .zip(from.chunks_exact(channels))
                .for_each(|(to, from)| *to = from[channel]);
        }
        let [uppers, lowers] = &mut self.neighbours;
        for ((upper, lower), &corner) in uppers.iter_mut().zip(lowers.iter_mut()).zip(&self.corners)
        {
            let around = &self.plane[corner as usize..corner as usize + line + 2];
            (*upper, *lower) = ([around[0], around[1]], [around[line], around[line + 1]]);
        }
        let between = |[from, to]: [f32; 2], fraction: f32| from + fraction * (to - from);
        let sources =
            uppers.iter().zip(lowers.iter()).zip(self.fractions[0].iter().zip(&self.fractions[1]));
        for (pixel, ((&upper, &lower), (&across, &down))) in
            output.chunks_exact_mut(channels).zip(sources)
        {
            pixel[channel] = between([between(upper, across), between(lower, across)], down);
        }
    }
}
