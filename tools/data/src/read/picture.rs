//! PNG files, and folders of them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use resize::px::Gray;
use thumbnet::window::Shape;

use super::column::Column;
use super::{MAX_VALUES, Raw, Request, load};
use crate::dataset::transpose_each;
use crate::{Dataset, Targets};

/// The most bytes in one decoded picture.
const MAX_PICTURE: usize = 256 << 20;

/// Levels from 0 to 255, in one channel or three.
struct Picture {
    shape: Shape,
    levels: Vec<f32>,
}

pub fn read_one(bytes: &[u8], request: &Request) -> Result<Raw> {
    let picture = Picture::decode(bytes)?;
    let shape = wanted_shape(request)?.unwrap_or(picture.shape);
    let mut levels = picture.fit(shape)?;
    if request.model.is_some_and(|model| model.about.dark_background)
        && has_light_border(&levels, shape, 127.5)
    {
        eprintln!("Inverted the picture, since the model was trained on dark backgrounds.");
        levels.iter_mut().for_each(|level| *level = 255.0 - *level);
    }
    Ok(Raw { pixels: true, ..Raw::new(Dataset::new(shape, levels, Targets::None), vec![]) })
}

/// Reads a folder that has a folder of pictures for each class, or unlabelled pictures.
pub fn read_folder(folder: &Path, request: &Request) -> Result<Raw> {
    let classes = entries(folder, Path::is_dir)?;
    let (mut files, mut labels) = (Vec::new(), Column::new("folder"));
    for class in &classes {
        let pictures = entries(class, is_png)?;
        ensure!(!pictures.is_empty(), "{} holds no PNG files", class.display());
        for file in pictures {
            files.push(file);
            labels.push(files.len(), &class.file_name().unwrap_or_default().to_string_lossy());
        }
    }
    if classes.is_empty() {
        files = entries(folder, is_png)?;
        ensure!(!files.is_empty(), "the folder holds no PNG files and no folders of them");
        ensure!(
            request.model.is_some() || !request.labelled,
            "put each class in a folder of its own"
        );
    }

    let decode = |file: &PathBuf| {
        let picture = load(file).and_then(|bytes| Picture::decode(&bytes));
        picture.with_context(|| file.display().to_string())
    };
    let shape = match wanted_shape(request)? {
        Some(shape) => shape,
        None => files.iter().try_fold(decode(&files[0])?.shape, |first, file| {
            let shape = decode(file)?.shape;
            ensure!(
                (shape.height, shape.width) == (first.height, first.width),
                "{} is {shape} but {} is {first}; give a size for all with --shape",
                file.display(),
                files[0].display()
            );
            Ok(Shape { channels: first.channels.max(shape.channels), ..first })
        })?,
    };
    ensure!(
        files.len() * shape.values() <= MAX_VALUES,
        "the pictures hold more than {MAX_VALUES} values; shrink them with --shape"
    );
    let mut inputs = Vec::new();
    for file in &files {
        inputs.extend(decode(file)?.fit(shape)?);
    }
    let answers = if classes.is_empty() { vec![] } else { vec![labels] };
    Ok(Raw { pixels: true, ..Raw::new(Dataset::new(shape, inputs, Targets::None), answers) })
}

/// Whether the mean of a picture's outermost pixels is above `middle`.
pub fn has_light_border(levels: &[f32], shape: Shape, middle: f32) -> bool {
    let on_border = |pixel: usize| {
        let (row, column) = (pixel / shape.width, pixel % shape.width);
        row == 0 || column == 0 || row + 1 == shape.height || column + 1 == shape.width
    };
    let border = levels.iter().enumerate().filter(|(index, _)| on_border(index / shape.channels));
    border.map(|(_, level)| level - middle).sum::<f32>() > 0.0
}

fn wanted_shape(request: &Request) -> Result<Option<Shape>> {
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

/// The entries of `folder` that pass `keep` and are not hidden, in order.
fn entries(folder: &Path, keep: fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in folder.read_dir()? {
        let entry = entry?;
        if !entry.file_name().to_string_lossy().starts_with('.') && keep(&entry.path()) {
            paths.push(entry.path());
        }
    }
    paths.sort();
    Ok(paths)
}

fn is_png(path: &Path) -> bool {
    let name = path.to_string_lossy().to_lowercase();
    name.ends_with(".png") || name.ends_with(".png.gz")
}

impl Picture {
    /// Decodes a PNG on to white paper. One with no colour in it has one channel.
    fn decode(bytes: &[u8]) -> Result<Self> {
        let mut decoder = png::Decoder::new(std::io::Cursor::new(bytes));
        decoder.set_transformations(png::Transformations::ALPHA | png::Transformations::STRIP_16);
        let mut reader = decoder.read_info().context("the PNG is truncated or damaged")?;
        let size = reader.output_buffer_size().filter(|&size| size <= MAX_PICTURE);
        let mut buffer = vec![0; size.context("the picture is larger than 256 MiB")?];
        let frame = reader.next_frame(&mut buffer).context("the PNG is truncated or damaged")?;
        let samples = frame.color_type.samples();
        let pixels = buffer[..frame.buffer_size()].chunks_exact(samples);
        let grey =
            pixels.clone().all(|pixel| pixel[..samples - 1].iter().all(|&it| it == pixel[0]));
        let channels = if grey { 1 } else { 3 };
        let on_white =
            |level: u8, alpha: u8| 255.0 - f32::from(255 - level) * f32::from(alpha) / 255.0;
        let levels = pixels.flat_map(|pixel| {
            pixel[..channels].iter().map(|&level| on_white(level, pixel[samples - 1]))
        });
        let shape = Shape::new(frame.height as usize, frame.width as usize, channels);
        Ok(Self { shape, levels: levels.collect() })
    }

    /// The levels at another size and with other channels.
    fn fit(self, shape: Shape) -> Result<Vec<f32>> {
        let from = self.shape;
        ensure!(
            matches!(shape.channels, 1 | 3),
            "a PNG gives 1 or 3 channels, not {}",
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
