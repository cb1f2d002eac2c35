//! The two agents, the tools that they call, and the tasks through which they meet.

pub mod background;
pub mod control;
pub mod foreground;
pub mod tasks;
pub mod tools;
