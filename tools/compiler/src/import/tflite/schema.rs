//! The fields of TFLite's flatbuffer schema that the reader uses, by their slot numbers.

use planus::errors::ErrorKind;
use planus::{SliceWithStartOffset, TableRead, Vector};

use crate::error::{ensure, invalid};
use crate::import::builder::{Encoding, MAX_NAME};
use crate::{Error, Result};

/// The longest list of sizes or operands. Lists can be shared, so their cost must be bounded.
const MAX_LIST: usize = 1024;

fn damaged<E>(_: E) -> Error {
    invalid!("the .tflite file is truncated or damaged")
}

/// A table whose every access is bounds-checked. An absent one has every field at its default.
#[derive(Clone, Copy, Default)]
pub(super) struct Table<'a>(Option<planus::table_reader::Table<'a>>);

/// A vector of tables.
#[derive(Clone, Copy, Default)]
pub(super) struct Tables<'a>(Option<(SliceWithStartOffset<'a>, usize)>);

impl<'a> TableRead<'a> for Table<'a> {
    fn from_buffer(buffer: SliceWithStartOffset<'a>, offset: usize) -> Result<Self, ErrorKind> {
        planus::table_reader::Table::from_buffer(buffer, offset).map(|table| Self(Some(table)))
    }
}

impl<'a> TableRead<'a> for Tables<'a> {
    fn from_buffer(buffer: SliceWithStartOffset<'a>, offset: usize) -> Result<Self, ErrorKind> {
        let len = Vector::<u32>::from_buffer(buffer, offset)?.len();
        let vector = buffer.advance(offset + u32::from_buffer(buffer, offset)? as usize)?;
        Ok(Self(Some((vector, len))))
    }
}

impl<'a> Tables<'a> {
    pub fn len(self) -> usize {
        self.0.map_or(0, |(_, len)| len)
    }

    pub fn get(self, index: usize) -> Result<Table<'a>> {
        let (vector, _) = self.0.filter(|&(_, len)| index < len).ok_or_else(|| damaged(()))?;
        Table::from_buffer(vector, 4 + 4 * index).map_err(damaged)
    }
}

impl<'a> Table<'a> {
    pub fn optional<T: TableRead<'a>>(self, slot: usize) -> Result<Option<T>> {
        self.0.map_or(Ok(None), |table| table.access(slot, "", "").map_err(damaged))
    }

    pub fn get<T: TableRead<'a> + Default>(self, slot: usize) -> Result<T> {
        Ok(self.optional(slot)?.unwrap_or_default())
    }

    /// A short vector of 32-bit integers.
    pub fn list(self, slot: usize) -> Result<Vec<i64>> {
        Ok(self.vector::<i32>(slot, MAX_LIST)?.into_iter().map(i64::from).collect())
    }

    fn vector<T: planus::VectorRead<'a>>(self, slot: usize, limit: usize) -> Result<Vec<T>> {
        let Some(vector) = self.optional::<Vector<T>>(slot)? else { return Ok(Vec::new()) };
        ensure!(vector.len() <= limit, "a list of {} numbers is too long", vector.len());
        Ok(vector.iter().collect())
    }

    pub fn text(self, slot: usize) -> Result<String> {
        let bytes: &[u8] = self.get(slot)?;
        Ok(String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_NAME)]).into_owned())
    }
}

/// One subgraph of a model. The first is the one that runs, and it may call the others.
#[derive(Clone)]
pub(super) struct File<'a> {
    bytes: &'a [u8],
    model: Table<'a>,
    codes: Tables<'a>,
    buffers: Tables<'a>,
    tensors: Tables<'a>,
    pub operators: Tables<'a>,
    pub inputs: Vec<i64>,
    pub outputs: Vec<i64>,
}

pub(super) struct Operator<'a> {
    /// As the schema spells it, or a custom operator's own.
    pub kind: String,
    pub inputs: Vec<i64>,
    pub outputs: Vec<i64>,
    pub options: Table<'a>,
}

pub(super) struct Tensor<'a> {
    pub name: String,
    pub shape: Vec<usize>,
    /// The shape with -1 for sizes that may vary; empty if none may.
    pub signature: Vec<i64>,
    /// Empty unless it is constant.
    pub data: &'a [u8],
    table: Table<'a>,
}

