//! Reads `.tflite` files.

mod dilation;
mod loops;
mod operators;
mod recurrent;
mod schema;
mod upsampling;
mod variables;
mod weighted;

use std::collections::HashMap;

use schema::{File, Operator, Scales, Tensor};
use variables::Resources;

use super::builder::{Array, Builder, Encoding, Kind, Value, Variable};
use crate::error::{ensure, invalid};
use crate::graph::{Element, MAX_NODES, Quantization};
use crate::{ImportOptions, Model, Result};

/// How deep subgraphs may call each other.
const MAX_DEPTH: usize = 8;
/// The most operators and operands that subgraphs may come to, with each counted at every call.
const MAX_CALLED: usize = 40 * MAX_NODES;

pub(crate) fn read(bytes: &[u8], options: &ImportOptions) -> Result<Model> {
    let file = File::new(bytes)?;
    let (inputs, outputs) = (file.inputs.clone(), file.outputs.clone());
    let (scope, b) = (Scope::new(file, 0)?, Builder::new(bytes.len(), false));
    let mut reader = Reader { scope, b, resources: Resources::default(), translated: 0 };
    reader.b.follow(options);
    for index in inputs {
        let tensor = reader.scope.file.tensor(index)?;
        reader.b.begin(&tensor.name);
        let input = reader.input(&tensor).unwrap_or_else(|error| reader.b.refuse("input", &error));
        reader.scope.values.insert(index, input);
    }
    reader.run(0..reader.scope.file.operators.len())?;
    for index in outputs {
        let value = reader.value(index);
        reader.b.output(&reader.scope.file.tensor(index)?.name, value);
    }
    reader.b.finish()
}

struct Reader<'a> {
    scope: Scope<'a>,
    b: Builder,
    resources: Resources,
    translated: usize,
}

/// The subgraph that is being translated.
struct Scope<'a> {
    file: File<'a>,
    /// How many calls led here.
    depth: usize,
    /// Its operators and their operands, which is what a call costs.
    size: usize,
    /// Its tensors that have been met, by their index.
    values: HashMap<i64, Value>,
    /// Those that hold state.
    variables: HashMap<i64, Variable>,
    /// The operator that writes each tensor.
    writers: HashMap<i64, usize>,
}

impl<'a> Scope<'a> {
    fn new(file: File<'a>, depth: usize) -> Result<Self> {
        ensure!(file.operators.len() <= MAX_NODES, "the model has more than {MAX_NODES} nodes");
        ensure!(depth <= MAX_DEPTH, "its subgraphs call each other more than {MAX_DEPTH} deep");
        let (mut writers, mut size) = (HashMap::new(), 1 + file.inputs.len() + file.outputs.len());
        for index in 0..file.operators.len() {
            let Operator { inputs, outputs, .. } = file.operator(index)?;
            size += 1 + inputs.len() + outputs.len();
            writers.extend(outputs.into_iter().map(|output| (output, index)));
        }
        Ok(Self { file, depth, size, values: HashMap::new(), variables: HashMap::new(), writers })
    }

    fn writer(&self, tensor: i64) -> Result<Option<Operator<'a>>> {
        self.writers.get(&tensor).map(|&index| self.file.operator(index)).transpose()
    }
}

impl<'a> Reader<'a> {
    /// Translates or refuses these operators. Only a damaged file is an error.
    fn run(&mut self, operators: impl IntoIterator<Item = usize>) -> Result<()> {
        operators.into_iter().try_for_each(|index| self.node(&self.scope.file.operator(index)?))
    }

    /// Does `work` in another subgraph.
    fn within<T>(&mut self, subgraph: u32, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        ensure!(
            self.translated <= MAX_CALLED,
            "its loops are too long to write out; only a loop that counts from 0 by 1, and uses the \
             count for nothing but rows, stays a loop"
        );
        let scope = Scope::new(self.scope.file.subgraph(subgraph)?, self.scope.depth + 1)?;
        self.translated += scope.size;
        let outer = std::mem::replace(&mut self.scope, scope);
        let result = work(self);
        self.scope = outer;
        result
    }

