//! Graphs to programs: lower, plan memory, then run or emit.
