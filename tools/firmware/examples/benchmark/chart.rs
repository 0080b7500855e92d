//! Draws the inference rows as bars.

use std::path::Path;

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use thumbnet_firmware::Cpu;

use crate::row::Row;

const CORES: [(Cpu, &str, RGBColor); 4] = [
    (Cpu::M55, "Cortex-M55", RGBColor(204, 121, 167)),
    (Cpu::M4, "Cortex-M4", RGBColor(0, 114, 178)),
    (Cpu::M3, "Cortex-M3", RGBColor(230, 159, 0)),
    (Cpu::M0Plus, "Cortex-M0+", RGBColor(0, 158, 115)),
];
const FONT: (&str, i32) = ("sans-serif", 16);

pub fn draw(rows: &[Row], path: &Path) -> anyhow::Result<()> {
    let is_plain =
        |row: &&Row| row.target.peer == "CMSIS-NN" && row.target.options() == Default::default();
    let rows: Vec<_> = rows.iter().filter(is_plain).collect();
    let models: Vec<_> = rows.chunk_by(|a, b| a.target.model == b.target.model).collect();
    // A bar is one unit high, and a unit separates models.
    let height = (rows.len() + models.len()) as f64;
    let widest = rows.iter().map(|row| row.speedup().max(row.target.speedup)).fold(1.0, f64::max);

    let area = SVGBackend::new(path, (900, 110 + 13 * height as u32)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .caption("Times faster than CMSIS-NN, in modelled cycles", ("sans-serif", 22))
        .margin(12)
        .margin_left(230)
        .x_label_area_size(30)
        .build_cartesian_2d(0.0..widest + 0.8, -height..0.0)?;
    chart
        .configure_mesh()
        .disable_y_mesh()
        .max_light_lines(0)
        .label_style(FONT)
        .x_label_formatter(&|ratio| format!("{ratio}x"))
        .draw()?;

    let text = |side| TextStyle::from(FONT).pos(Pos::new(side, VPos::Center));
    let mut bars = Vec::new();
    let mut top = -0.5;
    for model in models {
        let (x, y) = chart.backend_coord(&(0.0, top - model.len() as f64 / 2.0));
        area.draw_text(&model[0].target.model, &text(HPos::Right), (x - 8, y))?;
        for row in model {
            bars.push((row, top));
            top -= 1.0;
        }
        top -= 1.0;
    }
    for (cpu, name, colour) in CORES {
        let own = bars.iter().filter(|(row, _)| row.target.cpu == cpu);
        let bar = |corners| Rectangle::new(corners, colour.filled());
        chart
            .draw_series(own.map(|(row, top)| bar([(0.0, *top), (row.speedup(), top - 0.9)])))?
            .label(name)
            .legend(move |(x, y)| Rectangle::new([(x, y - 5), (x + 14, y + 5)], colour.filled()));
    }
    let tick =
        |x: f64, top: f64| PathElement::new([(x, top), (x, top - 0.9)], BLACK.stroke_width(2));
    chart
        .draw_series(bars.iter().map(|(row, top)| tick(row.target.speedup, *top)))?
        .label("Target")
        .legend(|(x, y)| PathElement::new([(x + 7, y - 6), (x + 7, y + 6)], BLACK.stroke_width(2)));
    chart.draw_series(bars.iter().map(|(row, top)| {
        let at = (row.speedup().max(row.target.speedup) + 0.06, top - 0.45);
        Text::new(format!("{:.1}", (row.speedup() * 10.0).floor() / 10.0), at, text(HPos::Left))
    }))?;
    chart
        .configure_series_labels()
        .position(SeriesLabelPosition::MiddleRight)
        .label_font(FONT)
        .background_style(WHITE)
        .border_style(BLACK)
        .draw()?;
    Ok(area.present()?)
}
