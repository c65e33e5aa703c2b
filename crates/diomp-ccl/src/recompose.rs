//! Groups that are made from others: split and merge.

use crate::{Buffers, Call, Group, Groups, Member, Name, Work};
use diomp_base::{Error, Result};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

const NO_COLOR: i32 = -1;

/// What a member of the parent says of its place in one of the groups to be merged.
#[derive(Clone, Copy, Default)]
struct Claim {
    /// Zero where there is no claim.
    group: u64,
    size: u32,
    index: u32,
    member: Member,
}

impl Groups {
    /// An allgather, with `each` elements of `mine` for each of this rank's members. Also returns the
    /// call's number. `name` has that pattern, and all who use it have the same plain `T`.
    pub fn collect<T: Copy + Default>(
        &self,
        parent: &Group,
        name: Name,
        each: usize,
        mine: Result<Vec<T>>,
    ) -> Result<(Vec<T>, u64)> {
        let mut all = vec![T::default(); each * parent.size()];
        let call = Call {
            name,
            block: each * size_of::<T>(),
            reduction: None,
            root: 0,
            members: parent.size(),
        };
        let dst = all.as_mut_ptr() as usize;
        let buffers = |mine: &Vec<T>| {
            mine.chunks(each).map(|own| Buffers { src: own.as_ptr() as usize, dst }).collect()
        };
        let part = mine.as_ref().map(|mine| (call, buffers(mine))).map_err(Error::clone);
        // SAFETY: both vectors outlive the call, and every member's elements are of this type.
        let turn = self.run(parent, &unsafe { Work::new(parent, name, part, |_, _| Ok(())) })?;
        Ok((all, turn))
    }

    /// Collective. Takes a color and a key for each of this rank's members, and returns the group
    /// of each.
    pub fn split(
        &self,
        parent: &Group,
        choices: Result<Vec<[i32; 2]>>,
    ) -> Result<Vec<Option<Arc<Group>>>> {
        let choices =
            choices.and_then(|choices| match choices.iter().find(|[color, _]| *color < NO_COLOR) {
                Some([color, _]) => Err(Error::argument(
                    format!("the color {color} is negative"),
                    "Pass 0 or more, or OMPX_NO_COLOR",
                )),
                None => Ok(choices),
            });
        let (all, turn) = self.collect(parent, Name::Split, 1, choices)?;
        let mine: Vec<_> = parent.local_members().map(|member| all[member][0]).collect();
        // In one order on all ranks, since each creation waits for its members.
        let colors: std::collections::BTreeSet<_> =
            mine.iter().copied().filter(|color| *color != NO_COLOR).collect();
        let mut groups = FxHashMap::default();
        for color in colors {
            let mut chosen: Vec<_> =
                (0..parent.size()).filter(|member| all[*member][0] == color).collect();
            chosen.sort_by_key(|member| all[*member][1]);
            let members = chosen.into_iter().map(|member| parent.members()[member]).collect();
            groups.insert(color, self.found(Some((parent.id, turn, color)), members, Ok(()))?);
        }
        Ok(mine.iter().map(|color| groups.get(color).cloned()).collect())
    }

    /// Collective over `parent`. Takes those of the two groups that this rank is in.
    pub fn merge(
        &self,
        parent: &Group,
        groups: Result<[Option<Arc<Group>>; 2]>,
    ) -> Result<Option<Arc<Group>>> {
        let local = parent.local_members().len();
        let claims = |group: &Option<Arc<Group>>| -> Vec<Claim> {
            let Some(group) = group else { return Vec::new() };
            let claim = |index: usize| Claim {
                group: group.id,
                size: group.size() as u32,
                index: index as u32,
                member: group.members()[index],
            };
            group.local_members().map(claim).collect()
        };
        let sides = groups.map(|groups| groups.each_ref().map(claims));
        let most =
            sides.as_ref().map(|[a, b]| vec![a.len().max(b.len()); local]).map_err(Error::clone);
        let (most, turn) = self.collect(parent, Name::Merge, 1, most)?;
        let each = most.into_iter().max().unwrap_or(0).max(1);

        let mut claims = Vec::new();
        for mut side in sides? {
            side.resize(each * local, Claim::default());
            claims.extend(self.collect(parent, Name::Merge, each, Ok(side))?.0);
        }
        let members = union(claims)?;
        let is_member = members.iter().any(|member| member.rank as usize == self.rank.job.rank());
        is_member.then(|| self.found(Some((parent.id, turn, 0)), members, Ok(()))).transpose()
    }
}

/// The members of the claimed groups, which come in the order of their first claims.
fn union(claims: Vec<Claim>) -> Result<Vec<Member>> {
    let (mut groups, mut places) = (Vec::new(), FxHashMap::default());
    for claim in claims.into_iter().filter(|claim| claim.group != 0) {
        let place = *places.entry(claim.group).or_insert_with(|| {
            groups.push((claim.member.rank, vec![None; claim.size as usize]));
            groups.len() - 1
        });
        groups[place].1[claim.index as usize] = Some(claim.member);
    }
    let (mut members, mut seen) = (Vec::new(), FxHashSet::default());
    for (claimant, group) in groups {
        for (index, member) in group.into_iter().enumerate() {
            let member = member.ok_or_else(|| {
                Error::argument(
                    format!("rank {claimant} passed a group whose member {index} did not"),
                    "Have every member of a group pass it, through a parent that holds them all",
                )
            })?;
            members.extend(seen.insert(member).then_some(member));
        }
    }
    Ok(members)
}
