//! The loads and stores, in the order in which a construct calls for them.

use super::addresses::Tenure;
use super::item::{self, Item, Place};
use super::lent::Lent;
use super::mover::Mover;
use super::{Construct, StorageDirective, conflicts};
use diomp_base::{Result, Strategy, Timer};
use diomp_map::Origin;
use diomp_storage::MappedOutput;
use std::sync::Arc;

impl StorageDirective {
    /// Loads what only the host holds, as other clauses may send it on. Returns how the construct
    /// is to create its copies.
    pub fn before_mapping(&mut self) -> Result<Vec<Origin>> {
        if self.tenure() == Tenure::Task {
            // A loop of tasks with one pointer would otherwise load each over the last one's data.
            let reserved = self.items.iter().filter_map(|item| item.reserved.as_ref());
            let starts = reserved.filter(|it| it.tenure == Tenure::Task).map(|it| it.range.start);
            self.turn = Some(self.runtime.addresses.take_turn(starts.collect()));
        }
        if !self.is_open {
            self.open()?;
            self.settle_sizes()?;
        }
        conflicts::check(&self.items)?;
        self.each(
            Timer::Load,
            |item| item.file.loads && item.file.place == Place::Host,
            Mover::load,
        )?;
        let mut origins = Vec::new();
        let loaded: Vec<_> =
            self.items.iter().filter(|item| item.file.loads).map(Item::loaded).collect();
        // Another item's store in place would show through the file's own pages.
        let stores_in_place = |item: &Item| item.file.stores && item.file.request.offset.is_some();
        let in_place: Vec<_> = self
            .items
            .iter()
            .filter(|it| stores_in_place(it))
            .map(|it| it.file.request.location.name().to_owned())
            .collect();
        let on_gpu = self.environment.and_then(|it| Some((it.device().as_gpu()?, it)));
        for index in 0..self.items.len() {
            let (earlier, [item, ..]) = self.items.split_at_mut(index) else { break };
            if item.file.place == Place::Host {
                continue;
            }
            let is_zeroed = !loaded.contains(&item.host);
            // Peers cannot reach such pages, and what `target` maps is the one thing they never see.
            if item.file.strategy == Some(Strategy::Page) && self.construct == Construct::Target {
                let writers =
                    in_place.iter().filter(|name| *name == item.file.request.location.name());
                let may_share = writers.count() == usize::from(stores_in_place(item));
                let twin = earlier.iter().find(|it| it.host == item.host && it.lent.is_some());
                item.lent = match (on_gpu, twin) {
                    (None, _) => {
                        Some(Lent::from_host(item, may_share).map_err(|it| item.blame(it))?)
                    }
                    (Some(_), Some(twin)) => twin.lent.clone(),
                    (Some(on_gpu), None) => {
                        Lent::from_gpu(item, on_gpu, is_zeroed).unwrap_or_else(|why| {
                            item.not_lent = Some(why);
                            None
                        })
                    }
                };
            }
            let reserved = item.reserved.clone().map(|it| it as Arc<dyn Send + Sync>);
            let pages = item.lent.as_ref().map(|it| it.memory.clone());
            origins.push(Origin {
                host: item.host.clone(),
                is_zeroed,
                lent: item.lent.as_ref().map(|lent| lent.start),
                keep: reserved.into_iter().chain(pages).collect(),
            });
        }
        Ok(origins)
    }

    /// Once the copies exist.
    pub fn load(&mut self) -> Result<()> {
        self.map_homes()?;
        self.each(Timer::Load, |item| item.load.is_some(), Mover::load)?;
        self.map_outputs()?;
        let mover = self.mover();
        for item in &mut self.items {
            item.asked_on_device = mover.metadata_on_device(item);
            if item.file.loads && !self.construct.has_region() {
                mover.send_metadata(item);
            }
            if let Some(reserved) =
                item.reserved.as_ref().filter(|_| self.construct == Construct::EnterData)
                && self.environment.and_then(|it| it.extent(&item.host)).is_none()
            {
                self.runtime.addresses.hold(reserved.clone());
            }
        }
        Ok(())
    }

    /// While the copies still exist.
    pub fn store(&mut self) -> Result<()> {
        let mover = self.mover();
        for item in
            self.items.iter_mut().filter(|item| item.file.stores && self.construct.has_region())
        {
            // A kernel's change to the metadata comes back, and otherwise the host's stand.
            let changed = mover
                .metadata_on_device(item)
                .filter(|now| item.asked_on_device.is_some_and(|before| before != *now));
            changed.inspect(|meta| item.write_metadata(meta));
            item.revise_store().map_err(|error| item.blame(error))?;
        }
        self.each(
            Timer::Store,
            |item| item.file.stores && item.file.place != Place::Host,
            Mover::store,
        )
    }

    /// Stores what only the host holds, as other clauses may have brought it back.
    pub fn after_unmapping(&mut self) -> Result<()> {
        self.each(
            Timer::Store,
            |item| item.file.stores && item.file.place == Place::Host,
            Mover::store,
        )?;
        for item in &mut self.items {
            let mapped = item.mapped.take();
            mapped.map_or(Ok(()), MappedOutput::let_go).map_err(|error| item.blame(error))?;
        }
        for item in self.items.iter().filter(|_| self.construct == Construct::ExitData) {
            item.reserved.as_ref().inspect(|reserved| self.runtime.addresses.release(reserved));
        }
        Ok(())
    }

    fn each(
        &mut self,
        timer: Timer,
        wanted: fn(&Item) -> bool,
        work: fn(&Mover, &mut Item) -> Result<()>,
    ) -> Result<()> {
        let (mover, runtime) = (self.mover(), self.runtime);
        let what = if matches!(timer, Timer::Store) { "store" } else { "load" };
        runtime.stats.time(timer, || {
            item::each(runtime, what, &mut self.items, wanted, |item| work(&mover, item))
        })
    }

    pub(super) fn mover(&self) -> Mover {
        Mover { runtime: self.runtime, environment: self.environment }
    }
}
