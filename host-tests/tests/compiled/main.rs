//! Compiled models: against a naive reference, against their goldens, and on each core.

mod accuracy;
mod cores;
mod generated;
mod goldens;
mod random;
mod reference;
mod state;
