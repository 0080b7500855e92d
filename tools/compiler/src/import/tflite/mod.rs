//! Reads `.tflite` files.

mod dilation;
mod operators;
mod schema;
mod weighted;

use std::collections::HashMap;

use schema::{File, Operator, Scales, Tensor};

use super::builder::{Array, Builder, Encoding, Kind, Value};
use crate::error::{ensure, invalid};
use crate::graph::{Element, MAX_NODES, Quantization};
use crate::{Model, Result};

pub(crate) fn read(bytes: &[u8]) -> Result<Model> {
    let file = File::new(bytes)?;
    let (inputs, outputs, nodes) =
        (file.inputs.clone(), file.outputs.clone(), file.operators.len());
    ensure!(nodes <= MAX_NODES, "the model has more than {MAX_NODES} nodes");
    let mut reader = Reader {
        file,
        b: Builder::new(bytes.len(), false),
        values: HashMap::new(),
        writers: HashMap::new(),
    };
    for index in inputs {
        let tensor = reader.file.tensor(index)?;
        reader.b.begin(&tensor.name);
        let input = reader.input(&tensor).unwrap_or_else(|error| reader.b.refuse("input", &error));
        reader.values.insert(index, input);
    }
    for index in 0..nodes {
        let operator = reader.file.operator(index)?;
        reader.node(&operator)?;
        reader.writers.extend(operator.outputs.iter().map(|&output| (output, index)));
    }
    for index in outputs {
        let value = reader.value(index);
        reader.b.output(&reader.file.tensor(index)?.name, value);
    }
    reader.b.finish()
}

struct Reader<'a> {
    file: File<'a>,
    b: Builder,
    /// The file's tensors that have been met, by their index.
    values: HashMap<i64, Value>,
    /// The operator that writes each tensor.
    writers: HashMap<i64, usize>,
}

impl<'a> Reader<'a> {
    fn input(&mut self, tensor: &Tensor) -> Result<Value> {
        let size = |(axis, &size)| (tensor.signature.get(axis) != Some(&-1)).then_some(size);
        let sizes: Vec<_> = tensor.shape.iter().enumerate().map(size).collect();
        self.b.input(&tensor.name, &sizes, tensor.element()?)
    }

    /// Translates or refuses an operator. Only a damaged file is an error.
    fn node(&mut self, operator: &Operator<'a>) -> Result<()> {
        for &index in operator.inputs.iter().filter(|&&index| index != -1) {
            self.file.tensor(index)?;
        }
        let outputs: Result<Vec<_>> =
            operator.outputs.iter().map(|&i| self.file.tensor(i)).collect();
        let outputs = outputs?;
        self.b.begin(outputs.first().map_or("", |output| &output.name));
        let values = self
            .translate(operator, &outputs)
            .unwrap_or_else(|error| vec![self.b.refuse(&operator.kind, &error); outputs.len()]);
        self.values.extend(operator.outputs.iter().copied().zip(values));
        Ok(())
    }

    fn translate(&mut self, operator: &Operator<'a>, outputs: &[Tensor]) -> Result<Vec<Value>> {
        // Shape arithmetic writes integers, and is folded. Other types fail the check below.
        let declared = outputs.first().map(Tensor::element);
        self.b.element = declared.and_then(Result::ok).unwrap_or(Element::F32);
        let values = match operator.kind.as_str() {
            "SPLIT" | "SPLIT_V" | "UNPACK" => self.split(operator)?,
            _ => vec![self.operator(operator)?],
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
        if let Some(value) = self.values.get(&index) {
            return self.b.operand(value.clone());
        }
        let tensor = self.file.tensor(index)?;
        let present = !tensor.data.is_empty() || tensor.shape.contains(&0);
        ensure!(present, "nothing writes tensor {:?}; state is not supported", tensor.name);
        let mut array = self.b.decode(&tensor.shape, tensor.encoding()?, tensor.data)?;
        if let Ok(Element::I8(quantization)) = tensor.element() {
            array.kind = Kind::Quantized(quantization);
        }
        self.values.insert(index, array.clone().into());
        Ok(array.into())
    }

    /// The real values of a constant that may be quantized.
    fn real(&mut self, index: i64) -> Result<Array> {
        let array = self.value(index)?.constant()?.clone();
        let Some(Scales { scales, zero_points, axis }) =
            self.file.tensor(index)?.scales()?.filter(|_| !array.kind.is_real())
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