/// One scale and zero point, or one of each for every index along `axis`.
pub(super) struct Scales {
    pub scales: Vec<f32>,
    pub zero_points: Vec<i64>,
    pub axis: usize,
}

impl<'a> File<'a> {
    pub fn new(bytes: &'a [u8]) -> Result<Self> {
        ensure!(
            bytes.get(4..8) == Some(b"TFL3"),
            "this is not a .tflite file: it has no TFL3 mark"
        );
        let whole = SliceWithStartOffset { buffer: bytes, offset_from_start: 0 };
        let model = Table::from_buffer(whole, 0).map_err(damaged)?;
        let version: u32 = model.get(0)?;
        ensure!(version == 3, "the file has schema version {version}, and thumbnet reads 3");
        Self::open(bytes, model, 0)
    }

    /// Another subgraph of the same model.
    pub fn subgraph(&self, index: u32) -> Result<Self> {
        Self::open(self.bytes, self.model, index as usize)
    }

    fn open(bytes: &'a [u8], model: Table<'a>, index: usize) -> Result<Self> {
        let subgraph = model.get::<Tables>(2)?.get(index)?;
        Ok(Self {
            bytes,
            model,
            codes: model.get(1)?,
            buffers: model.get(4)?,
            tensors: subgraph.get(0)?,
            inputs: subgraph.list(1)?,
            outputs: subgraph.list(2)?,
            operators: subgraph.get(3)?,
        })
    }

    pub fn operator(&self, index: usize) -> Result<Operator<'a>> {
        let table = self.operators.get(index)?;
        let code = self.codes.get(table.get::<u32>(0)? as usize)?;
        // Codes outgrew the first field, which old files still use.
        let builtin = code.get::<i32>(3)?.max(code.get::<i8>(0)?.into());
        let kind = match OPERATORS.split_whitespace().nth(builtin as usize) {
            Some("CUSTOM") => format!("custom {}", code.text(1)?),
            Some(name) => name.to_owned(),
            None => format!("operator {builtin}"),
        };
        Ok(Operator {
            kind,
            inputs: table.list(1)?,
            outputs: table.list(2)?,
            options: table.get(4)?,
        })
    }

    pub fn tensor(&self, index: i64) -> Result<Tensor<'a>> {
        let table = self.tensors.get(index.try_into().map_err(damaged)?)?;
        let shape: Result<_, _> = table.list(0)?.into_iter().map(usize::try_from).collect();
        let buffer = match table.get::<u32>(2)? {
            0 => Table::default(),
            index => self.buffers.get(index as usize)?,
        };
        // Some converters put the data behind the flatbuffer.
        let data = match (buffer.get::<u64>(1)? as usize, buffer.get::<u64>(2)? as usize) {
            (0 | 1, _) => buffer.get(0)?,
            (at, len) => self.bytes.get(at..at.saturating_add(len)).ok_or_else(|| damaged(()))?,
        };
        let (name, signature) = (table.text(3)?, table.list(7)?);
        Ok(Tensor { name, shape: shape.map_err(damaged)?, signature, data, table })
    }
}

impl Tensor<'_> {
    /// Whether an operator keeps its state in it.
    pub fn is_variable(&self) -> Result<bool> {
        self.table.get(5)
    }

    pub fn encoding(&self) -> Result<Encoding> {
        ensure!(
            self.table.optional::<Table>(6)?.is_none(),
            "tensor {:?} is sparse; convert the model without sparsity",
            self.name
        );
        let other = match self.table.get::<i8>(1)? {
            0 => return Ok(Encoding::F32),
            1 => return Ok(Encoding::F16),
            2 => return Ok(Encoding::I32),
            3 => return Ok(Encoding::U8),
            4 => return Ok(Encoding::I64),
            6 => return Ok(Encoding::Bool),
            7 => return Ok(Encoding::I16),
            9 => return Ok(Encoding::I8),
            17 => "int4".to_owned(),
            code => format!("of type {code}"),
        };
        Err(invalid!("tensor {:?} is {other}; convert the model to int8 or f32", self.name))
    }

    /// The quantization, if there is any.
    pub fn scales(&self) -> Result<Option<Scales>> {
        let table: Table = self.table.get(4)?;
        ensure!(table.get::<u8>(4)? == 0, "tensor {:?} has custom quantization", self.name);
        let limit = self.data.len().max(1);
        let (scales, mut zero_points) = (table.vector(2, limit)?, table.vector(3, limit)?);
        if zero_points.len() <= 1 {
            zero_points = vec![zero_points.first().copied().unwrap_or(0); scales.len()];
        }
        ensure!(zero_points.len() == scales.len(), "scales and zero points differ in number");
        let axis = table.get::<i32>(6)? as usize;
        Ok((!scales.is_empty()).then_some(Scales { scales, zero_points, axis }))
    }
}

