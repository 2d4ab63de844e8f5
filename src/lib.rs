//! Tarn: a self-hosted data appliance. `docs/architecture.md` describes the layers.

pub mod cli;
pub mod http;

pub mod app;
pub mod clock;
pub mod doctor;
pub mod system;
pub mod upkeep;

pub mod assistant;
pub mod backup;
pub mod crawl;
pub mod dashboards;
pub mod definitions;
pub mod demo;
pub mod metrics;
pub mod prep;
pub mod profiles;
pub mod sharing;
pub mod sso;
pub mod sync;
pub mod workbench;
pub mod workflows;

pub mod buckets;
pub mod catalog;
pub mod connections;
pub mod datasets;
pub mod jobs;
pub mod query;
pub mod saved;

pub mod access;
pub mod audit;
pub mod connectors;
pub mod engine;
pub mod ingest;
pub mod lineage;
pub mod notices;
pub mod vault;

pub mod actor;
pub mod config;
pub mod error;
pub mod outbound;
pub mod progress;
pub mod state;
