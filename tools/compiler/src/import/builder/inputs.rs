//! The model's inputs, with the sizes and values that [`ImportOptions`] give them.

use std::collections::BTreeSet;

use thumbnet::op::Scaling;

use super::view::View;
use super::{Builder, Encoding, Kind, Value};
use crate::error::{ensure, invalid};
use crate::graph::{Element, Quantization, Tensor};
use crate::{ImportOptions, Result};

/// The options, and the names in the file that they could be about.
#[derive(Default)]
pub(super) struct Inputs {
    options: ImportOptions,
    names: BTreeSet<String>,
    axes: BTreeSet<String>,
}

impl Inputs {
    /// Checks that every option has found what it names.
    pub fn check(&self) -> Result<()> {
        let Self { options, names, axes } = self;
        for name in options.shapes.keys().chain(options.values.keys()) {
            ensure!(
                names.contains(name),
                "there is no input {name:?}; the inputs are {:?}",
                list(names)
            );
        }
        for name in options.axes.keys() {
            ensure!(
                axes.contains(name),
                "no input has a dynamic axis named {name:?}; the names are {:?}, and \
                 `--input-shape` (`input_shape` in build.rs) needs none",
                list(axes)
            );
        }
        Ok(())
    }

    fn shape(&mut self, name: &str, sizes: &[Option<usize>], axes: &[&str]) -> Result<Vec<usize>> {
        let axis_name = |axis: usize| axes.get(axis).copied().filter(|name| !name.is_empty());
        self.axes.extend((0..sizes.len()).filter_map(axis_name).map(String::from));
        let given = self.options.shapes.get(name);
        if let Some(shape) = given {
            ensure!(
                shape.len() == sizes.len(),
                "it has {} axes, and is given shape {shape:?}",
                sizes.len()
            );
        }
        let mut shape = Vec::new();
        for (axis, size) in sizes.iter().enumerate() {
            let known = size.or_else(|| self.options.axes.get(axis_name(axis)?).copied());
            let size = match (known, given.map(|shape| shape[axis])) {
                (Some(known), Some(given)) if known != given => {
                    return Err(invalid!(
                        "its axis {axis} has size {known}, and cannot be {given}"
                    ));
                }
                (Some(size), _) | (_, Some(size)) => size,
                (None, None) if axis == 0 => 1,
                (None, None) => {
                    return Err(invalid!("{}", open_axis(name, sizes, axis, axis_name(axis))));
                }
            };
            // Axes of one name have one size, such as the batch of a recurrent layer's state.
            self.options.axes.extend(axis_name(axis).map(|name| (name.into(), size)));
            shape.push(size);
        }
        Ok(shape)
    }
}

fn list(names: &BTreeSet<String>) -> Vec<&String> {
    names.iter().collect()
}

fn open_axis(input: &str, sizes: &[Option<usize>], axis: usize, name: Option<&str>) -> String {
    let size = |size: &Option<usize>| size.map_or("N".into(), |size| size.to_string());
    let shape = Vec::from_iter(sizes.iter().map(size)).join("x");
    let by_name = name.map(|name| format!("`--axis {}=N` or ", name.escape_debug()));
    format!(
        "its axis {axis} may vary in size; fix that with {}`--input-shape {}={shape}`, or with \
         `ImportOptions` in build.rs",
        by_name.unwrap_or_default(),
        input.escape_debug()
    )
}

impl Builder {
    /// Has the inputs that are declared from now on follow these options.
    pub fn follow(&mut self, options: &ImportOptions) {
        self.inputs.options = options.clone();
    }

    /// Declares an input. Sizes that the file leaves open are `None`, and `axes` has any names for
    /// them. A file need not even say how many there are.
    pub fn input(
        &mut self,
        name: &str,
        sizes: Option<&[Option<usize>]>,
        axes: &[&str],
        element: Result<Element>,
    ) -> Result<Value> {
        self.inputs.names.insert(name.into());
        let unknown = self.inputs.options.shapes.get(name).map(|shape| vec![None; shape.len()]);
        let sizes = sizes.or(unknown.as_deref()).ok_or(invalid!(
            "it has no shape; give one with `--input-shape`, or with `ImportOptions` in build.rs"
        ))?;
        let (shape, element) = (self.inputs.shape(name, sizes, axes)?, element?);
        let tensor = Tensor::new(name, &shape, element);
        tensor.validate()?;
        match self.inputs.options.values.get(name).cloned() {
            Some(values) => self.fixed_input(tensor, &values),
            None => {
                Ok(Value::Signal(View::plain(self.graph.add_input(name, &shape, element), &shape)))
            }
        }
    }

    fn fixed_input(&mut self, tensor: Tensor, values: &[f64]) -> Result<Value> {
        let (len, given, element) = (tensor.values(), values.len(), tensor.element);
        ensure!(given == 1 || given == len, "it has {len} values, and is given {given}");
        let kind = match element {
            Element::F32 => Some(Kind::F32),
            Element::I32(Quantization::UNSCALED) => Some(Kind::Plain(Encoding::I32)),
            Element::I64 => Some(Kind::I64),
            Element::Bool => Some(Kind::BOOL),
            Element::I8(_) | Element::U8(_) | Element::I16(_) | Element::I32(_) => None,
        };
        for &value in values {
            let fits = match (kind, element.ends()) {
                (Some(Kind::F32), _) => (value as f32).is_finite(),
                (Some(kind), _) => kind.cast(value) == value,
                (None, ends) => ends.is_some_and(|[min, max]| {
                    let Quantization { scale, zero_point } = element.steps();
                    let stored = (value / f64::from(scale)).round() + f64::from(zero_point);
                    (min.into()..=max.into()).contains(&stored)
                }),
            };
            ensure!(fits, "it holds {} values, and {value} is not one", element.name());
        }
        let all = values.iter().cycle().take(len);
        if let Some(kind) = kind {
            return Ok(self.array(&tensor.shape, kind, || all.map(|&it| kind.cast(it)))?.into());
        }
        // As a tensor, it is folded by the kernels, with their rounding.
        self.spend(len)?;
        let stored = element.store(&Vec::from_iter(all.map(|&it| it as f32)), Scaling::NONE);
        let shape = tensor.shape.clone();
        Ok(Value::Signal(View::plain(self.graph.add_tensor(tensor.holding(&stored)), &shape)))
    }
}
