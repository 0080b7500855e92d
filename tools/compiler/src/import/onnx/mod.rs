pub(crate) fn read(_: &[u8], _: Option<&std::path::Path>) -> crate::Result<crate::Model> {
    Err(crate::error::invalid!("the ONNX reader is not built yet"))
}
