//! Naive references that share no code with `thumbnet`.
