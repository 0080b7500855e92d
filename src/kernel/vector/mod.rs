//! int8 pooling and element-wise inner loops.
