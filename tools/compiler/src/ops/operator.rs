//! What every operator must say of itself, and the checks that many share.

use std::fmt::Debug;
pub use std::ops::RangeInclusive;

use thumbnet::layer::Message;
use thumbnet::unary::Clamp;
use thumbnet::window::{Axis, Misfit, Shape, Window};

pub use super::Op;
pub use crate::Result;
use crate::backend::Target;
pub(crate) use crate::error::{ensure, invalid};
pub use crate::lower::call::{Call, Lowered, Place, Reuse};
pub(crate) use crate::lower::spell::spell;
pub use crate::range::{Range, Seen};
use crate::tensor::count;
pub use crate::tensor::{Element, Tensor};

/// An operator with its settings. No method has a default, because a wrong guess would give wrong
/// answers. Its serde form is how a model file stores it.
pub trait Operator: Debug {
    /// A short name for listings and messages.
    fn name(&self) -> &'static str;

    /// How many inputs it takes.
    fn arity(&self) -> RangeInclusive<usize>;

    /// The shape of each output, if its settings suit these shapes.
    fn shapes(&self, inputs: &[&[usize]]) -> Result<Vec<OutputShape>>;

    /// Checks types, quantization, constants and any numbers among its settings, after the shapes.
    fn check(&self, inputs: &[&Tensor], outputs: &[&Tensor]) -> Result<()>;

    /// Its multiply-accumulates.
    fn macs(&self, inputs: &[&Tensor]) -> usize;

    /// The range that an input must cover, given what it was `seen` to hold, for the outputs to
    /// cover `output`.
    fn needed_range(&self, seen: Seen, output: Range) -> Range;

    /// Chooses its tensors in the quantized graph. Signals come with the types that calibration
    /// suggests, and constants as they were. The quantizer converts any input that this changes.
    fn quantize(&self, inputs: &mut Vec<Tensor>, outputs: &mut [Tensor]);

    /// How its output depends on the `rows` of its first input, which lie one after another.
    fn along(&self, inputs: &[&Tensor], rows: usize) -> Along;

    /// The calls that do its work, or why there are none and what to do about it.
    fn lower(&self, site: &Site) -> Result<Lowered, String>;
}

/// What an operator asks of an output's shape.
pub enum OutputShape {
    Exactly(Vec<usize>),
    /// Any shape with as many values as this one will do.
    Like(Vec<usize>),
}

impl OutputShape {
    pub fn into_sizes(self) -> Result<Vec<usize>> {
        let (Self::Exactly(shape) | Self::Like(shape)) = self;
        count(&shape).map(|_| shape)
    }

    pub fn check(&self, declared: &[usize]) -> Result<()> {
        let (fits, shape) = match self {
            Self::Exactly(shape) => (shape == declared, shape),
            Self::Like(shape) => (count(shape)? == count(declared)?, shape),
        };
        ensure!(fits, "it gives shape {shape:?}, but its output has shape {declared:?}");
        Ok(())
    }
}

/// How an operator treats rows, which tells whether it can stream.
pub enum Along {
    /// It works within the axes from this one on, and treats all indices of earlier ones alike.
    Within(usize),
    /// Each row of its output comes from a window of rows.
    Window(RowWindow),
    /// It needs all the rows, for this reason.
    Whole(&'static str),
}

impl Along {
    /// For an operator that works on each value by itself.
    pub const VALUES: Self = Self::Within(usize::MAX);
    pub const MIXES_ROWS: Self = Self::Whole("it works across the rows");

