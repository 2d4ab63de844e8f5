//! The tables, joins and filters that a statement depends on, from its syntax and never from the model's word.

use std::ops::ControlFlow;

use serde::Serialize;
use sqlparser::ast::{
    BinaryOperator, Expr, ObjectName, Query, SetExpr, TableFactor, TableWithJoins, Visit, Visitor,
};
use sqlparser::dialect::Dialect;
use sqlparser::parser::Parser;
use utoipa::ToSchema;

use super::shortened;

#[derive(Debug, Default, Serialize, ToSchema)]
#[schema(as = SqlOutline)]
pub struct Outline {
    pub tables: Vec<String>,
    pub joins: Vec<String>,
    pub filters: Vec<String>,
    /// False where the syntax is beyond this reader. The lists then say nothing about joins and filters.
    pub is_complete: bool,
}

#[derive(Default)]
struct Reader {
    outline: Outline,
    ctes: Vec<String>,
}

fn add(list: &mut Vec<String>, item: impl ToString) {
    let item = shortened(item.to_string().trim(), 500);
    if !list.contains(&item) {
        list.push(item);
    }
}

impl Reader {
    fn filter(&mut self, condition: &Expr) {
        match condition {
            Expr::BinaryOp { left, op: BinaryOperator::And, right } => {
                self.filter(left);
                self.filter(right);
            }
            _ => add(&mut self.outline.filters, condition),
        }
    }

    fn joins(&mut self, table: &TableWithJoins) {
        table.joins.iter().for_each(|join| add(&mut self.outline.joins, join));
    }

    fn body(&mut self, body: &SetExpr) {
        match body {
            SetExpr::Select(select) => {
                for (at, table) in select.from.iter().enumerate() {
                    if at > 0 {
                        add(&mut self.outline.joins, format!("CROSS JOIN {}", table.relation));
                    }
                    self.joins(table);
                }
                let conditions = [&select.prewhere, &select.selection, &select.having, &select.qualify];
                conditions.into_iter().flatten().for_each(|condition| self.filter(condition));
            }
            SetExpr::SetOperation { left, right, .. } => {
                self.body(left);
                self.body(right);
            }
            _ => {}
        }
    }
}

impl Visitor for Reader {
    type Break = ();

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        let ctes = query.with.iter().flat_map(|with| &with.cte_tables);
        self.ctes.extend(ctes.map(|cte| cte.alias.name.to_string().to_lowercase()));
        self.body(&query.body);
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, factor: &TableFactor) -> ControlFlow<()> {
        if let TableFactor::NestedJoin { table_with_joins, .. } = factor {
            self.joins(table_with_joins);
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_relation(&mut self, name: &ObjectName) -> ControlFlow<()> {
        if !self.ctes.contains(&name.to_string().to_lowercase()) {
            add(&mut self.outline.tables, name);
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expression: &Expr) -> ControlFlow<()> {
        if matches!(expression, Expr::Function(call) if call.filter.is_some()) {
            add(&mut self.outline.filters, expression);
        }
        ControlFlow::Continue(())
    }
}

pub fn outline(dialect: &dyn Dialect, sql: &str) -> Outline {
    let Ok(statements) = Parser::parse_sql(dialect, sql) else { return Outline::default() };
    let mut reader = Reader::default();
    let _ = statements.visit(&mut reader);
    Outline { is_complete: true, ..reader.outline }
}

#[test]
fn it_looks_into_subqueries_and_leaves_out_their_names() {
    let sql = "WITH big AS (SELECT * FROM s.orders WHERE total > 9 AND (a OR b))
               SELECT 1 FROM big LEFT JOIN people p ON p.id = big.who GROUP BY 1 HAVING count(*) > 2";
    let found = outline(&sqlparser::dialect::DuckDbDialect {}, sql);
    assert_eq!(found.tables, ["s.orders", "people"]);
    assert!(found.joins.len() == 1 && found.joins[0].ends_with("p ON p.id = big.who"), "{found:?}");
    assert_eq!(found.filters, ["count(*) > 2", "total > 9", "(a OR b)"]);
}
