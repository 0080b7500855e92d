//! Learning on top of a frozen int8 model.
