use crate::{refused, ring};
use diomp::ErrorKind::{Argument, Closed, Range};
use diomp::{Buffer, Channel, Device, Result, world};
use std::time::Duration;

pub fn all(device: Device) -> Result<()> {
    // Within one message of the network, and far beyond it.
    for (capacity, count) in [(0, 3), (5, 150), (50_000, 8)] {
        a_fast_sender_spoils_no_message(device, capacity, count)?;
    }
    the_depth_fits_unreceived(device)?;
    a_chain_has_ends(device)?;
    a_dropped_end_closes_it(device)?;
    if !matches!(device, Device::Gpu(_)) {
        messages_are_packed_in_place(device)?;
    }
    mistakes(device)
}

/// The lengths run from the capacity down to none.
fn message(from: usize, number: usize, capacity: usize) -> Vec<u32> {
    let (len, first) = (capacity - capacity * (number % 4) / 3, from * 1000 + number);
    (first as u32..).take(len).collect()
}

fn a_fast_sender_spoils_no_message(device: Device, capacity: usize, count: usize) -> Result<()> {
    let [rank, _, next, previous] = ring();
    let (mut sender, mut receiver) = Channel::new(capacity).depth(1).on(device).ring(1)?;
    assert_eq!((sender.peer(), receiver.peer()), (next, previous));
    std::thread::scope(|threads| {
        let sending = threads.spawn(|| {
            let mut source = Buffer::zeroed(device, capacity)?;
            for number in 0..count {
                let message = message(rank, number, capacity);
                source.view_mut(..message.len())?.copy_from(&message)?;
                sender.send(source.view(..message.len())?)?;
            }
            Ok(())
        });
        for number in 0..count {
            let received = receiver.recv()?;
            if number < 2 {
                // The sender has time to fill every slot that it believes to be free.
                std::thread::sleep(Duration::from_millis(15));
            }
            assert_eq!(received.device(), device);
            assert!(received.to_vec()? == message(previous, number, capacity), "message {number}");
        }
        sending.join().unwrap()
    })
}

/// Whatever the state of the credits, and while the last message is still held.
fn the_depth_fits_unreceived(device: Device) -> Result<()> {
    let (mut sender, mut receiver) = Channel::new(1).depth(3).on(device).ring(-1)?;
    assert!(receiver.try_recv()?.is_none());
    world().barrier()?;
    (0..2).try_for_each(|number| sender.send(&[number]))?;
    for number in 0..140u8 {
        sender.send(&[number + 2])?;
        let received = loop {
            match receiver.try_recv()? {
                Some(received) => break received.to_vec()?,
                None => std::thread::yield_now(),
            }
        };
        assert_eq!(received, [number]);
    }
    Ok(())
}

fn a_chain_has_ends(device: Device) -> Result<()> {
    let [rank, ranks, ..] = ring();
    let next = Some(rank + 1).filter(|next| *next < ranks);
    let (sender, receiver) = Channel::new(100).on(device).connect(next, rank.checked_sub(1))?;
    let (mut sender, mut receiver) = (sender, receiver);
    for round in 0..30 {
        let before = receiver.as_mut().map_or(Ok(vec![round]), |it| it.recv()?.to_vec())?;
        assert_eq!(before, [round + rank]);
        sender.as_mut().map_or(Ok(()), |sender| sender.send(&[before[0] + 1]))?;
    }
    Ok(())
}

fn a_dropped_end_closes_it(device: Device) -> Result<()> {
    let [rank, .., previous] = ring();
    // The last fills the ring, with messages that the news of the drop can overtake.
    for (capacity, count) in [(1, 0), (1, 3), (200_000, 3)] {
        let (mut sender, mut receiver) = Channel::new(capacity).on(device).ring(1)?;
        (0..count).try_for_each(|number| sender.send(&message(rank, number, capacity)))?;
        drop(sender);
        for number in 0..count {
            assert!(receiver.recv()?.to_vec()? == message(previous, number, capacity));
        }
        refused(receiver.recv(), Closed, "has dropped its end");
        refused(receiver.try_recv(), Closed, "has dropped its end");
    }
    let (mut sender, _) = Channel::new(1).on(device).ring(1)?;
    refused((0..1000).try_for_each(|_| sender.send(&[0u8])), Closed, "has dropped its end");
    Ok(())
}

fn messages_are_packed_in_place(device: Device) -> Result<()> {
    let [rank, .., previous] = ring();
    let (mut sender, mut receiver) = Channel::new(3).on(device).ring(1)?;
    for round in 0..30 {
        sender.send_with(2, |slot| slot.copy_from_slice(&[rank, round]))?;
        assert_eq!(receiver.recv()?.as_slice()?, [previous, round]);
    }
    Ok(())
}

fn mistakes(device: Device) -> Result<()> {
    let [rank, ranks, ..] = ring();
    let channel = Channel::<u8>::new(2).on(device);
    let (mut sender, mut receiver) = channel.ring(1)?;
    refused(sender.send(&[0; 3]), Range, "the capacity is 2");
    sender.send(&[7])?;
    assert_eq!(receiver.recv()?.to_vec()?, [7]);

    refused(channel.depth(0).ring(1), Argument, "the depth is 0");
    refused(channel.depth(usize::MAX / 4).ring(1), Range, "overflow");
    refused(channel.connect(Some(ranks), None), Argument, "there is no rank");
    refused(channel.connect(Some(0), None), Argument, "which is not to receive from it");
    refused(channel.connect(None, Some(0)), Argument, "which is not to send to it");
    if ranks > 1 {
        refused(Channel::<u8>::new(rank).ring(1), Argument, "for something else");
        // Two senders would share the slots of one receiver.
        let from = Some(0).filter(|_| rank == 0);
        refused(channel.connect(Some(0), from), Argument, "rank 1 is to send to rank 0");
    }
    Ok(())
}