/// The builtin operators, in the order of their codes.
const OPERATORS: &str = "\
    ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE \
    EMBEDDING_LOOKUP FLOOR FULLY_CONNECTED HASHTABLE_LOOKUP L2_NORMALIZATION L2_POOL_2D \
    LOCAL_RESPONSE_NORMALIZATION LOGISTIC LSH_PROJECTION LSTM MAX_POOL_2D MUL RELU RELU_N1_TO_1 \
    RELU6 RESHAPE RESIZE_BILINEAR RNN SOFTMAX SPACE_TO_DEPTH SVDF TANH CONCAT_EMBEDDINGS \
    SKIP_GRAM CALL CUSTOM EMBEDDING_LOOKUP_SPARSE PAD UNIDIRECTIONAL_SEQUENCE_RNN GATHER \
    BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND TRANSPOSE MEAN SUB DIV SQUEEZE \
    UNIDIRECTIONAL_SEQUENCE_LSTM STRIDED_SLICE BIDIRECTIONAL_SEQUENCE_RNN EXP TOPK_V2 SPLIT \
    LOG_SOFTMAX DELEGATE BIDIRECTIONAL_SEQUENCE_LSTM CAST PRELU MAXIMUM ARG_MAX MINIMUM LESS NEG \
    PADV2 GREATER GREATER_EQUAL LESS_EQUAL SELECT SLICE SIN TRANSPOSE_CONV SPARSE_TO_DENSE TILE \
    EXPAND_DIMS EQUAL NOT_EQUAL LOG SUM SQRT RSQRT SHAPE POW ARG_MIN FAKE_QUANT REDUCE_PROD \
    REDUCE_MAX PACK LOGICAL_OR ONE_HOT LOGICAL_AND LOGICAL_NOT UNPACK REDUCE_MIN FLOOR_DIV \
    REDUCE_ANY SQUARE ZEROS_LIKE FILL FLOOR_MOD RANGE RESIZE_NEAREST_NEIGHBOR LEAKY_RELU \
    SQUARED_DIFFERENCE MIRROR_PAD ABS SPLIT_V UNIQUE CEIL REVERSE_V2 ADD_N GATHER_ND COS WHERE \
    RANK ELU REVERSE_SEQUENCE MATRIX_DIAG QUANTIZE MATRIX_SET_DIAG ROUND HARD_SWISH IF WHILE \
    NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 SCATTER_ND SELECT_V2 DENSIFY SEGMENT_SUM \
    BATCH_MATMUL PLACEHOLDER_FOR_GREATER_OP_CODES CUMSUM CALL_ONCE BROADCAST_TO RFFT2D CONV_3D \
    IMAG REAL COMPLEX_ABS HASHTABLE HASHTABLE_FIND HASHTABLE_IMPORT HASHTABLE_SIZE REDUCE_ALL \
    CONV_3D_TRANSPOSE VAR_HANDLE READ_VARIABLE ASSIGN_VARIABLE BROADCAST_ARGS \
    RANDOM_STANDARD_NORMAL BUCKETIZE RANDOM_UNIFORM MULTINOMIAL GELU DYNAMIC_UPDATE_SLICE \
    RELU_0_TO_1 UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_SUM ATAN2 \
    UNSORTED_SEGMENT_MIN SIGN BITCAST BITWISE_XOR RIGHT_SHIFT";
