//! Readers of `.tflite` and ONNX files.

pub(crate) mod tflite {
    pub(crate) fn read(_: &[u8]) -> crate::Result<crate::Model> {
        Err(crate::error::invalid!("the .tflite reader is not built yet"))
    }
}
pub(crate) mod onnx {
    pub(crate) fn read(_: &[u8], _: Option<&std::path::Path>) -> crate::Result<crate::Model> {
        Err(crate::error::invalid!("the ONNX reader is not built yet"))
    }
}
