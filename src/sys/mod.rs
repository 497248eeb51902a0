pub mod files;
pub mod lock;
pub mod paths;
pub mod process;
pub mod tree;
