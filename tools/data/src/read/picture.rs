//! Picture files, of any format and depth that the `image` crate reads.

use std::io::Cursor;
use std::path::Path;

use anstream::eprintln;
use anyhow::{Context, Result, bail, ensure};
use image::{DynamicImage, ImageDecoder, ImageReader};
use resize::px::Gray;
use thumbnet::window::Shape;

use super::column::Column;
use super::raw::Raw;
use super::request::Request;
use crate::dataset::{Dataset, Targets, transpose_each};
use crate::pixels::has_light_border;

/// The most pixels in one picture.
const MAX_PIXELS: u64 = 64 << 20;

/// Levels from 0 to 255, in one channel or three. Those of a 16-bit picture have fractions.
pub struct Picture {
    pub shape: Shape,
    levels: Vec<f32>,
}

pub fn recognises(bytes: &[u8]) -> bool {
    // A table whose first column is "BMI" starts as a BMP does, but text holds no zero byte.
    image::guess_format(bytes).is_ok() && bytes.iter().take(1024).any(|&byte| byte == 0)
}

pub fn read_one(path: &Path, bytes: &[u8], request: &Request) -> Result<Raw> {
    let picture = Picture::decode(bytes)?;
    let shape = wanted_shape(request)?.unwrap_or(picture.shape);
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    Ok(examples(shape, picture.fit(shape)?, vec![name.into()], vec![], request))
}

/// The pictures of these `files`. Ink on paper is inverted for a model of light shapes.
pub fn examples(
    shape: Shape,
    mut levels: Vec<f32>,
    files: Vec<String>,
    answers: Vec<Column>,
    request: &Request,
) -> Raw {
    if request.model.is_some_and(|model| model.about.dark_background) {
        let pictures = levels.chunks_mut(shape.values());
        let light = Vec::from_iter(pictures.filter(|it| has_light_border(it, shape, 127.5)));
        if !light.is_empty() {
            let which = match files.len() {
                1 => "the picture".into(),
                all => format!("{} of the {all} pictures", light.len()),
            };
            eprintln!("Inverted {which}, since the model was trained on dark backgrounds.");
        }
        light.into_iter().flatten().for_each(|level| *level = 255.0 - *level);
    }
    let data = Dataset { files, pictures: true, ..Dataset::new(shape, levels, Targets::None) };
    Raw { pixels: true, ..Raw::new(data, answers) }
}

/// The shape that the options or the model give to pictures.
pub fn wanted_shape(request: &Request) -> Result<Option<Shape>> {
    let Some(model) = request.model.filter(|_| request.options.shape.is_none()) else {
        return Ok(request.options.shape);
    };
    let (shape, side) = (model.shape(), model.shape().values().isqrt());
    Ok(Some(match *model.axes {
        _ if !model.about.features.is_empty() => bail!("the model reads a table, not pictures"),
        [height, width] => Shape::new(height, width, 1),
        _ if shape.height > 1 => shape,
        _ if side * side == shape.values() => Shape::new(side, side, 1),
        _ => bail!("the model takes {shape} values; say what picture that is with --shape"),
    }))
}

impl Picture {
    /// Decodes a picture on to white paper, the right way up. One with no colour in it has one
    /// channel.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        const UNREADABLE: &str = "this is not a sound PNG, JPEG, BMP, GIF, TIFF or WebP picture";
        let reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?;
        let mut decoder = reader.into_decoder().context(UNREADABLE)?;
        let (width, height) = decoder.dimensions();
        ensure!(
            (1..=MAX_PIXELS).contains(&(u64::from(width) * u64::from(height))),
            "the picture is {width}x{height}, and at most {MAX_PIXELS} pixels are read"
        );
        let orientation = decoder.orientation().context(UNREADABLE)?;
        let mut image = DynamicImage::from_decoder(decoder).context(UNREADABLE)?;
        image.apply_orientation(orientation);

        let image = image.into_rgba16();
        let grey = image.pixels().all(|pixel| pixel[0] == pixel[1] && pixel[0] == pixel[2]);
        let channels = if grey { 1 } else { 3 };
        let on_white = |level: u16, alpha: u16| {
            let ink = f32::from(u16::MAX - level) * (f32::from(alpha) / f32::from(u16::MAX));
            (f32::from(u16::MAX) - ink) / 257.0
        };
        let levels = image
            .pixels()
            .flat_map(|pixel| pixel.0[..channels].iter().map(|&level| on_white(level, pixel[3])));
        let shape = Shape::new(image.height() as usize, image.width() as usize, channels);
        Ok(Self { shape, levels: levels.collect() })
    }

    /// The levels at another size and with other channels.
    pub fn fit(self, shape: Shape) -> Result<Vec<f32>> {
        let from = self.shape;
        ensure!(
            matches!(shape.channels, 1 | 3),
            "a picture gives 1 or 3 channels, not {}",
            shape.channels
        );
        let plane = |channel: usize| {
            let level = |pixel: &[f32]| match *pixel {
                [red, green, blue] if shape.channels == 1 => {
                    0.299 * red + 0.587 * green + 0.114 * blue
                }
                _ => pixel[channel % from.channels],
            };
            Vec::from_iter(self.levels.chunks(from.channels).map(level).map(Gray::new))
        };
        let (format, filter) = (resize::Pixel::GrayF32, resize::Type::Triangle);
        let mut resizer =
            resize::new(from.width, from.height, shape.width, shape.height, format, filter)?;
        let mut planes = vec![Gray::new(0.0); shape.values()];
        for (channel, resized) in planes.chunks_mut(shape.pixels()).enumerate() {
            resizer.resize(&plane(channel), resized)?;
        }
        let mut levels = Vec::from_iter(planes.iter().map(|level| level.value().clamp(0.0, 255.0)));
        transpose_each(&mut levels, shape.channels, shape.pixels());
        Ok(levels)
    }
}
