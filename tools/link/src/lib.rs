//! The serial protocol and flash checkpoints of thumbnet boards.
