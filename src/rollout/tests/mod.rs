//! The decision, driven on a virtual clock: by a table for each rule, and by a seeded simulation.

mod checker;
mod content;
mod controls;
mod cost;
mod evidence;
mod format;
mod membership;
mod model;
mod rules;
mod simulation;
mod size;
mod store;
mod survey;
mod version1;
mod world;
