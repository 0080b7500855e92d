//! Networks made of layers.
