//! Finds out about many files at once, and remembers it by their versions, so that each is read only once.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use rayon::prelude::*;
use rusqlite::params;

use super::convert::SMALL;
use super::facts::{Facts, Shape};
use super::layout::{FileFormat, Place};
use super::lease::Lease;
use super::unite::{Member, doubt_headers, reconcile};
use crate::connectors::Wait;
use crate::connectors::stores::Object;
use crate::error::{Code, Error, Result};
use crate::ingest::ReadOptions;
use crate::state::{Json, Sql, State, json};

const GLANCES_AT_ONCE: usize = 16;
const READS_AT_ONCE: usize = 8;
/// So that work which is cut off is not all lost.
const SAVE_EVERY: usize = 2_000;

pub(super) struct Survey<'a> {
    pub lease: &'a Arc<Lease>,
    state: &'a State,
    wait: Wait<'a>,
    /// By key, version and recipe.
    known: Mutex<HashMap<[String; 3], Arc<Facts>>>,
}

fn version(object: &Object) -> String {
    format!("{} {}", object.size, object.version)
}

/// Whether a failure is about one file, so that work on the others can go on.
fn is_about_file(error: &Error) -> bool {
    use Code::*;
    matches!(
        error.code,
        BadFile | LimitExceeded | ValuesWouldBeLost | InvalidRequest | RemoteDenied | Conflict | Internal
    )
}

impl<'a> Survey<'a> {
    /// For files whose keys start with `start`.
    pub fn new(state: &'a State, lease: &'a Arc<Lease>, start: &str, wait: Wait<'a>) -> Result<Self> {
        let sql = "SELECT key, version, recipe, facts, shape_id FROM store_files
                   WHERE connection_id = ?1 AND key >= ?2 AND key < ?2 || char(1114111)";
        let known = state.read(|db| {
            let rows = db.all(sql, params![lease.id, start], |row| {
                Ok(([row.get(0)?, row.get(1)?, row.get(2)?], json::<Facts>(row, 3)?, row.get::<_, i64>(4)?))
            })?;
            let (mut shapes, mut known) = (HashMap::new(), HashMap::new());
            for (key, facts, id) in rows {
                if let std::collections::hash_map::Entry::Vacant(unknown) = shapes.entry(id) {
                    let fields: Json<_> = db.value("SELECT fields FROM store_shapes WHERE id = ?", [id])?;
                    unknown.insert(Shape::new(fields.0));
                }
                known.insert(key, Arc::new(Facts { shape: Arc::clone(&shapes[&id]), ..facts }));
            }
            Ok(known)
        })?;
        Ok(Self { lease, state, wait, known: Mutex::new(known) })
    }

    /// None stands for a glance.
    fn key(&self, place: &Place, options: Option<&ReadOptions>, recipes: &mut Recipes) -> [String; 3] {
        let at = recipes
            .iter()
            .position(|(format, known, _)| (*format, known.as_ref()) == (place.format, options));
        let at = at.unwrap_or_else(|| {
            let recipe = self.lease.recipe(place.format, options.unwrap_or(&ReadOptions::default()));
            recipes.push((
                place.format,
                options.cloned(),
                if options.is_some() { recipe } else { format!("glance {recipe}") },
            ));
            recipes.len() - 1
        });
        [place.object.key.clone(), version(&place.object), recipes[at].2.clone()]
    }

    fn known(&self, tasks: &[Task]) -> Vec<Option<Arc<Facts>>> {
        let (known, mut recipes) = (self.known.lock(), Recipes::new());
        tasks
            .iter()
            .map(|(place, options)| known.get(&self.key(place, *options, &mut recipes)).cloned())
            .collect()
    }

    fn learn(&self, tasks: &[Task], stage: &str) -> Result<Vec<Arc<Facts>>> {
        let mut all = self.known(tasks);
        let missing = (0..tasks.len()).filter(|at| all[*at].is_none());
        let (light, heavy): (Vec<_>, Vec<_>) =
            missing.partition(|at| tasks[*at].1.is_none() || tasks[*at].0.object.size <= SMALL);
        let one = |at: &usize| {
            let (place, options) = tasks[*at];
            self.wait.check().and_then(|()| self.lease.progress.advance(1))?;
            match options
                .map_or_else(|| self.lease.glance(place), |options| self.lease.convert(place, options))
            {
                Err(error) if is_about_file(&error) => {
                    let error = if error.message.contains(&place.object.key) {
                        error
                    } else {
                        error.context(&place.object.key)
                    };
                    Ok(Arc::new(Facts::failed(place.format, error)))
                }
                facts => facts.map(Arc::new),
            }
        };
        if !light.is_empty() {
            self.lease.progress.stage(stage, light.len() as u64);
        }
        for chunk in light.chunks(SAVE_EVERY).chain(heavy.chunks(1)) {
            let threads =
                chunk.len().min(if tasks[chunk[0]].1.is_none() { GLANCES_AT_ONCE } else { READS_AT_ONCE });
            // Threads of their own, since each mostly waits.
            let pool =
                rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(crate::engine::STACK_SIZE);
            let learnt = Mutex::new(Vec::new());
            let outcome = pool.build().map_err(Error::internal)?.install(|| {
                chunk
                    .par_iter()
                    .with_max_len(1)
                    .try_for_each(|at| one(at).map(|facts| learnt.lock().push((*at, facts))))
            });
            let learnt = learnt.into_inner();
            self.save(tasks, &learnt)?;
            outcome?;
            learnt.into_iter().for_each(|(at, facts)| all[at] = Some(facts));
        }
        Ok(all.into_iter().flatten().collect())
    }

