//! A record as bytes.

use diomp_net::wire::{Reader, Writer};
use diomp_trace::{Event, Kind, Party, Record, Row, Totals, Track};

pub(super) fn encode(Record { tracks, dropped, lacks_lines, purposes }: Record) -> Writer {
    let [timeline, profile] = purposes.map(u64::from);
    let mut out = Writer::words([dropped, lacks_lines.into(), timeline, profile]);
    out.word(tracks.len() as u64);
    for Track { name, rows, events, files } in tracks {
        out.counted(name.as_bytes());
        out.word(rows.len() as u64);
        for (Row { place, kind, what, route }, Totals { count, nanos, bytes, unchanged }) in rows {
            [place, what, route].iter().for_each(|text| out.counted(text.as_bytes()));
            [kind as u64, count, nanos, bytes]
                .into_iter()
                .chain(unchanged)
                .for_each(|it| out.word(it));
        }
        out.word(events.len() as u64);
        out.0.reserve(size_of_val(&*events));
        events.into_iter().flat_map(event_to_words).for_each(|word| out.word(word));
        out.word(files.len() as u64);
        files.iter().for_each(|file| out.counted(file.as_bytes()));
    }
    out
}

pub(super) fn decode(mut input: Reader) -> Record {
    let dropped = input.word();
    let [lacks_lines, timeline, profile] = input.words().map(|word| word != 0);
    let row = |input: &mut Reader| {
        let [place, what, route] = [(); 3].map(|()| input.text());
        let [kind, count, nanos, bytes] = input.words();
        let totals = Totals { count, nanos, bytes, unchanged: input.words() };
        (Row { place, kind: Kind::ALL[kind as usize], what, route }, totals)
    };
    let tracks = list(&mut input, |input| Track {
        name: input.text(),
        rows: list(input, row),
        events: list(input, |input| event_from_words(input.words())),
        files: list(input, |input| input.text()),
    });
    Record { tracks, dropped, lacks_lines, purposes: [timeline, profile] }
}

fn list<T>(input: &mut Reader, read: impl Fn(&mut Reader) -> T) -> Vec<T> {
    (0..input.size()).map(|_| read(input)).collect()
}

fn event_to_words(Event { row, file, start, end, bytes, party, is_unchanged }: Event) -> [u64; 5] {
    let (tag, number) = match party {
        Party::Nobody => (0, 0),
        Party::Rank(rank) => (1, rank),
        Party::Device(device) => (2, device),
        Party::Members(members) => (3, members),
    };
    let pair = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
    [pair(row, file), pair(tag << 1 | u32::from(is_unchanged), number), start, end, bytes]
}

fn event_from_words([indices, party, start, end, bytes]: [u64; 5]) -> Event {
    let is_unchanged = party >> 32 & 1 != 0;
    let party = match (party >> 33, party as u32) {
        (0, _) => Party::Nobody,
        (1, rank) => Party::Rank(rank),
        (2, device) => Party::Device(device),
        (_, members) => Party::Members(members),
    };
    Event {
        row: (indices >> 32) as u32,
        file: indices as u32,
        start,
        end,
        bytes,
        party,
        is_unchanged,
    }
}
