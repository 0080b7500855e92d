//! Picks a kernel for each int8 convolution and packs its weights for it.
