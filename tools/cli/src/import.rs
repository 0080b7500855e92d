//! The options of every command that opens a model.

use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result};
use thumbnet_build::{ImportOptions, Model};

#[derive(clap::Args)]
pub struct Import {
    /// Feed an output to an input of the next run, as state that starts at zero
    #[arg(long, value_name = "OUTPUT=INPUT", value_parser = named::<String>, help_heading = HEADING)]
    tie: Vec<(String, String)>,
    /// The size of a dynamic axis that an ONNX file names
    #[arg(long, value_name = "NAME=SIZE", value_parser = named::<usize>, help_heading = HEADING)]
    axis: Vec<(String, usize)>,
    /// The whole shape of an input with dynamic axes, such as x=1x50x3
    #[arg(long, value_name = "INPUT=SHAPE", value_parser = named_list::<usize>, help_heading = HEADING)]
    input_shape: Vec<(String, Vec<usize>)>,
    /// Make an input a constant: one value that fills it, or all of them, with commas between
    #[arg(long, value_name = "INPUT=VALUES", value_parser = named_list::<f64>, help_heading = HEADING)]
    input_value: Vec<(String, Vec<f64>)>,
}

const HEADING: &str = "Importing";

impl Import {
    pub fn options(&self) -> ImportOptions {
        let all = ImportOptions::new();
        let all = self.tie.iter().fold(all, |all, (output, input)| all.tie(output, input));
        let all = self.axis.iter().fold(all, |all, (name, size)| all.axis(name, *size));
        let all = self.input_shape.iter().fold(all, |all, (name, it)| all.input_shape(name, it));
        self.input_value.iter().fold(all, |all, (name, it)| all.input_value(name, it))
    }

    pub fn open(&self, path: &Path) -> Result<Model> {
        Ok(Model::open_with(path, &self.options())?)
    }
}

fn named<T: FromStr>(text: &str) -> Result<(String, T)> {
    let (name, value) = text.rsplit_once('=').context("it has no `=`")?;
    Ok((name.into(), parse(value)?))
}

fn named_list<T: FromStr>(text: &str) -> Result<(String, Vec<T>)> {
    let (name, list) = named::<String>(text)?;
    Ok((name, list.split(['x', ',']).map(parse).collect::<Result<_>>()?))
}

fn parse<T: FromStr>(text: &str) -> Result<T> {
    text.parse().ok().with_context(|| format!("{text:?} is not a number of the right kind"))
}
