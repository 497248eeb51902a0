//! Text, tables and colour for people.

pub mod screen;
pub mod text;