    /// For an operator whose `window` slides over `input`. `remake` gives it for other sizes.
    pub fn sliding(
        (input, window): (Shape, Window),
        rows: usize,
        padding: Option<f32>,
        remake: impl Fn(Shape, Window) -> Op + 'static,
    ) -> Self {
        let (axis, banded): (_, Box<dyn Fn(usize, Axis) -> Op>) = if input.height == rows {
            let banded =
                move |height, rows| remake(Shape { height, ..input }, Window { rows, ..window });
            (window.rows, Box::new(banded))
        } else if (input.height, input.width, window.rows.outputs(1)) == (1, rows, 1) {
            let banded = move |width, columns| {
                remake(Shape { width, ..input }, Window { columns, ..window })
            };
            (window.columns, Box::new(banded))
        } else {
            return Self::Whole("it reads all the rows at once");
        };
        Self::Window(RowWindow { axis, skipped: 0, outputs: axis.outputs(rows), padding, banded })
    }
}

/// A window that slides over rows.
pub struct RowWindow {
    pub axis: Axis,
    /// The rows ahead of the first that `axis` counts.
    pub skipped: usize,
    /// The rows that it gives.
    pub outputs: usize,
    /// The real value that a row must hold to act as padding, if any does.
    pub padding: Option<f32>,
    /// The operator for this many rows of input, and this axis over them.
    pub banded: Box<dyn Fn(usize, Axis) -> Op>,
}

/// A node that is being lowered.
pub struct Site<'a> {
    pub inputs: Vec<&'a Tensor>,
    pub outputs: Vec<&'a Tensor>,
    /// Whether a 2x2 max-pool has been fused into it.
    pub pools: bool,
    pub target: &'a Target,
}

impl Site<'_> {
    /// Checks that no int16 tensor has a zero point, which the kernels would leave out.
    pub fn require_symmetric(&self) -> Result<(), String> {
        let is_offset = |tensor: &&&Tensor| matches!(tensor.element, Element::I16(steps) if steps.zero_point != 0);
        match self.inputs.iter().chain(&self.outputs).find(is_offset) {
            Some(Tensor { name, .. }) => {
                Err(format!("int16 tensor {name:?} has a zero point; convert the model again"))
            }
            None => Ok(()),
        }
    }
}

/// Whether it is one of the types that layers compute in.
pub fn is_activation(element: Element) -> bool {
    matches!(element, Element::F32 | Element::I8(_) | Element::I16(_))
}

/// Checks that the tensors all hold one type, and that `has_kernel` for it.
pub fn check_type(
    inputs: &[&Tensor],
    output: &Tensor,
    has_kernel: fn(Element) -> bool,
) -> Result<()> {
    let to = output.element.name();
    for Tensor { element, .. } in inputs {
        ensure!(element.is_type_of(output.element), "it reads {} but writes {to}", element.name());
    }
    ensure!(has_kernel(output.element), "{}", no_kernel(output.element));
    Ok(())
}

/// Checks the tensors of an operator that works on stored values, whatever they stand for.
pub fn check_same_steps(inputs: &[&Tensor], output: &Tensor) -> Result<()> {
    check_type(inputs, output, |_| true)?;
    let same = inputs.iter().all(|input| input.element == output.element);
    ensure!(same, "its input and output differ in scale or zero point");
    Ok(())
}

/// The type of indices that are added or compared, as an embedding does before it looks them up.
pub const INDEX: Element = Element::I32(thumbnet::int8::Quantization::UNSCALED);

/// Whether this is f32 or int8, which nearly every operator has kernels for.
pub fn is_f32_or_int8(element: Element) -> bool {
    matches!(element, Element::F32 | Element::I8(_))
}

pub fn check_clamp(clamp: Clamp) -> Result<()> {
    let (min, max) = clamp.ends();
    ensure!(clamp.is_valid(), "it clips from {min} to {max}");
    Ok(())
}

/// The shape of the result of a window's `check` on a `tensor` that is read as `input`.
pub fn window_output(
    tensor: &[usize],
    input: Shape,
    check: Result<Shape, Misfit>,
) -> Result<OutputShape> {
    let output =
        check.map_err(|misfit| invalid!("{}", Message::EMPTY.misfit(misfit, input).as_str()))?;
    ensure!(
        input.values() == count(tensor)?,
        "it reads {input} values, but is given shape {tensor:?}"
    );
    Ok(OutputShape::Like(vec![1, output.height, output.width, output.channels]))
}

/// Why an operator cannot compute in this type, and what to do about it.
pub fn no_kernel(element: Element) -> String {
    format!("it has no kernel for {}; convert the model to int8 or f32", element.name())
}

/// Quantizes a constant operand over its own range, to the type of `like`.
pub fn quantize_constant(tensor: &mut Tensor, like: Element) {
    if let Some(values) = tensor.reals() {
        tensor.convert(Range::of(&values).cover(like));
    }
}
