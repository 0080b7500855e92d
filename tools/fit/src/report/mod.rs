//! One self-contained HTML page about a model.

mod chart;
mod cycles;
mod examples;
mod fit;
mod groups;
mod memory;
mod mistakes;
mod picture;
mod progress;
mod thresholds;

use anyhow::Result;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use thumbnet_build::Model;
use thumbnet_train::Epoch;

pub use self::chart::{Chart, Mark};
use self::examples::Kind;
use crate::{Selection, Trial};

/// What is known about a model. The page has a section for each part that is there.
#[derive(Clone, Copy, Debug)]
pub struct Report<'a> {
    /// The heading.
    pub title: &'a str,
    /// The model.
    pub model: &'a Model,
    /// Its scores after each epoch.
    pub curve: &'a [Epoch],
    /// Its answers for some named sets of examples. The fit is drawn over the first set, and the
    /// mistakes are those of the last.
    pub trials: &'a [(&'a str, &'a Trial)],
    /// The cross-validation that chose it.
    pub selection: Option<&'a Selection>,
}

impl Report<'_> {
    /// The page.
    pub fn html(&self) -> Result<String> {
        let (model, about) = (self.model, &self.model.about);
        let data = self.trials.first().map(|(_, trial)| &trial.data);
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (self.title) }
                    style { (PreEscaped(include_str!("style.css"))) }
                }
                body {
                    h1 { (self.title) }
                    dl {
                        @if let Some(architecture) = &about.architecture {
                            dt { "Model" } dd { code { (architecture) } }
                        }
                        @if (1..=40).contains(&about.features.len()) {
                            dt { "Inputs" } dd { (about.features.join(", ")) }
                        }
                        @if let Some(front) = &about.front {
                            dt { "Front end" } dd { (front.to_string()) }
                        }
                        @if let Some(events) = &about.events {
                            dt { "An event is when" } dd { (events.to_string()) }
                        }
                        @for (name, trial) in self.trials.iter().rev() {
                            dt { (name) } dd { (trial.score.to_string()) }
                        }
                    }
                    @if let Some(selection) = self.selection {
                        (progress::selection(selection)?)
                    }
                    (progress::learning_curves(self.curve, data.map(Kind::of))?)
                    @if let Some((_, trial)) = self.trials.first() {
                        (fit::section(model, trial)?)
                        (examples::sounds(&trial.data)?)
                    }
                    @if let Some((name, trial)) = self.trials.last() {
                        (mistakes::confusion(name, trial))
                        (groups::section(model, self.trials))
                        (thresholds::section(name, model, trial)?)
                        (mistakes::worst(name, model, trial)?)
                    }
                    (picture::filters(model, data)?)
                    (cycles::section(model)?)
                    (memory::section(model)?)
                }
            }
        };
        Ok(page.into_string())
    }
}

fn section(title: &str, caption: &str, body: Markup) -> Markup {
    html! { section { h2 { (title) } p { (caption) } (body) } }
}

fn charts(charts: &[Chart]) -> Result<Markup> {
    Ok(html! { div.charts { @for chart in charts { (PreEscaped(chart.svg()?)) } } })
}

/// A table whose first row is its header.
fn table<const COLUMNS: usize>(rows: &[[String; COLUMNS]]) -> Markup {
    html! {
        div.wide { table {
            tr { @for cell in &rows[0] { th { (cell) } } }
            @for row in &rows[1..] { tr { @for cell in row { td { (cell) } } } }
        } }
    }
}
