//! Front ends against naive f64 ones, and listeners on the host and in firmware.

mod emulated;
mod fronts;
mod generated;
mod naive;
mod published;
