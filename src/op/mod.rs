//! The steps that compiled models are made of.
