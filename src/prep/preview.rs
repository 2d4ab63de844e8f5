//! What the canvas asks while a flow is being edited. It reads with the caller's own rights, and live tables
//! from their snapshots.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::AsArray;
use arrow::datatypes::UInt64Type;
use serde::Serialize;
use utoipa::ToSchema;

use super::checks::RESULT;
use super::compile::{Compiler, Input, Inputs};
use super::recipe::{Action, Flow, How, KeyPair};
use super::remote::Route;
use super::stages::FlowColumn;
use super::{Flows, distinct_tables};
use crate::access::Mandate;
use crate::actor::Actor;
use crate::datasets::count;
use crate::error::{Error, ErrorDetail, Result};
use crate::ingest::Column;
use crate::progress::Progress;
use crate::state::Timestamp;

#[derive(Serialize, ToSchema)]
pub struct FlowPlan {
    /// By step, from the base on.
    pub steps: Vec<PlannedStep>,
    /// For the step that was asked about. Null if it or one above it is wrong.
    #[schema(required)]
    pub sql: Option<String>,
    pub inputs: Vec<PlannedInput>,
    pub checks: Vec<PlannedCheck>,
    pub route: Route,
}

#[derive(Serialize, ToSchema)]
pub struct PlannedStep {
    /// Null from the first step that is wrong.
    #[schema(required)]
    pub columns: Option<Vec<FlowColumn>>,
    #[schema(required)]
    pub error: Option<ErrorDetail>,
    pub warnings: Vec<String>,
    pub suggested_keys: Vec<KeyPair>,
}

#[derive(Serialize, ToSchema)]
pub struct PlannedInput {
    pub step: usize,
    pub name: String,
    pub dataset_id: i64,
    pub external: bool,
    pub columns: Vec<Column>,
    /// What previews read of an external table.
    #[schema(required)]
    pub snapshot: Option<SnapshotFacts>,
}

#[derive(Serialize, ToSchema)]
pub struct SnapshotFacts {
    pub rows: u64,
    pub truncated: bool,
    pub taken_at: Timestamp,
}

#[derive(Serialize, ToSchema)]
pub struct PlannedCheck {
    /// Gives the offending rows.
    #[schema(required)]
    pub sql: Option<String>,
    #[schema(required)]
    pub error: Option<ErrorDetail>,
}

#[derive(Serialize, ToSchema)]
pub struct JoinCounts {
    pub left: JoinSide,
    pub right: JoinSide,
    /// Of the join's result.
    pub rows: u64,
    pub warnings: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub struct JoinSide {
    pub rows: u64,
    pub matched: u64,
    pub unmatched: u64,
}

impl Flows {
    /// `work` gets the compiled flow, and whether it reads a snapshot.
    pub(super) fn designing<T>(
        &self,
        actor: &Actor,
        flow: &Flow,
        progress: &Arc<Progress>,
        mut work: impl FnMut(Compiler, bool) -> Result<T>,
    ) -> Result<T> {
        super::check_size(flow)?;
        let (queries, mut rights) = (&self.queries, String::new());
        let _listed = queries.running.add(actor, &format!("Preview of flow {}", flow.name), None, progress);
        let mut input = |name| {
            let table;
            (table, rights) = queries.resolve_name(&Mandate::own(actor), name)?;
            let shape = match table.reading.link {
                Some(_) => queries.snapshot(actor, &table, progress)?.shape.clone(),
                None => queries.shape(actor, &table, progress)?,
            };
            Ok(Input { table, shape })
        };
        let inputs: Inputs = flow.tables().map(|(step, name)| (step, input(name))).collect();
        let (tables, known) = (distinct_tables(&inputs), HashSet::new());
        let ready = queries.sampled_inputs(actor, &tables, progress)?;
        let session = queries.engine.sandbox(
            Some(rights.as_str()).filter(|_| !ready.are_private()),
            &ready.bindings,
            progress,
        )?;
        let compiler = Compiler::new(&queries.engine, &session, flow, &inputs, &known).compile();
        if compiler.done.has_read_rows {
            queries.note_reading(actor, "flow.preview", &tables, &flow.name)?;
        }
        work(compiler, ready.are_private())
    }