    /// Translates a whole subgraph on these inputs, and gives its outputs.
    fn call(&mut self, subgraph: u32, inputs: Vec<Value>) -> Result<Vec<Value>> {
        self.within(subgraph, |reader| {
            let File { inputs: indices, outputs, operators, .. } = reader.scope.file.clone();
            ensure!(indices.len() == inputs.len(), "its subgraph has {} inputs", indices.len());
            reader.scope.values.extend(indices.into_iter().zip(inputs));
            reader.run(0..operators.len())?;
            outputs.into_iter().map(|index| reader.value(index)).collect()
        })
    }

    fn input(&mut self, tensor: &Tensor) -> Result<Value> {
        let size = |(axis, &size)| (tensor.signature.get(axis) != Some(&-1)).then_some(size);
        let sizes: Vec<_> = tensor.shape.iter().enumerate().map(size).collect();
        self.b.input(&tensor.name, Some(&sizes), &[], tensor.element())
    }

    fn node(&mut self, operator: &Operator<'a>) -> Result<()> {
        for &index in operator.inputs.iter().filter(|&&index| index != -1) {
            self.scope.file.tensor(index)?;
        }
        let outputs: Result<Vec<_>> =
            operator.outputs.iter().map(|&i| self.scope.file.tensor(i)).collect();
        let outputs = outputs?;
        // A file that was stripped of its names still numbers its tensors.
        let number = operator.outputs.first().or(operator.inputs.last());
        let number = number.map(|index| format!("tensor {index}")).unwrap_or_default();
        let name = outputs.first().map(|output| &output.name).filter(|name| !name.is_empty());
        self.b.begin(name.unwrap_or(&number));
        let values = self.translate(operator, &outputs).unwrap_or_else(|error| {
            self.b.refuse(&operator.kind, &error);
            outputs.iter().map(|output| self.stand_in(operator, output)).collect()
        });
        self.scope.values.extend(operator.outputs.iter().copied().zip(values));
        Ok(())
    }

    /// What stands in for an output of an operator that could not be translated.
    fn stand_in(&mut self, operator: &Operator, output: &Tensor) -> Value {
        let is_signal = |index| matches!(self.scope.values.get(index), Some(Value::Signal(_)));
        let is_known =
            !output.shape.is_empty() && !output.signature.iter().skip(1).any(|&n| n == -1);
        match output.element() {
            Ok(element) if is_known && operator.inputs.iter().any(is_signal) => {
                self.b.stand_in(&output.shape, element)
            }
            _ => Value::Skipped,
        }
    }

    fn translate(&mut self, operator: &Operator<'a>, outputs: &[Tensor]) -> Result<Vec<Value>> {
        // A type that cannot run fails the check below, unless the result is folded.
        let declared = outputs.first().map(Tensor::element);
        self.b.element = declared.and_then(Result::ok).unwrap_or(Element::F32);
        let values = match operator.kind.as_str() {
            "SPLIT" | "SPLIT_V" | "UNPACK" => self.split(operator)?,
            "WHILE" => self.repeat(operator)?,
            _ => match self.resource(operator, outputs)? {
                Some(values) => values,
                None => {
                    vec![self.condition(operator)?.map_or_else(|| self.operator(operator), Ok)?]
                }
            },
        };
        ensure!(values.len() == outputs.len(), "it has {} outputs", outputs.len());
        values.iter().zip(outputs).map(|(value, output)| self.conform(value, output)).collect()
    }

    /// Gives a result the shape and quantization that the file declares for it.
    fn conform(&mut self, value: &Value, declared: &Tensor) -> Result<Value> {
        if matches!(value, Value::Skipped) {
            return Ok(Value::Skipped);
        }
        let fixed = !declared.signature.contains(&-1) && !declared.shape.is_empty();
        let value = if fixed { value.reshape(&declared.shape)? } else { value.clone() };
        match value {
            Value::Signal(_) => self.b.relabel(&value, declared.element()?),
            _ => Ok(value),
        }
    }

