use crate::{refused, ring};
use diomp::ErrorKind::{Argument, Memory, Range};
use diomp::{Atomics, Buffer, Device, Global, Mutex, Op, Result, Signals, Strides, scope, world};
use std::time::Duration;

pub fn all(device: Device) -> Result<()> {
    views(device)?;
    parts_of_any_length(device)?;
    puts_and_signals(device)?;
    a_failed_share_delays_writes(device)?;
    dropped_memory_stays_for_peers(device)?;
    atomics()?;
    a_lock_loses_no_update(device)?;
    mistakes(device)
}

fn views(device: Device) -> Result<()> {
    drop(Buffer::from_view(device, &[9u16; 6])?);
    let mut buffer = Buffer::<u16>::zeroed(device, 6)?;
    let (_, back) = buffer.view_mut(1..)?.split_at(2)?;
    back.slice(..=1)?.copy_from(&Buffer::from_view(Device::Cpu, &[3, 4])?)?;
    assert_eq!(buffer.to_vec()?, [0, 0, 0, 3, 4, 0]);
    assert!(Buffer::<f64>::zeroed(device, 0)?.to_vec()?.is_empty());
    refused(buffer.view(..=usize::MAX), Range, "is not a part of 0..6");
    refused(buffer.copy_from(&[1]), Range, "the source has 1 elements, not 6");
    refused(Buffer::<u64>::zeroed(device, usize::MAX / 4), Range, "overflow");
    if let Device::Gpu(_) = device {
        refused(buffer.as_slice(), Argument, "cannot reach the memory of GPU");
        refused(buffer.as_mut_slice(), Argument, "cannot reach the memory of GPU");
        refused(Buffer::<u8>::zeroed(Device::Gpu(99), 1), Argument, "there is no GPU 99");
        assert!(Device::gpus()?.contains(&device));
    }
    Ok(())
}

/// Rank 0 has nothing, unless it is alone, and reads beyond what its own part could name.
fn parts_of_any_length(device: Device) -> Result<()> {
    let [rank, ranks, ..] = ring();
    let part = |rank: usize| (1000 * rank..).take(12 * rank.max(usize::from(ranks == 1)));
    let mut global = Global::zeroed(device, part(rank).count())?;
    global.copy_from(&part(rank).collect::<Vec<_>>())?;
    let (last, mut tail, mut column) = (ranks - 1, [0; 2], [0; 5]);
    let len = global.len_on(last)?;
    global.share(|shared| {
        assert!(shared.global().to_vec()?.into_iter().eq(part(rank)));
        refused(scope(|scope| shared.get(scope, last, len - 1, &mut tail)), Range, "run past");
        scope(|scope| {
            shared.get(scope, last, len - 2, &mut tail)?;
            shared.get(scope, last, len, &mut [])?;
            shared.get_strided(scope, last, 1, &mut column, Strides::new(3, 1).remote(4).local(2))
        })
    })?;
    assert!(tail.into_iter().eq(part(last).skip(len - 2)));
    assert_eq!(column, [1000 * last + 1, 0, 1000 * last + 5, 0, 1000 * last + 9]);
    Ok(())
}

fn puts_and_signals(device: Device) -> Result<()> {
    let [rank, ranks, next, previous] = ring();
    let (grid, signals) = (Global::<usize>::zeroed(device, 9)?, Signals::new(3)?);
    let (remote, mine) = (grid.remote(), [rank + 1, rank + 2, rank + 3]);
    let [a, b, c] = [previous + 1, previous + 2, previous + 3];
    // SAFETY: the puts are apart, and their elements are read after their signal or the barrier.
    scope(|scope| unsafe {
        remote.put_strided(scope, next, 3, &mine, Strides::new(2, 1).local(2).remote(3))?;
        remote.put(scope, next, 8, &mine[1..2])?;
        remote.put_signal(scope, next, 0, &mine, &signals, 2)?;
        assert_eq!(signals.wait_any(1.., 1)?, 2);
        assert_eq!(grid.view(..3)?.to_vec()?, [a, b, c]);
        Ok(())
    })?;
    world().barrier()?;
    assert_eq!(grid.to_vec()?, [a, b, c, a, 0, 0, c, 0, b]);

    let (mut row, mut column) = ([0; 3], [0; 3]);
    // SAFETY: nobody writes any more.
    scope(|scope| unsafe {
        remote.get(scope, next, 0, &mut row)?;
        scope.fence()?;
        remote.get_strided(scope, next, 0, &mut column, Strides::new(3, 1).remote(3))
    })?;
    assert_eq!((row, column), (mine, [rank + 1, rank + 1, rank + 3]));

    (0..ranks).try_for_each(|other| signals.add(other, 0, 2))?;
    signals.wait(0, 2 * ranks as u64)?;
    assert_eq!((signals.fetch(0)?, signals.fetch(1)?), (2 * ranks as u64, 0));
    refused(signals.wait(3, 1), Range, "there is no word 3");

    // SAFETY: none of them starts.
    scope(|scope| unsafe {
        let two = Strides::new(2, 2);
        refused(remote.put(scope, 1 << 32, 0, &mine), Argument, "there is no rank");
        refused(remote.put(scope, 0, usize::MAX, &mine), Range, "run past the 9 of rank 0");
        refused(remote.put_signal(scope, 0, 7, &mine, &signals, 0), Range, "run past");
        refused(remote.put_strided(scope, 0, 0, &mine, two), Range, "span 4 elements");
        refused(
            remote.put_strided(scope, 0, 0, &mine, two.local(1).remote(1)),
            Argument,
            "overlap",
        );
        refused(remote.put_strided(scope, 0, 0, &mine, two.local(1).remote(8)), Range, "run past");
        refused(remote.put_strided(scope, 0, 0, &mine, two.remote(1 << 61)), Range, "overflow");
        Ok(())
    })
}

