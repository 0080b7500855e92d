//! int8 convolution tiles.