    pub fn plan(
        &self,
        actor: &Actor,
        flow: &Flow,
        step: Option<usize>,
        progress: &Arc<Progress>,
    ) -> Result<FlowPlan> {
        self.designing(actor, flow, progress, |mut compiler, is_sampled| {
            let (mut checks, mut route) = (Vec::new(), Route::local("A step is not complete yet."));
            if let Ok(last) = compiler.done.last() {
                route = compiler.route();
                let result = compiler.done.stages.sql(last, !is_sampled);
                checks.extend(compiler.checks().into_iter().map(|check| PlannedCheck {
                    sql: check.as_ref().ok().map(|sql| format!("WITH {RESULT} AS (\n{result}\n)\n{sql}")),
                    error: check.err().map(Error::into_detail),
                }));
            }
            checks.resize_with(flow.checks.len(), || PlannedCheck { sql: None, error: None });
            let done = &compiler.done;
            let steps = (0..=flow.steps.len()).map(|number| PlannedStep {
                columns: done.steps.get(number).map(|stage| done.stages.0[*stage].columns()),
                error: done.error.clone().filter(|_| number == done.steps.len()).map(Error::into_detail),
                warnings: done
                    .warnings
                    .iter()
                    .filter(|(step, _)| *step == number)
                    .map(|(_, text)| text.clone())
                    .collect(),
                suggested_keys: compiler.suggest_keys(number),
            });
            let mut inputs = Vec::new();
            for (step, Input { table, shape }) in
                compiler.inputs.iter().filter_map(|(step, input)| Some((*step, input.as_ref().ok()?)))
            {
                let snapshot = table
                    .reading
                    .link
                    .as_ref()
                    .map(|_| self.queries.snapshot(actor, table, progress))
                    .transpose()?;
                inputs.push(PlannedInput {
                    step,
                    name: table.name.clone(),
                    dataset_id: table.reading.table_id,
                    external: snapshot.is_some(),
                    columns: shape.columns.clone(),
                    snapshot: snapshot.map(|it| SnapshotFacts {
                        rows: it.rows,
                        truncated: it.truncated,
                        taken_at: it.taken_at,
                    }),
                });
            }
            let sql = done
                .steps
                .get(step.unwrap_or(flow.steps.len()))
                .map(|stage| done.stages.sql(*stage, !is_sampled));
            Ok(FlowPlan { steps: steps.collect(), sql, inputs, checks, route })
        })
    }

    pub fn count_join(
        &self,
        actor: &Actor,
        flow: &Flow,
        step: usize,
        progress: &Arc<Progress>,
    ) -> Result<JoinCounts> {
        let Some((_, Action::Join { how, on, table })) = flow.enabled().find(|(number, _)| *number == step)
        else {
            return Err(Error::invalid(format!("Step {step} is not a join.")));
        };
        self.designing(actor, flow, progress, |compiler, _| {
            let done = &compiler.done;
            let Some(sides) = done.joins.get(&step).filter(|sides| !sides.keys.is_empty()) else {
                return Err(done.error.clone().unwrap_or_else(|| Error::internal("a join has no keys")));
            };
            let (ours, theirs): (Vec<_>, Vec<_>) = sides.keys.iter().copied().unzip();
            let grouped = |stage: usize, keys: &[_]| {
                let list: Vec<_> = keys.iter().enumerate().map(|(at, key)| format!("{} AS k{at}", compiler.at(*key).id)).collect();
                format!("(SELECT {}, count(*) AS n FROM {} GROUP BY ALL)", list.join(", "), compiler.stage(stage).name)
            };
            let equal: Vec<_> = (0..ours.len()).map(|at| format!("l.k{at} = r.k{at}")).collect();
            let sums = ["l.n", "if(r.n > 0, l.n, 0)", "r.n", "if(l.n > 0, r.n, 0)", "l.n::HUGEINT * r.n", "if(r.n > 1, l.n, 0)"];
            let sql = format!(
                "{} SELECT {} FROM {} l FULL JOIN {} r ON {}",
                done.stages.with(sides.right, [ours.clone(), theirs.clone()].concat(), false),
                sums.map(|sum| format!("coalesce(sum({sum}), 0)::UBIGINT")).join(", "),
                grouped(sides.left, &ours),
                grouped(sides.right, &theirs),
                equal.join(" AND ")
            );
            self.queries.note_reading(actor, "flow.preview", &distinct_tables(compiler.inputs), &sql)?;
            let row = compiler.session.query(&sql)?.collect()?;
            let [rows, matched, other_rows, other_matched, pairs, multiplied] = std::array::from_fn(|at| row.column(at).as_primitive::<UInt64Type>().value(0));
            let left = JoinSide { rows, matched, unmatched: rows - matched };
            let right = JoinSide { rows: other_rows, matched: other_matched, unmatched: other_rows - other_matched };

            let mut warnings = Vec::new();
            if multiplied > 0 && *how != How::Anti {
                let key = on.iter().map(|pair| pair.right.as_str()).collect::<Vec<_>>().join(", ");
                let (before, after) = (count(multiplied, "row"), count(pairs - matched + multiplied, "row"));
                warnings.push(format!("{key} is not unique in {table}, so rows multiply: {before} to {after}. Totals will count them more than once."));
            }
            if left.unmatched > 0 && matches!(how, How::Inner | How::Right) {
                warnings.push(format!("The join drops {} without a match in {table}. A left join keeps every row.", count(left.unmatched, "row")));
            }
            let rows = match how {
                How::Inner => pairs,
                How::Left => pairs + left.unmatched,
                How::Right => pairs + right.unmatched,
                How::Full => pairs + left.unmatched + right.unmatched,
                How::Anti => left.unmatched,
            };
            Ok(JoinCounts { left, right, rows, warnings })
        })
    }
}
