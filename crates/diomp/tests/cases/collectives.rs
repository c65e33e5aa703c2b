use crate::{refused, ring};
use diomp::ErrorKind::{Argument, Range};
use diomp::{Buffer, Device, Group, Op, Result, world};

pub fn all(device: Device) -> Result<()> {
    let [rank, ranks, ..] = ring();
    for block in [0, 3, 3000] {
        every_collective(world(), device, block)?;
    }
    let backwards = world().split(rank % 2, ranks - rank)?;
    let members = (0..ranks).rev().filter(|other| other % 2 == rank % 2);
    assert!(backwards.world_ranks().eq(members));
    every_collective(&backwards, device, 2)?;

    let last = Group::create(&[ranks - 1])?;
    assert_eq!(last.is_some(), rank == ranks - 1);
    let even = Some(&backwards).filter(|_| rank % 2 == 0);
    let merged = world().merge(last.as_ref(), even)?;
    assert_eq!(merged.is_some(), rank % 2 == 0 || rank == ranks - 1);
    if let Some(merged) = merged {
        assert_eq!(merged.world_ranks().next(), Some(ranks - 1));
        merged.destroy()?;
    }
    backwards.destroy()?;

    every_operation()?;
    requests()?;
    mistakes()
}

/// Element `i` of member `m`'s source is `m * 100_000 + i`. Members mix the two forms.
fn every_collective(group: &Group, device: Device, block: usize) -> Result<()> {
    let (me, size, root) = (group.rank(), group.size(), group.size() - 1);
    let part =
        |member: usize, index: usize| (0..block).map(move |i| member * 100_000 + index * block + i);
    let sum = |index| part(0, index).map(|i| size * i + size * (size - 1) * 50_000).collect();
    let all = Buffer::from_view(device, &(0..size).flat_map(|i| part(me, i)).collect::<Vec<_>>())?;
    let one = all.view(..block)?;
    let gathered: Vec<_> = (0..size).flat_map(|member| part(member, 0)).collect();
    let at_root = |expected| if me == root { expected } else { Vec::new() };

    macro_rules! check {
        ($now:ident / $later:ident ($($source:expr)? => $($rest:expr),*) from $initial:expr, $expected:expr) => {{
            let expected: Vec<usize> = $expected;
            let mut out = Buffer::zeroed(device, expected.len())?;
            Option::map_or($initial, Ok(()), |initial: diomp::View<_>| out.copy_from(initial))?;
            if me % 2 == 0 {
                group.$now($($source,)? &mut out $(, $rest)*)?;
            } else {
                let out = &mut out;
                diomp::scope(|scope| group.$later(scope, $($source,)? out $(, $rest)*).map(drop))?;
            }
            assert!(out.to_vec()? == expected, "{} of {block}", stringify!($now));
        }};
    }
    check!(broadcast / start_broadcast(=> root) from Some(one), part(root, 0).collect());
    check!(allreduce_in_place / start_allreduce_in_place(=> Op::Sum) from Some(one), sum(0));
    check!(allreduce / start_allreduce(one => Op::Sum) from None, sum(0));
    check!(reduce / start_reduce(one => Op::Sum, root) from None, at_root(sum(0)));
    check!(reduce_scatter / start_reduce_scatter(&all => Op::Sum) from None, sum(me));
    check!(allgather / start_allgather(one =>) from None, gathered.clone());
    check!(gather / start_gather(one => root) from None, at_root(gathered.clone()));
    let scattered = all.view(..if me == root { all.len() } else { 0 })?;
    check!(scatter / start_scatter(scattered => root) from None, part(root, me).collect());
    let transposed = (0..size).flat_map(|member| part(member, me)).collect();
    check!(alltoall / start_alltoall(&all =>) from None, transposed);
    Ok(())
}

fn every_operation() -> Result<()> {
    let [rank, ranks, ..] = ring();
    let value = |rank| 3 * rank as i32 - 2;
    type Combine = fn(i32, i32) -> i32;
    let operations: [(Op, Combine); 7] = [
        (Op::Sum, |a, b| a + b),
        (Op::Product, |a, b| a * b),
        (Op::Min, i32::min),
        (Op::Max, i32::max),
        (Op::And, |a, b| a & b),
        (Op::Or, |a, b| a | b),
        (Op::Xor, |a, b| a ^ b),
    ];
    for (op, combine) in operations {
        let expected = (0..ranks).map(value).reduce(combine);
        assert_eq!(Some(world().allreduce_one(value(rank), op)?), expected, "{op:?}");
    }
    // A wrong sign or size would show in the least.
    macro_rules! least {
        ($($type:ty),*) => {$(
            let least = (0..ranks).map(|rank| value(rank) as $type).reduce(<$type>::min);
            assert_eq!(Some(world().allreduce_one(value(rank) as $type, Op::Min)?), least);
        )*};
    }
    least!(i8, u8, i16, u16, u32, i64, u64, isize, usize, f32, f64);
    Ok(())
}

fn requests() -> Result<()> {
    let [rank, ranks, ..] = ring();
    let (mut forgotten, mut polled) = ([rank], [1]);
    diomp::scope(|scope| {
        std::mem::forget(world().start_broadcast(scope, &mut forgotten, ranks - 1)?);
        let mut sum = world().start_allreduce_in_place(scope, &mut polled, Op::Sum)?;
        world().start_barrier(scope)?.wait()?;
        while !sum.is_complete()? {}
        assert_eq!(sum.wait()?.into_slice()?, [ranks]);
        Ok(())
    })?;
    assert_eq!(forgotten, [ranks - 1]);
    Ok(())
}

/// Each fails on all ranks, which then go on.
fn mistakes() -> Result<()> {
    let ([rank, ranks, ..], mut two) = (ring(), [0u8; 2]);
    let short = &mut two[..if rank == 0 { 1 } else { 2 }];
    refused(world().allreduce(&[1, 2], &mut *short, Op::Sum), Range, "the destination has 1");
    let started =
        diomp::scope(|scope| world().start_allreduce(scope, &[1, 2], short, Op::Sum).map(drop));
    refused(started, Range, "the destination has 1");
    refused(world().allgather(&[1; 3], &mut two), Range, "the destination has 2");
    refused(world().scatter(&[1], &mut two, 0), Range, "the source has 1");
    refused(world().broadcast(&mut two, 1 << 32), Argument, "the root is 4294967296");
    refused(world().allreduce_one(1.0, Op::Xor), Argument, "not an integer type");
    refused(world().split(usize::MAX, 0), Argument, "too large");
    refused(Group::create(&[1 << 32]), Argument, "there is no rank 4294967296");
    for (extra, words) in [(99, "there is no rank 99"), (0, "twice")] {
        let list: Vec<_> = (0..ranks).chain((rank == ranks - 1).then_some(extra)).collect();
        refused(Group::create(&list), Argument, words);
    }
    if ranks > 1 {
        let mut odd = vec![0; ranks + 1];
        refused(world().alltoall(&odd.clone(), &mut odd), Range, "the source has");
    }
    assert_eq!(world().allreduce_one(1, Op::Sum)?, ranks);
    Ok(())
}
