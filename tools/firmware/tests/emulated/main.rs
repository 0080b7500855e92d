//! Tests that build firmware and run it in QEMU.

mod harness;