    fn save(&self, tasks: &[Task], learnt: &[(usize, Arc<Facts>)]) -> Result<()> {
        let mut recipes = Recipes::new();
        self.state.write(|db| {
            for (at, facts) in learnt {
                let key = self.key(tasks[*at].0, tasks[*at].1, &mut recipes);
                // Any other problem can pass without the file changing.
                if facts.problem.as_ref().is_none_or(|problem| problem.code == Code::BadFile) {
                    let sql = "INSERT INTO store_shapes (digest, fields) VALUES (?, ?) ON CONFLICT DO UPDATE SET digest = digest RETURNING id";
                    let shape: i64 = db.value(sql, params![super::digest(&facts.shape.fields), Json(&facts.shape.fields)])?;
                    let sql = "REPLACE INTO store_files SELECT id, ?, ?, ?, ?, ? FROM connections WHERE id = ?";
                    db.run(sql, params![key[0], key[2], key[1], shape, Json(&**facts), self.lease.id])?;
                }
                self.known.lock().insert(key, facts.clone());
            }
            Ok(())
        })
    }

    pub fn glance(&self, places: &[&Place]) -> Result<Vec<Arc<Facts>>> {
        self.learn(&places.iter().map(|place| (*place, None)).collect::<Vec<_>>(), "Looking at files")
    }

    /// A table's files, read alike. With `settle`, every row of those whose types depend on it has been read;
    /// without, only what was read before is used.
    pub fn members(
        &self,
        places: &[&Place],
        options: &ReadOptions,
        settle: bool,
    ) -> Result<(Vec<Member>, Vec<String>)> {
        let is_text = |place: &Place| {
            matches!(place.format, FileFormat::Csv | FileFormat::Json) && place.object.size > 0
        };
        let glanced: Vec<_> = places.iter().copied().filter(|place| !(settle && is_text(place))).collect();
        let mut glances = self.glance(&glanced)?.into_iter();
        let options = Arc::new(options.clone());
        let member = |place: &&Place| {
            let unread =
                || Arc::new(Facts { is_provisional: true, ..Facts::new(place.format, Vec::new(), None) });
            let facts = if settle && is_text(place) { None } else { glances.next() };
            Member { place: (*place).clone(), facts: facts.unwrap_or_else(unread), options: options.clone() }
        };
        let mut members: Vec<_> = places.iter().map(member).collect();
        let is_due = |Member { facts, place, .. }: &Member| {
            facts.is_provisional
                || (facts.problem.is_some() && (is_text(place) || place.format == FileFormat::Files))
        };
        let (mut due, mut notes): (Vec<_>, _) =
            ((0..members.len()).filter(|at| is_due(&members[*at])).collect(), Vec::new());
        // Each round fixes how one more column is read, so this ends.
        loop {
            let tasks: Vec<_> =
                due.iter().map(|at| (&members[*at].place, Some(&*members[*at].options))).collect();
            let read = if settle {
                self.learn(&tasks, "Reading files")?.into_iter().map(Some).collect()
            } else {
                self.known(&tasks)
            };
            for (at, facts) in due.into_iter().zip(read) {
                let before = &members[at].facts;
                members[at].facts =
                    facts.unwrap_or_else(|| Arc::new(Facts { is_provisional: true, ..Facts::clone(before) }));
            }
            due = reconcile(&mut members, &mut notes);
            if due.is_empty() {
                doubt_headers(&mut members);
                return Ok((members, notes));
            }
        }
    }

    /// Drops what is known of files that are gone or have changed. `objects` are all that the store has.
    pub fn forget_all_but(&self, objects: &[&Object]) -> Result<()> {
        let current: HashMap<_, _> = objects.iter().map(|object| (&object.key, version(object))).collect();
        self.state.write(|db| {
            for [key, version, _] in
                self.known.lock().keys().filter(|[key, version, _]| current.get(key) != Some(version))
            {
                let sql = "DELETE FROM store_files WHERE connection_id = ? AND key = ? AND version = ?";
                db.run(sql, params![self.lease.id, key, version])?;
            }
            db.run("DELETE FROM store_shapes WHERE id NOT IN (SELECT shape_id FROM store_files)", [])
                .map(drop)
        })
    }
}

/// A file, and the options to read all of it with, or none for a glance.
type Task<'a> = (&'a Place, Option<&'a ReadOptions>);
/// Those worked out so far, since most files share one.
type Recipes = Vec<(FileFormat, Option<ReadOptions>, String)>;
