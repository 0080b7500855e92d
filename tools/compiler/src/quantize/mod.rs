//! f32 graphs to int8.
