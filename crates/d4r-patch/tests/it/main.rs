//! The library's tests, as one binary.

mod against_git;
mod audit;
mod binary;
mod course;
mod encodings;
mod fixture;
mod fuzzy;
mod histories;
mod hunks;
mod mail;
mod mutations;
mod names;
mod operations;
mod paths;
mod refused_forms;
mod series;
mod writing;
