//! Regression, clustering and model selection.
