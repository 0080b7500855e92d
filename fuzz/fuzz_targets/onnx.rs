#![no_main]

use thumbnet_build::Format;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| thumbnet_fuzz::check(bytes, Format::Onnx));
