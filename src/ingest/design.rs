//! The table that some files make: their columns matched by name, each with a name and a plan.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, LazyLock};

use arrow::datatypes::{DataType, Field, Schema, SchemaRef};

use super::infer::{Evidence, Plan, Reading, Subject, Surroundings, plan, question};
use super::naming::{snake_case, unique_names};
use super::pass::{Findings, Target};
use super::readers::{Source, bad_file, check_columns};
use super::{Column, ColumnOptions, Format, Request};
use crate::error::{Code, Error, Result};

static NO_OPTIONS: LazyLock<ColumnOptions> = LazyLock::new(ColumnOptions::default);

pub struct Slot<'a> {
    pub key: String,
    pub name: String,
    pub label: String,
    pub options: &'a ColumnOptions,
    existing: Option<&'a Column>,
    /// Set if every file declares the same type.
    declared: Option<DataType>,
    ids: Vec<Option<usize>>,
    evidence: Evidence,
}

impl Slot<'_> {
    pub fn subject(&self) -> Subject<'_> {
        let (declared, evidence) = (self.declared.as_ref(), &self.evidence);
        Subject { name: &self.name, options: self.options, existing: self.existing, declared, evidence }
    }

    pub fn gather(&mut self, files: &[Findings]) {
        self.evidence = Evidence::default();
        let found = self.ids.iter().zip(files).filter_map(|(id, file)| file.evidence.get((*id)?));
        found.for_each(|evidence| self.evidence.merge(evidence));
    }
}

pub struct Design<'a> {
    pub slots: Vec<Slot<'a>>,
    pub plans: Vec<Plan>,
    pub surroundings: Surroundings,
}

impl<'a> Design<'a> {
    /// `files` is what has been seen of each source so far.
    pub fn new(request: &'a Request, sources: &[Box<dyn Source + '_>], files: &[Findings]) -> Result<Self> {
        let existing: HashMap<&str, &Column> =
            request.existing.iter().map(|old| (old.name.as_str(), old)).collect();
        let (mut slots, mut by_key) = (Vec::<Slot>::new(), HashMap::new());
        for (file, source) in sources.iter().enumerate() {
            let headers = source.headers();
            let keys = unique_names(headers.iter().map(|header| header.label.as_str()));
            for (header, key) in headers.into_iter().zip(keys) {
                let options = request.options.columns.get(&key).unwrap_or(&NO_OPTIONS);
                let name = options.rename.as_deref().map_or_else(|| key.clone(), snake_case);
                let existing = existing.get(name.as_str()).copied();
                let seen = files.get(file).and_then(|file| file.evidence.get(header.id));
                if header.optional
                    && existing.is_none()
                    && seen.is_none_or(|seen| seen.values() + seen.markers == 0)
                {
                    continue;
                }
                let at = *by_key.entry(key.clone()).or_insert(slots.len());
                if at == slots.len() {
                    let label = if header.label.is_empty() { key.clone() } else { header.label };
                    let (declared, ids) = (header.declared.clone(), vec![None; sources.len()]);
                    slots.push(Slot {
                        key,
                        name,
                        label,
                        options,
                        existing,
                        declared,
                        ids,
                        evidence: Evidence::default(),
                    });
                }
                slots[at].ids[file] = Some(header.id);
                slots[at].declared.take_if(|declared| Some(&*declared) != header.declared.as_ref());
            }
            check_columns(&request.files[file], request, slots.len())?;
        }
        slots.iter_mut().for_each(|slot| slot.gather(files));
        let subjects: Vec<Subject> = slots.iter().map(Slot::subject).collect();
        let surroundings =
            Surroundings::new(request, &subjects, sources.iter().all(|source| source.point_is_usual()))?;
        let unbound = |subject: Subject<'_>| plan(Subject { existing: None, ..subject }, &surroundings);
        let plans =
            subjects.iter().map(|s| if s.options.skip { unbound(*s) } else { plan(*s, &surroundings) });
        Ok(Self { plans: plans.collect::<Result<_>>()?, slots, surroundings })
    }

    /// The plans keep their questions, for the report.
    pub fn keep_open_as_text(&mut self) {
        for plan in self.plans.iter_mut().filter(|plan| question(plan).is_some()) {
            plan.reading = Reading::Text { trim: true };
        }
    }

    pub fn targets(&self) -> Vec<Target> {
        let target = |(slot, plan): (&Slot, &Plan)| Target {
            ids: slot.ids.clone(),
            reading: plan.reading.clone(),
            stored: !slot.options.skip,
            may_lose: slot.options.accept_loss,
        };
        self.slots.iter().zip(&self.plans).map(target).collect()
    }

    pub fn schema(&self) -> SchemaRef {
        let stored = self.slots.iter().zip(&self.plans).filter(|(slot, _)| !slot.options.skip);
        let fields = stored.map(|(slot, plan)| Field::new(&slot.name, plan.reading.data_type(), true));
        Arc::new(Schema::new(fields.collect::<Vec<_>>()))
    }

    /// Whether rows read under `other` came out as they would under this.
    pub fn reads_like(&self, other: &Self) -> bool {
        self.slots.len() == other.slots.len()
            && self
                .slots
                .iter()
                .zip(&other.slots)
                .all(|(own, other)| own.key == other.key && own.ids == other.ids)
            && self.plans.iter().zip(&other.plans).all(|(own, other)| own.reading == other.reading)
    }

    /// Refuses names that are empty or the same.
    pub fn check_names(&self) -> Result<()> {
        let mut names = HashSet::new();
        for slot in self.slots.iter().filter(|slot| !slot.options.skip) {
            if slot.name.is_empty() {
                return Err(Error::invalid(format!(
                    "The new name for column `{}` needs a letter or a digit.",
                    slot.key
                )));
            }
            if !names.insert(&slot.name) {
                return Err(Error::invalid(format!("Two columns would be named `{}`.", slot.name)));
            }
        }
        Ok(())
    }

    /// Refuses files that do not make one table. A JSON record may leave out any key.
    pub fn check_files(&self, request: &Request, sources: &[Box<dyn Source + '_>]) -> Result<()> {
        if self.slots.is_empty() {
            return Err(bad_file(&request.files[0], "is empty: it has no rows and no columns"));
        }
        for slot in self.slots.iter().filter(|slot| !slot.options.skip) {
            let lacks = |file: &usize| slot.ids[*file].is_none() && sources[*file].format() != Format::Json;
            if let Some(without) = (0..sources.len())
                .find(lacks)
                .filter(|_| slot.label != slot.key || !slot.key.starts_with("column_"))
            {
                let with = slot.ids.iter().position(Option::is_some).unwrap_or(0);
                let (with, without) = (&request.files[with].name, &request.files[without].name);
                let message = format!("{with} has the column `{}`, and {without} does not.", slot.key);
                let hint =
                    format!("Import the files one at a time, or leave it out with --skip {}.", slot.key);
                return Err(Error::new(Code::ColumnsDiffer, message).with_hint(hint));
            }
        }
        Ok(())
    }
}
