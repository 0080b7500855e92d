//! Readers of `.tflite` and ONNX files.
