//! Builds, emulates and measures thumbnet firmware.
