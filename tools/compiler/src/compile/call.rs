//! One call of one of the core's steps, in the two forms it takes: run on the host, and as source.

use bytemuck::Pod;
use thumbnet::op::Operand;

/// Where a step's tensors lie in the arena, in bytes.
#[derive(Clone, Debug)]
pub(super) struct At {
    /// One for each of the node's inputs. That of a constant means nothing.
    pub inputs: Vec<usize>,
    pub output: usize,
    pub scratch: usize,
}

/// Where a call finds an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    /// This input of the node.
    Input(usize),
    /// What an earlier call of the same step wrote.
    Output,
    /// The call's own constants.
    Data,
}

/// A call as Rust source: `keyword NAME: ty = value;`, then `NAME.method;`.
pub(super) struct Code {
    pub keyword: &'static str,
    pub ty: String,
    pub value: String,
    pub method: String,
}

/// Stands in source text for the name of the call's constants, an `Aligned` static.
pub(super) const DATA: &str = "$DATA";

type Run = dyn Fn(&mut [u32], &At, &[u32]) + Send + Sync;

pub(super) struct Call {
    /// What it reads from flash.
    pub data: Vec<u32>,
    /// Takes the arena, the step's places and `data`.
    pub run: Box<Run>,
    pub code: Box<dyn Fn(&At) -> Code + Send + Sync>,
}

impl Call {
    /// A constant of type `ty`, on which `method` is called.
    pub fn new(
        ty: impl Into<String>,
        value: String,
        method: impl Fn(&At) -> String + Send + Sync + 'static,
        run: impl Fn(&mut [u32], &At, &[u32]) + Send + Sync + 'static,
    ) -> Self {
        let ty = ty.into();
        let code = move |at: &At| Code {
            keyword: "const",
            ty: ty.clone(),
            value: value.clone(),
            method: method(at),
        };
        Self { data: Vec::new(), run: Box::new(run), code: Box::new(code) }
    }

    /// A step that is run as `run(arena, input, output)`. The closure also takes the constants.
    pub fn unary(
        from: Place,
        ty: impl Into<String>,
        value: String,
        run: impl Fn(&mut [u32], usize, usize, &[u32]) + Send + Sync + 'static,
    ) -> Self {
        Self::new(
            ty,
            value,
            move |at| format!("run(arena, {}, {})", at.offset(from), at.output),
            move |arena, at, data| run(arena, at.offset(from), at.output, data),
        )
    }

    /// A step that is run on the output as `run(arena, tensor)`.
    pub fn in_place(
        ty: &str,
        value: String,
        run: impl Fn(&mut [u32], usize) + Send + Sync + 'static,
    ) -> Self {
        let method = |at: &At| format!("run(arena, {})", at.output);
        Self::new(ty, value, method, move |arena, at, _| run(arena, at.output))
    }

    /// Gives the call constants, padded to whole words.
    pub fn with_data<T: Pod>(self, values: &[T]) -> Self {
        Self { data: bytemuck::pod_collect_to_vec(values), ..self }
    }
}

impl At {
    fn offset(&self, place: Place) -> usize {
        match place {
            Place::Input(index) => self.inputs[index],
            Place::Output => self.output,
            Place::Data => unreachable!("constants are not in the arena"),
        }
    }

    pub fn operand<'a, T: Pod>(&self, place: Place, data: &'a [u32]) -> Operand<'a, T> {
        match place {
            Place::Data => Operand::Constant(bytemuck::cast_slice(data)),
            _ => Operand::At(self.offset(place)),
        }
    }

    /// [`operand`](Self::operand) as source.
    pub fn operand_code(&self, place: Place) -> String {
        match place {
            Place::Data => format!("Operand::Constant({DATA}.values())"),
            _ => format!("Operand::At({})", self.offset(place)),
        }
    }
}