    fn value(&mut self, index: i64) -> Result<Value> {
        if let Some(value) = self.scope.values.get(&index) {
            return self.b.operand(value.clone());
        }
        let tensor = self.scope.file.tensor(index)?;
        if tensor.is_variable()? {
            let variable = self.variable_tensor(index)?;
            return Ok(self.b.read(variable));
        }
        let present = !tensor.data.is_empty() || tensor.shape.contains(&0);
        ensure!(present, "nothing writes tensor {:?}", tensor.name);
        let mut array = self.b.decode(&tensor.shape, tensor.encoding()?, tensor.data)?;
        match tensor.element() {
            Ok(Element::I8(quantization)) => array.kind = Kind::Quantized(quantization),
            Ok(Element::I16(quantization)) => array.kind = Kind::Quantized16(quantization),
            _ => {}
        }
        self.scope.values.insert(index, array.clone().into());
        Ok(array.into())
    }

    /// The real values of a constant that may be quantized.
    fn real(&mut self, index: i64) -> Result<Array> {
        let array = self.value(index)?.constant()?.clone();
        match array.kind {
            Kind::Plain(Encoding::F16) => self.b.expanded_weights = Some("float16"),
            kind if !kind.is_real() => self.b.expanded_weights = Some("dynamic-range int8"),
            _ => {}
        }
        let Some(Scales { scales, zero_points, axis }) =
            self.scope.file.tensor(index)?.scales()?.filter(|_| !array.kind.is_real())
        else {
            return Ok(array.with_kind(Kind::F32));
        };
        let axis = axis.min(array.shape.len().saturating_sub(1));
        let fits = scales.len() == 1 || array.shape.get(axis) == Some(&scales.len());
        ensure!(fits, "{} scales do not fit shape {:?}", scales.len(), array.shape);
        let inner: usize = array.shape.iter().skip(axis + 1).product();
        let real = |(at, value): (usize, &f64)| {
            let channel = at / inner % scales.len();
            f64::from(scales[channel]) * (value - zero_points[channel] as f64)
        };
        self.b.array(&array.shape, Kind::F32, || array.values.iter().enumerate().map(real))
    }
}

impl Tensor<'_> {
    /// The type of a tensor that is not a weight.
    fn element(&self) -> Result<Element> {
        let quantization = || match self.scales()? {
            None => Ok(Quantization::UNSCALED),
            Some(Scales { scales, zero_points, .. }) if scales.len() == 1 => {
                let zero_point = zero_points[0].try_into().unwrap_or(i32::MAX);
                Ok(Quantization { scale: scales[0], zero_point })
            }
            Some(_) => {
                Err(invalid!("tensor {:?} has several scales, as only weights may", self.name))
            }
        };
        match self.encoding()? {
            Encoding::F32 => Ok(Element::F32),
            Encoding::I8 => quantization().map(Element::I8),
            Encoding::U8 => quantization().map(Element::U8),
            Encoding::I32 => quantization().map(Element::I32),
            Encoding::I64 => Ok(Element::I64),
            Encoding::Bool => Ok(Element::Bool),
            // The converter gives a tensor of zeros a scale of next to nothing.
            Encoding::I16 => quantization().map(|steps| match steps.scale {
                0.0..f32::MIN_POSITIVE => {
                    Element::I16(Quantization { scale: f32::MIN_POSITIVE, ..steps })
                }
                _ => Element::I16(steps),
            }),
            other => Err(invalid!(
                "tensor {:?} holds {other:?} values; convert the model to int8 or f32",
                self.name
            )),
        }
    }
}

impl Operator<'_> {
    /// The tensor of an operand that may be left out.
    fn optional(&self, operand: usize) -> Option<i64> {
        self.inputs.get(operand).copied().filter(|&index| index != -1)
    }

    fn required(&self, operand: usize) -> Result<i64> {
        self.optional(operand).ok_or(invalid!("its input {operand} is missing"))
    }
}
