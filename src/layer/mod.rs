//! Layers of f32 networks.
