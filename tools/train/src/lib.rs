//! Trains thumbnet networks on the host.
