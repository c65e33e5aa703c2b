//! A kernel's requests, with their arguments as `diomp/kernel.h` lays them out.

use super::directive;
use crate::failure::OrEnd;
use crate::process::runtime;
use diomp_runtime::kernels::{Answer, Request};
use diomp_runtime::{Arguments, Atomic, Buffers, Error, LocalBuffers, Name, Result};
use std::sync::Arc;

/// `OMPX_ASK_*`
const PTR: usize = 0;
const PUT: usize = 1;
const GET: usize = 2;
const FENCE: usize = 3;
const SIGNAL: usize = 4;
const ATOMIC: usize = 5;
const GROUP: usize = 6;
const COLLECTIVE: usize = 7;
const DIRECTIVE: usize = 8;

const COLLECTIVES: [Name; 9] = {
    use Name::*;
    [Barrier, Bcast, Reduce, Allreduce, ReduceScatter, Allgather, Gather, Scatter, Alltoall]
};

pub fn answer(request: Request) -> Answer {
    Box::pin(async move {
        let (call, result) = perform(&request).await;
        let on_failure = if request.slot.question().0 == GROUP { u64::MAX } else { 0 };
        match result {
            Ok(value) => (value, 0),
            Err(error) => {
                Err(error).or_return(&format!("{call} in a kernel"), |it| (on_failure, it))
            }
        }
    })
}

async fn perform(request: &Request) -> (&'static str, Result<u64>) {
    let done = |result: Result<()>| result.map(|()| 0);
    match request.slot.question() {
        (PTR, [rank, address, ..]) => {
            ("ompx_ptr", request.pointer(rank as i32, address).map(|there| there as u64))
        }
        (PUT, [rank, dst, src, bytes, has_signal, signal, value, _]) => {
            let signal = (has_signal != 0).then_some((signal, value as u64));
            let call = if signal.is_some() { "ompx_put_signal" } else { "ompx_put" };
            (call, done(request.put(rank as i32, (dst, src, bytes), signal).await))
        }
        (GET, [rank, src, dst, bytes, ..]) => {
            ("ompx_get", done(request.get(dst, rank as i32, src, bytes).await))
        }
        (FENCE, _) => ("ompx_fence", done(request.fence())),
        (SIGNAL, [signal, at_least, ..]) => {
            let call = if at_least == 0 { "ompx_signal_fetch" } else { "ompx_signal_wait" };
            (call, request.look(signal, at_least as u64))
        }
        (ATOMIC, [rank, address, integer, update, value, expected, ..]) => {
            let atomic = Atomic::from_words([integer, update, value, expected].map(|it| it as u64));
            ("an atomic", runtime().atomic(rank as i32, address, atomic))
        }
        (GROUP, [group, 0, ..]) => {
            let first = runtime().with_group(group, |group| Ok(group.local_members().next()));
            ("ompx_group_rank", first.map(|member| member.unwrap_or_default() as u64))
        }
        (GROUP, [group, ..]) => {
            ("ompx_group_size", runtime().with_group(group, |group| Ok(group.size() as u64)))
        }
        (COLLECTIVE, [index, group, src, dst, count, kind, op, root])
            if index < COLLECTIVES.len() =>
        {
            let name = COLLECTIVES[index];
            let reduces = matches!(name, Name::Reduce | Name::Allreduce | Name::ReduceScatter);
            let arguments = Arguments {
                name,
                buffers: Ok(LocalBuffers::from_buf([Buffers { src, dst }])),
                count,
                reduction: reduces.then_some((kind as i32, op as i32)),
                root: root as i32,
            };
            let group = runtime().with_group(group, |group| Ok(Arc::clone(group)));
            (name.text(), done(async { request.collective(&group?, arguments).await }.await))
        }
        (DIRECTIVE, [call, data, into, data_element, into_element, ..]) => {
            directive::perform(request, call, [(data, data_element), (into, into_element)]).await;
            ("", Ok(0))
        }
        _ => {
            let cause = "its request makes no sense";
            ("a call", Err(Error::argument(cause, "Look for a store out of bounds").fatal()))
        }
    }
}
