//! f32 inner loops.
