//! Front ends against naive f64 ones, and listeners on the host and in firmware.

mod fronts;
mod naive;
