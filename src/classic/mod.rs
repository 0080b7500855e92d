//! Regression, clustering and model selection.

pub mod metrics;
pub mod scaling;
pub mod split;
