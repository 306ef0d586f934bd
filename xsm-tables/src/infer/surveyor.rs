//! A survey as the shredder of a load, which gives it the driver and its threads, or as
//! the target of a driver that has no load.

use std::any::Any;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use xsm_runtime::drive::Abreast;
use xsm_runtime::ports::{Field, Match, RowTarget};
use xsm_runtime::scan::{Scanner, Tape};
use xsm_runtime::value::Item;

use super::shape::Shape;
use super::survey::{Manner, Survey};
use crate::load::{Outlet, Shredder};
use crate::matcher::Matcher;
use crate::model::Output;
use crate::{Load, Place, Result, Settings};

/// A survey that a load fills, and that is wanted back after it.
#[derive(Clone)]
pub struct Shared(Arc<Mutex<Survey>>);

impl Shared {
    pub fn new(manner: Manner) -> Self {
        Self(Arc::new(Mutex::new(Survey::new(manner))))
    }

    fn lock(&self) -> MutexGuard<'_, Survey> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn load(&self, output: Box<dyn Output>, settings: &Settings) -> Result<Load> {
        Load::new(Box::new(Surveyor::of(self.clone())), output, settings)
    }

    /// What it has learned, and how many roots it has met.
    pub fn take(&self) -> (Shape, u64) {
        let survey = std::mem::replace(&mut *self.lock(), Survey::new(Manner::default()));
        (survey.shape, survey.roots)
    }
}

struct Surveyor {
    survey: Shared,
    /// A message counts only once it is known to be good.
    message: Vec<Tape>,
}

impl Surveyor {
    fn of(survey: Shared) -> Self {
        let message = Vec::new();
        Self { survey, message }
    }
}

impl Shredder for Surveyor {
    /// It matches nothing, but the driver splits an input only for a machine.
    fn machines(&self) -> Abreast {
        let mut machines = Abreast::default();
        machines.push(0, Box::new(Matcher::new(Arc::default())));
        machines
    }

    fn begin(&mut self) {}

    fn read(
        &mut self,
        scanner: &Scanner,
        _matches: &mut [Match],
        outlet: &mut Outlet,
    ) -> Result<()> {
        if outlet.source.line.is_some() && outlet.rejects.is_some() {
            self.message.push(scanner.tape().clone());
        } else {
            self.survey.lock().read(scanner.tape());
        }
        Ok(())
    }

    fn end(&mut self, _sink: &mut Outlet) -> Result<()> {
        let mut survey = self.survey.lock();
        self.message.drain(..).for_each(|tape| survey.read(&tape));
        Ok(())
    }

    fn abandon(&mut self) {
        self.message.clear();
    }

    fn finish(&mut self, _sink: &mut Outlet) -> Result<Vec<(String, u64)>> {
        Ok(Vec::new())
    }

    fn fork(&self) -> Option<Box<dyn Shredder>> {
        let survey = Mutex::new(self.survey.lock().fork()?);
        Some(Box::new(Self::of(Shared(survey.into()))))
    }

    fn accepts(&self, fork: &dyn Shredder, _has_rejected: bool) -> bool {
        let fork = (fork as &dyn Any).downcast_ref::<Self>();
        fork.is_some_and(|fork| self.survey.lock().accepts(&fork.survey.lock()))
    }

    fn absorb(&mut self, fork: &mut dyn Shredder, _start: &Place, _: &mut Outlet) -> Result<()> {
        if let Some(fork) = (fork as &mut dyn Any).downcast_mut::<Self>() {
            self.survey.lock().absorb(&mut fork.survey.lock());
        }
        Ok(())
    }
}

impl RowTarget for Survey {
    fn row(&mut self, _port: usize, _fields: &[Field<'_>]) -> Result<()> {
        Ok(())
    }

    fn item(&mut self, _port: usize, _item: &Item) -> Result<()> {
        Ok(())
    }

    fn end_window(&mut self, scanner: &Scanner, _matches: &mut [Match]) -> Result<()> {
        self.read(scanner.tape());
        Ok(())
    }

    fn fork(&self) -> Option<Box<dyn RowTarget>> {
        Some(Box::new(Survey::fork(self)?))
    }

    fn accepts(&self, fork: &dyn RowTarget) -> bool {
        fork.downcast()
            .is_some_and(|fork| Survey::accepts(self, fork))
    }

    fn absorb(&mut self, fork: &mut dyn RowTarget, _start: &Place) -> Result<()> {
        if let Some(fork) = fork.downcast_mut() {
            Survey::absorb(self, fork);
        }
        Ok(())
    }
}
