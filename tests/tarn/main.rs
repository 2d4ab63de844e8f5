//! Drives the real executable, through its command line and over HTTP, on temporary directories.

mod support;

mod apps;
mod assistant;
mod auth;
mod backups;
mod catalog;
mod connections;
mod connectors;
mod crashes;
mod dashboards;
mod definitions;
mod docs;
mod files;
mod flows;
mod fuzz;
mod imports;
mod install;
mod limits;
mod policies;
mod results;
mod rights;
mod sandbox;
mod schedules;
mod secrets;
mod serving;
mod sharing;
mod sso;
mod stores;
mod tpch;
mod updates;
mod versions;
mod workflows;
