//! What the values of a grid say about it.

use std::collections::HashSet;

use thumbnet::window::Shape;

/// Whether the mean of a picture's outermost pixels is above `middle`.
pub fn has_light_border(levels: &[f32], shape: Shape, middle: f32) -> bool {
    let on_border = |pixel: usize| {
        let (row, column) = (pixel / shape.width, pixel % shape.width);
        row == 0 || column == 0 || row + 1 == shape.height || column + 1 == shape.width
    };
    let border = levels.iter().enumerate().filter(|(index, _)| on_border(index / shape.channels));
    border.map(|(_, level)| level - middle).sum::<f32>() > 0.0
}

/// Whether grids of `shape` are pictures, rather than spectrograms or other maps: they are square
/// or in colour, and in whatever units, they have only the 256 levels of a byte.
pub fn look_like_pictures(values: &[f32], shape: Shape) -> bool {
    const SAMPLE: usize = 1 << 18;
    let levels: HashSet<u32> = values.iter().take(SAMPLE).map(|value| value.to_bits()).collect();
    let is_framed = shape.height == shape.width || shape.channels == 3;
    shape.height > 1 && is_framed && levels.len() <= 256
}
