//! Charts as SVG.

use std::ops::Range;

use anyhow::Result;
use plotters::prelude::*;

/// Okabe and Ito's colours, which colour-blind readers can tell apart, and three more.
const COLOURS: [RGBColor; 10] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
    RGBColor(120, 94, 240),
    RGBColor(140, 86, 75),
    RGBColor(128, 128, 128),
];

type Point = (f32, f32);

/// How a series is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// A line through the points.
    Line,
    /// A dot on each point.
    Dots,
    /// A large dot on each point.
    Spot,
    /// A pale box between each two points.
    Shade,
    /// A solid box between each two points.
    Boxes,
}

#[derive(Clone, Debug)]
struct Series {
    mark: Mark,
    colour: usize,
    name: String,
    points: Vec<Point>,
}

/// Series on two axes.
#[derive(Clone, Debug, Default)]
pub struct Chart {
    titles: [String; 2],
    series: Vec<Series>,
    /// The vertical range, if not that of the points.
    pub y_range: Option<Range<f32>>,
    /// Whether both axes take in zero.
    pub from_zero: bool,
    /// Labels for x = 0, 1 and so on, in place of numbers.
    pub x_labels: Vec<String>,
}

impl Chart {
    /// An empty chart with these titles on its axes.
    pub fn new(x: &str, y: &str) -> Self {
        Self { titles: [x.into(), y.into()], ..Self::default() }
    }

    /// Adds a series in one of the numbered colours. One with a `name` is in the legend.
    pub fn add(
        &mut self,
        mark: Mark,
        colour: usize,
        name: &str,
        points: impl IntoIterator<Item = Point>,
    ) {
        let points =
            Vec::from_iter(points.into_iter().filter(|(x, y)| x.is_finite() && y.is_finite()));
        if !points.is_empty() {
            self.series.push(Series {
                mark,
                colour: colour % COLOURS.len(),
                name: name.into(),
                points,
            });
        }
    }

    /// The chart as an SVG element.
    pub fn svg(&self) -> Result<String> {
        let mut svg = String::new();
        self.draw(SVGBackend::with_string(&mut svg, (560, 380)).into_drawing_area())?;
        Ok(svg)
    }

    fn draw(&self, area: DrawingArea<SVGBackend, plotters::coord::Shift>) -> Result<()> {
        const FONT: (&str, u32) = ("sans-serif", 15);
        area.fill(&WHITE)?;
        let named = Vec::from_iter(self.series.iter().filter(|series| !series.name.is_empty()));
        let (legend, area) = area.split_vertically(18 * named.len().div_ceil(4).min(5) as u32 + 4);
        for (index, series) in (0..20).zip(named) {
            let (x, y) = (70 + 122 * (index % 4), 6 + 18 * (index / 4));
            legend.draw(&Rectangle::new(
                [(x, y), (x + 10, y + 10)],
                COLOURS[series.colour].filled(),
            ))?;
            let name = String::from_iter(series.name.chars().take(18));
            legend.draw(&Text::new(name, (x + 15, y), FONT.into_font()))?;
        }

        let corners = if self.from_zero { &[(0.0, 0.0), (1.0, 1.0)][..] } else { &[] };
        let points = || self.series.iter().flat_map(|series| &series.points).chain(corners);
        let xs = span(points().map(|point| point.0));
        let ys = self.y_range.clone().unwrap_or_else(|| span(points().map(|point| point.1)));
        let mut chart = ChartBuilder::on(&area)
            .margin(8)
            .margin_right(20)
            .x_label_area_size(42)
            .y_label_area_size(62)
            .build_cartesian_2d(
                f64::from(xs.start)..f64::from(xs.end),
                f64::from(ys.start)..f64::from(ys.end),
            )?;
        let number = |value: &f64| match value.abs() {
            ..1e-12 => "0".into(),
            1e-4..1e7 => (*value as f32).to_string(),
            _ => format!("{:e}", *value as f32),
        };
        let x_label = |x: &f64| match self.x_labels.get(x.round() as usize) {
            _ if self.x_labels.is_empty() => number(x),
            label => {
                label.filter(|_| (x - x.round().abs()).abs() < 1e-6).cloned().unwrap_or_default()
            }
        };
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(BLACK.mix(0.07))
            .label_style(FONT)
            .x_labels(10)
            .y_labels(8)
            .x_label_formatter(&x_label)
            .y_label_formatter(&number)
            .x_desc(&self.titles[0])
            .y_desc(&self.titles[1])
            .draw()?;
        for Series { mark, colour, points, .. } in &self.series {
            let colour = COLOURS[*colour];
            let points = Vec::from_iter(
                points.iter().map(|&(x, y)| (f64::from(x), f64::from(y.clamp(ys.start, ys.end)))),
            );
            let boxes = |opacity| {
                points
                    .as_chunks()
                    .0
                    .iter()
                    .map(move |&corners| Rectangle::new(corners, colour.mix(opacity).filled()))
            };
            match mark {
                Mark::Line => {
                    chart.draw_series(LineSeries::new(points.clone(), colour.stroke_width(2)))?
                }
                Mark::Dots => chart.draw_series(
                    points.iter().map(|&at| Circle::new(at, 3, colour.mix(0.7).filled())),
                )?,
                Mark::Spot => chart
                    .draw_series(points.iter().map(|&at| Circle::new(at, 6, colour.filled())))?,
                Mark::Shade => chart.draw_series(boxes(0.18))?,
                Mark::Boxes => chart.draw_series(boxes(0.9))?,
            };
        }
        Ok(area.present()?)
    }
}

/// The range of `values`, with a margin. It is never empty.
pub fn span(values: impl Iterator<Item = f32>) -> Range<f32> {
    let (low, high) = values
        .fold(None, |range, it| {
            Some(range.map_or((it, it), |(low, high): Point| (low.min(it), high.max(it))))
        })
        .unwrap_or_default();
    let margin = (0.02 * (high - low)).max(1e-5 * high.abs());
    let margin = if high > low { margin } else { high.abs().max(1.0) };
    low - margin..high + margin
}
