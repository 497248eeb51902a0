//! The dialect of bash and zsh: `parse` makes our own small tree, and `eval` walks it.

pub mod eval;
pub mod parse;
