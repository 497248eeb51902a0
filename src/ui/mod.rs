//! Text, tables and colour for people.

pub mod progress;
pub mod screen;
pub mod text;