fn a_failed_share_delays_writes(device: Device) -> Result<()> {
    let (mut global, mut seen) = (Global::zeroed(device, 1)?, [0]);
    global.copy_from(&[1])?;
    let shared = global.share(|shared| {
        if world().rank() == 0 {
            return shared.global().view(2..).map(drop);
        }
        std::thread::sleep(Duration::from_millis(30));
        scope(|scope| shared.get(scope, 0, 0, &mut seen))
    });
    global.copy_from(&[2])?;
    assert_eq!(
        (shared.is_ok(), seen),
        if world().rank() == 0 { (false, [0]) } else { (true, [1]) }
    );
    Ok(())
}

fn dropped_memory_stays_for_peers(device: Device) -> Result<()> {
    let [rank, ranks, ..] = ring();
    let mut global = Global::zeroed(device, 1)?;
    global.copy_from(&[5u8])?;
    let remote = Some(global.remote()).filter(|_| rank == ranks - 1);
    drop((global, Signals::new(1)?));
    let _would_take_its_place = Global::<u8>::zeroed(device, 1)?;
    if let Some(remote) = remote {
        let mut seen = [0];
        // SAFETY: nobody else can reach it.
        scope(|scope| unsafe { remote.get(scope, 0, 0, &mut seen) })?;
        assert_eq!(seen, [5]);
    }
    Ok(())
}

fn atomics() -> Result<()> {
    let [.., next, _] = ring();
    let (signed, unsigned) = (Atomics::<i32>::new(2)?, Atomics::<u64>::new(1)?);
    signed.store(next, 1, -6)?;
    let earlier = [
        signed.fetch_min(next, 1, 3)?,
        signed.fetch_max(next, 1, 6)?,
        signed.fetch_and(next, 1, 3)?,
        signed.fetch_or(next, 1, 6)?,
        signed.fetch_xor(next, 1, 3)?,
        signed.fetch_add(next, 1, -7)?,
        signed.compare_swap(next, 1, 0, 8)?,
        signed.compare_swap(next, 1, -2, 9)?,
        signed.swap(next, 1, 1)?,
        signed.load(next, 1)?,
        signed.load(next, 0)?,
    ];
    assert_eq!(earlier, [-6, -6, 6, 2, 6, 5, -2, -2, 9, 1, 0]);
    unsigned.fetch_max(next, 0, u64::MAX)?;
    assert_eq!(unsigned.load(next, 0)?, u64::MAX);
    refused(signed.load(0, 2), Range, "there is no word 2 among 2");
    Ok(())
}

fn a_lock_loses_no_update(device: Device) -> Result<()> {
    let [rank, ranks, ..] = ring();
    let total = Mutex::<usize>::zeroed(device, if rank == 0 { 2 } else { 0 })?;
    let add = |amount| {
        let (mut guard, mut value) = (total.lock(0)?, [0]);
        guard.read(1, &mut value)?;
        std::thread::yield_now();
        guard.write(1, &[value[0] + amount]).map(|()| value[0])
    };
    std::thread::scope(|threads| {
        for _ in 0..2 {
            threads.spawn(|| (0..5).for_each(|_| _ = add(1).unwrap()));
        }
    });
    world().barrier()?;
    assert_eq!((add(0)?, total.len_on(0)?), (10 * ranks, 2));
    world().barrier()?;
    let own = total.try_lock(rank)?.expect("it is free");
    refused(total.lock(rank), Argument, "already holds");
    refused(own.read(2, &mut [0]), Range, "run past");
    world().barrier()?;
    assert!(total.try_lock(0)?.is_none());
    world().barrier()
}

fn mistakes(device: Device) -> Result<()> {
    let [rank, ranks, ..] = ring();
    refused(Global::<u8>::zeroed(device, if rank == 0 { 1 << 50 } else { 1 }), Memory, "memory");
    refused(Global::<u64>::zeroed(device, if rank == 0 { 1 << 62 } else { 1 }), Range, "overflow");
    if ranks > 1 {
        let other = match rank {
            0 => Global::<f32>::zeroed(device, 1).map(drop),
            _ => Global::<u32>::zeroed(device, 1).map(drop),
        };
        refused(other, Argument, "32> on ");
        refused(Signals::new(rank), Argument, "for something else");
    }
    assert_eq!(world().allreduce_one(1, Op::Sum)?, ranks);
    Ok(())
}

/// The device has 1 MiB.
pub fn under_a_cap() -> Result<()> {
    let most = 800 << 10;
    for _ in 0..3 {
        drop(Global::<u8>::zeroed(Device::Cpu, most)?);
    }
    refused(Buffer::<u8>::zeroed(Device::Cpu, most), Memory, "DIOMP_DEVICE_MEMORY");
    diomp::reclaim()?;

    // A window that no loop is using gives way, and loses nothing.
    let mut tiled = diomp::Tiled::new(Device::Cpu, vec![0u8; most], 1024)?;
    diomp::for_each_tile(0..800, tiled.overwrite(), |_, mut rows| rows.as_mut_slice().fill(1))?;
    let _buffer = Buffer::<u8>::zeroed(Device::Cpu, most)?;
    assert!(tiled.into_vec() == vec![1; most]);
    Ok(())
}
