//! Runs an import: guess from the first rows, read everything under that guess, and read once more
//! only if the rest showed the guess to be wrong.

use std::path::Path;

use super::design::Design;
use super::pass::{Outcome, Pass, Round, workers};
use super::summary::{self, Summary};
use super::{Report, Request, Sink, readers};
use crate::error::{Error, Result};

pub struct Import<'a> {
    pub request: &'a Request<'a>,
    /// Where rows and rejects go. A preview has neither.
    pub output: Option<(&'a dyn Sink, &'a Path)>,
    /// Overrides the size of chunks, which must never change the result.
    pub chunk_size: Option<usize>,
}

impl Import<'_> {
    pub fn run(&self) -> Result<Report> {
        let request = self.request;
        if request.files.is_empty() {
            return Err(Error::invalid("There is no file to read."));
        }
        request.progress.stage("Opening", 0);
        let mut sources =
            request.files.iter().map(|file| readers::open(file, request)).collect::<Result<Vec<_>>>()?;
        let mut ends = vec![None; sources.len()];

        let blank = Design::new(request, &sources, &[])?;
        // Whatever goes wrong here goes wrong again in the real pass, which reports it in order.
        let glimpse = self.pass(&sources, &blank, Round::Guess, &ends, 1).ok();
        let guess = Design::new(request, &sources, glimpse.as_ref().map_or(&[], |glimpse| &glimpse.files))?;
        let workers = workers(guess.slots.len(), glimpse.map_or(0, |glimpse| glimpse.totals.row_size()));
        drop(blank);

        let mut outcome = self.pass(&sources, &guess, Round::First, &ends, workers)?;
        let mut notes = Vec::new();
        for (file, findings) in outcome.files.iter_mut().enumerate() {
            let footer_notes;
            (ends[file], footer_notes) =
                std::mem::take(&mut findings.tail).judge(file, &mut findings.evidence);
            notes.push(footer_notes);
        }
        let mut revised = false;
        sources.iter_mut().for_each(|source| revised |= source.revise());
        let mut design = Design::new(request, &sources, &outcome.files)?;
        design.check_files(request, &sources)?;
        if request.options.open_as_text {
            design.keep_open_as_text();
        } else if self.output.is_some() {
            summary::refuse_questions(request, &design)?;
        }
        if self.output.is_some() && design.schema().fields().is_empty() {
            return Err(Error::invalid("Every column is left out, so there is nothing to import."));
        }

        let has_footer = ends.iter().any(Option::is_some);
        if outcome.stale || revised || has_footer || !design.reads_like(&guess) {
            drop(outcome);
            outcome =
                self.pass(&sources, &design, Round::Second, &ends, if revised { 1 } else { workers })?;
            design.slots.iter_mut().for_each(|slot| slot.gather(&outcome.files));
        }
        if let Some((_, rejects)) = self.output {
            summary::refuse_losses(request, &design, &outcome.totals)?;
            outcome.totals.rejects.save(rejects)?;
        }
        Summary { request, sources: &sources, design: &design, totals: &outcome.totals }
            .report(notes, has_footer)
    }

    fn pass(
        &self,
        sources: &[Box<dyn readers::Source + '_>],
        design: &Design,
        round: Round,
        ends: &[Option<u64>],
        workers: usize,
    ) -> Result<Outcome> {
        let (request, schema) = (self.request, design.schema());
        design.check_names()?;
        let sink = self
            .output
            .map(|(sink, _)| sink)
            .filter(|_| round != Round::Guess && !schema.fields().is_empty());
        sink.map(|sink| sink.begin(schema.clone())).transpose()?;
        if round != Round::Guess {
            let stage = if round == Round::First { "Reading" } else { "Reading again with the final types" };
            request.progress.stage(stage, sources.iter().map(|source| source.size()).sum());
        }
        let pass = Pass {
            request,
            sources,
            targets: &design.targets(),
            round,
            output: sink.map(|sink| (sink, schema)),
            strict: self.output.is_some() && !request.options.skip_bad_rows,
            ends,
            workers,
            chunk_size: self.chunk_size,
        };
        pass.run()
    }
}
