//! Examples and filters as embedded PNGs.

use anyhow::Result;
use base64::prelude::*;
use maud::{Markup, html};
use thumbnet::window::Shape;
use thumbnet_build::Model;
use thumbnet_build::graph::{Conv, Op};
use thumbnet_data::Dataset;

use super::chart::span;
use super::examples::Kind;
use super::section;

const MAX_FILTERS: usize = 64;

/// An example, from black at its lowest value to white at its highest.
pub fn image(values: &[f32], shape: Shape) -> Result<Markup> {
    let range = span(values.iter().copied());
    let level = |value: f32| (255.0 * (value - range.start) / (range.end - range.start)) as u8;
    let colour = |pixel: &[f32]| match *pixel {
        [red, green, blue] => [red, green, blue].map(level),
        _ => [level(pixel[0]); 3],
    };
    png(shape.width, values.chunks(shape.channels).flat_map(colour).collect())
}

/// Frames of so many `bands`, over the 60 dB below the loudest level.
pub fn spectrogram(decibels: &[f32], bands: usize) -> Result<Markup> {
    const STOPS: [[f32; 3]; 4] =
        [[255.0, 255.0, 255.0], [240.0, 200.0, 90.0], [200.0, 70.0, 40.0], [20.0, 10.0, 50.0]];
    const RANGE: f32 = 60.0;
    let levels = span(decibels.iter().copied());
    let quietest = levels.start.max(levels.end - RANGE);
    let colour = |level: &f32| {
        let along = ((level - quietest) / RANGE).clamp(0.0, 0.999) * (STOPS.len() - 1) as f32;
        let (from, to) = (STOPS[along as usize], STOPS[along as usize + 1]);
        [0, 1, 2].map(|part| (from[part] + (to[part] - from[part]) * along.fract()) as u8)
    };
    let rows = (0..bands).rev().flat_map(|band| decibels.iter().skip(band).step_by(bands));
    let source = png_source(decibels.len() / bands, rows.flat_map(colour).collect())?;
    Ok(html! { img.spectrogram src=(source) width="216" height="128" alt=""; })
}

/// The weights of the first layer that reads the input, which is like `data`.
pub fn filters(model: &Model, data: Option<&Dataset>) -> Result<Markup> {
    let (input, kind) = (data.map(|data| data.shape), data.map(Kind::of));
    // What follows arithmetic is no longer a filter on the input.
    let first =
        model.graph.nodes.iter().find(|node| matches!(node.op, Op::Conv(_) | Op::Binary(_)));
    let Some((node, &Op::Conv(Conv { geometry, .. }))) = first.map(|node| (node, &node.op)) else {
        return Ok(html! {});
    };
    let shape = match input {
        _ if geometry.window.taps() > 1 => Shape::new(
            geometry.window.rows.size,
            geometry.window.columns.size,
            geometry.group_channels(),
        ),
        Some(input) if input.pixels() > 1 && input.values() == geometry.filter_len() => input,
        _ => return Ok(html! {}),
    };
    let weights = model.graph[node.inputs[1]].reals().unwrap_or_default();
    let picture = |filter: &[f32]| {
        let largest =
            filter.iter().fold(f32::MIN_POSITIVE, |largest, weight| weight.abs().max(largest));
        let colour = |weight: &f32| {
            let full = if *weight > 0.0 { [213.0, 94.0, 0.0] } else { [0.0, 114.0, 178.0] };
            full.map(|full: f32| (255.0 + (full - 255.0) * weight.abs() / largest) as u8)
        };
        let plane = |channel| filter.iter().skip(channel).step_by(shape.channels);
        png(shape.width, (0..shape.channels).flat_map(plane).flat_map(colour).collect())
    };
    let body = html! { div.gallery { @for filter in weights.chunks(shape.values()).take(MAX_FILTERS) { (picture(filter)?) } } };
    let layout = match kind {
        Some(Kind::Sound) => {
            ", with time to the right and the front end's first feature at the top"
        }
        Some(Kind::Windows | Kind::Sensor) => ", with time to the right and a row for each channel",
        _ if shape.channels > 1 => ", with its channels one below the other",
        _ => "",
    };
    let caption = format!("The first layer{layout}. Orange is positive and blue is negative.");
    Ok(section("Learned filters", &caption, body))
}

fn png(width: usize, rgb: Vec<u8>) -> Result<Markup> {
    let height = rgb.len() / 3 / width;
    let zoom = (96 / width.max(height)).max(if height < 8 { 4 } else { 1 });
    Ok(
        html! { img src=(png_source(width, rgb)?) width=(zoom * width) height=(zoom * height) alt=""; },
    )
}

fn png_source(width: usize, rgb: Vec<u8>) -> Result<String> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width as u32, (rgb.len() / 3 / width) as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header()?.write_image_data(&rgb)?;
    Ok(format!("data:image/png;base64,{}", BASE64_STANDARD.encode(file)))
}
