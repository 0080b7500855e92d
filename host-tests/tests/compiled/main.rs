//! Compiled models: against a naive reference, against their goldens, and on each core.

mod accuracy;
mod cores;
mod generated;
mod goldens;
mod limits;
mod random;
mod reference;
mod signals;
mod state;
mod streams;
