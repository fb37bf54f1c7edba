//! The log's formats, without a server.

use std::collections::BTreeSet;
use std::io::Write;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use seatunnel_api::Fault;
use seatunnel_fuzz::{any_of, fuzz, fuzz_text};

use super::cursor::Cursor;
use super::events::{Events, Header};
use super::gtid::{Gtid, Gtids, Origin};
use super::inflate::Inflater;
use super::kind;
use super::packets::Packets;
use super::position::{Boundary, Point, Stamp};
use super::transaction::{Opening, prepared_xid};
use crate::fixtures;

const UUID: &str = "3e11fa47-71ca-11e1-9e33-c80aa9429562";

pub(super) fn seeded() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        cases: 128,
        ..Config::default()
    }
}

fn event(kind: u8, body: &[u8], is_summed: bool) -> Vec<u8> {
    let size = (19 + body.len() + 4 * usize::from(is_summed)) as u32;
    let mut event = [&[0; 4][..], &[kind], &[0; 4], &size.to_le_bytes(), &[0; 6], body].concat();
    if is_summed {
        event.extend(crc32fast::hash(&event).to_le_bytes());
    }
    event
}

fn compressed(bodies: &[Vec<u8>]) -> Vec<u8> {
    let plain: Vec<u8> = bodies.iter().flat_map(|body| event(kind::QUERY, body, false)).collect();
    let packed = zstd::encode_all(&plain[..], 1).unwrap();
    let field = |id, value: usize| [&[id, 9, 254][..], &(value as u64).to_le_bytes()].concat();
    let fields = [field(2, 0), field(3, plain.len()), field(1, packed.len()), vec![0], packed];
    event(kind::TRANSACTION_PAYLOAD, &fields.concat(), true)
}

/// What a server sends: a description that turns checksums on, these events, and the end.
fn stream(events: &[Vec<u8>]) -> Vec<u8> {
    let description = event(kind::FORMAT_DESCRIPTION, &[1], true);
    let messages =
        [&description].into_iter().chain(events).map(|event| [&[0], &event[..]].concat());
    let mut bytes = Vec::new();
    for message in messages.chain([vec![0xfe]]) {
        let end = (message.len() % 0xff_ffff == 0).then_some(&[][..]);
        for packet in message.chunks(0xff_ffff).chain(end) {
            bytes.extend((packet.len() as u32).to_le_bytes());
            bytes.extend_from_slice(packet);
        }
    }
    bytes
}

/// Adds each query's body to `read`, or `None` if it was cut, as `bytes` come `step` at a time.
fn read(
    bytes: &[u8],
    step: usize,
    limit: usize,
    read: &mut Vec<Option<Vec<u8>>>,
) -> Result<(), Fault> {
    let (mut packets, mut events) = (Packets::default(), Events::new(limit));
    for piece in bytes.chunks(step) {
        packets.buffer.extend_from_slice(piece);
        while events.advance(&mut packets)? {
            let Some((header, body, is_cut)) = events.event()? else { return Ok(()) };
            assert!(body.len() <= limit);
            if header.kind == kind::QUERY {
                read.push((!is_cut).then(|| body.to_vec()));
            }
            events.release();
        }
    }
    Err(Fault::internal("no end"))
}

fn noise(length: usize) -> Vec<u8> {
    (0..length).map(|at| crc32fast::hash(&(at + length).to_le_bytes()) as u8).collect()
}

#[test]
fn an_event_may_fill_a_packet_or_span_two() {
    for length in [0xff_ffff - 24, 0xff_ffff] {
        let bodies = [vec![7; length], vec![8]];
        let bytes = stream(&bodies.each_ref().map(|body| event(kind::QUERY, body, true)));
        let mut found = Vec::new();
        read(&bytes, 100_000, 32 << 20, &mut found).unwrap();
        assert!(found == bodies.map(Some));
    }
}

#[test]
fn a_damaged_transaction_does_not_get_to_its_last_event() {
    let bodies = [noise(3000), noise(3001), noise(3002)];
    let mut damaged = compressed(&bodies);
    *damaged.last_mut().unwrap() ^= 1;
    for limit in [4096, 1 << 20] {
        let mut found = Vec::new();
        let fault = read(&stream(&[damaged.clone()]), 500, limit, &mut found).unwrap_err();
        assert!(fault.message.contains("checksum") && found.len() < 3, "{fault}");
    }
}

#[test]
fn mariadb_s_events_are_inflated_within_a_limit() {
    let mut zlib = flate2::write::ZlibEncoder::new(b"ab\x82\x01\x2c".to_vec(), Default::default());
    zlib.write_all(&[7; 300]).unwrap();
    let (body, mut inflater) = (zlib.finish().unwrap(), Inflater::default());
    let whole = inflater.inflate(&body, Cursor(&body[2..]), 302).unwrap().unwrap();
    assert_eq!(whole, [&b"ab"[..], &[7; 300]].concat());
    assert_eq!(inflater.inflate(&body, Cursor(&body[2..]), 301).unwrap(), None);
    let cut = &body[..body.len() - 1];
    assert!(inflater.inflate(cut, Cursor(&cut[2..]), 302).is_err());
}

#[test]
fn checkpoints_keep_these_forms() {
    let point: Point = fixtures::open("point-mysql-1.json");
    assert_eq!((point.server.as_str(), point.position, point.prepared.len()), (UUID, 900, 1));
    assert_eq!(point.boundary(), fixtures::open::<Boundary>("boundary-mysql-1.json"));

    let point = Point::new("1", "log.000002", 4);
    assert_eq!(point.boundary(), fixtures::open::<Boundary>("boundary-mariadb-1.json"));
    let point = Point { gtids: Gtids::parse("1-2-7,0-1-5"), by_gtids: true, ..point };
    assert_eq!(point, fixtures::open::<Point>("point-mariadb-1.json"));
}

#[test]
fn only_gtids_mean_anything_on_another_server() {
    let point =
        |server, file, gtids| Point { gtids: Gtids::parse(gtids), ..Point::new(server, file, 50) };
    let stamp = |server: &str, at, number| Stamp {
        server: server.into(),
        at,
        gtid: Some(Gtid::MariaDb { domain: 0, server: 1, number }),
    };
    let since = point("a", "log.999999", "0-1-5").boundary();
    let chunk = Point::new("a", "log.999999", 50).boundary();
    for (stamp, expected) in [
        (stamp("a", (999_999, 49), 9), [true, true]),
        (stamp("a", (999_999, 50), 1), [false, false]),
        (stamp("b", (1, 4), 5), [true, false]),
        (stamp("b", (1, 4), 6), [false, false]),
    ] {
        assert_eq!([since.holds(&stamp), chunk.holds(&stamp)], expected, "{stamp:?}");
    }
    for (point, expected) in [
        (point("a", "log.999998", "0-1-9"), [false, false]),
        (point("a", "log.1000000", "0-1-5"), [true, true]),
        (point("b", "log.1000000", "0-1-4"), [false, true]),
        (point("b", "log.000001", "0-2-5"), [true, true]),
    ] {
        assert_eq!([since.is_passed(&point), chunk.is_passed(&point)], expected, "{point:?}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn events_come_out_whole_or_cut_however_their_bytes_arrive(
        groups in vec((any::<bool>(), vec(prop_oneof![0..50_usize, 4000..9000_usize], 1..4)), 0..4),
        step in 1..6000_usize,
        limit in prop_oneof![Just(4096), Just(6000)],
    ) {
        let (mut events, mut expected) = (Vec::new(), Vec::new());
        for (is_compressed, lengths) in groups {
            let bodies: Vec<_> = lengths.into_iter().map(noise).collect();
            if is_compressed {
                events.push(compressed(&bodies));
            } else {
                events.extend(bodies.iter().map(|body| event(kind::QUERY, body, true)));
            }
            let frame = if is_compressed { 19 } else { 23 };
            expected.extend(bodies.into_iter().map(|body| (body.len() + frame <= limit).then_some(body)));
        }
        let mut found = Vec::new();
        read(&stream(&events), step, limit, &mut found).unwrap();
        prop_assert!(found == expected);
    }

    #[test]
    fn a_changed_byte_fails_or_changes_nothing(at in 29..240_usize, flip in 1..=255_u8) {
        let bodies = [noise(40), noise(41), noise(42)];
        let mut bytes = stream(&[event(kind::QUERY, &bodies[0], true), compressed(&bodies[1..])]);
        bytes[at] ^= flip;
        let mut found = Vec::new();
        let _ = read(&bytes, 64, 4096, &mut found);
        prop_assert!(bodies.map(Some).starts_with(&found));
    }

    #[test]
    fn a_set_has_what_was_added_in_each_of_its_forms(added in vec((0..2_u128, 0..2_usize, 1..20_u64), 0..40)) {
        let gtid = |(uuid, tag, number): (u128, usize, u64)| {
            Gtid::MySql(Origin { uuid: uuid << 100 | 5, tag: ["", "t_1"][tag].to_owned() }, number)
        };
        let mut set = Gtids::default();
        added.iter().for_each(|one| set.add(&gtid(*one)));
        let added: BTreeSet<_> = added.into_iter().collect();
        for one in (0..84).map(|at| (at as u128 % 2, at / 2 % 2, at as u64 / 4)) {
            prop_assert_eq!(set.has(&gtid(one)), added.contains(&one));
        }
        prop_assert_eq!(&Gtids::parse(&set.to_string()).unwrap(), &set);
        prop_assert_eq!(&Gtids::decode(&set.encode()).unwrap(), &set);
    }

    #[test]
    fn any_set_that_is_read_can_be_stored(text in "[0-2a:,-]{0,12}", bytes in vec(0..3_u8, 0..80)) {
        let sets = [Gtids::parse(&text), Gtids::decode(&bytes).ok(), Gtids::decode_list(&bytes).ok()];
        for set in sets.into_iter().flatten() {
            prop_assert_eq!(Gtids::parse(&set.to_string()), Some(set));
        }
    }

    #[test]
    fn any_body_is_read_or_called_malformed(body in vec(prop_oneof![0..8_u8, any::<u8>()], 0..60)) {
        let kinds = [kind::GTID, kind::TAGGED_GTID, kind::MARIADB_GTID];
        let headers = kinds.map(|kind| Header::parse(&event(kind, &[], false)).unwrap());
        let faults = headers.map(|header| Opening::parse(&header, &body).err());
        let inflated = Inflater::default().inflate(&body, Cursor(&body), 4096).err();
        for fault in faults.into_iter().chain([prepared_xid(&body).err(), inflated]).flatten() {
            prop_assert!(fault.message.contains("malformed"), "{}", fault);
        }
    }
}

#[test]
fn fuzz_packets_and_events() {
    let bodies = [noise(40), noise(41), noise(5000)];
    let summed = stream(&[event(kind::QUERY, &bodies[0], true), compressed(&bodies[..2])]);
    // Without its description, a stream has no checksums to hide what follows them.
    let description = stream(&[]).len() - 5;
    let unsummed = |events: &[Vec<u8>]| stream(events).split_off(description);
    let samples = [
        summed,
        unsummed(&[event(kind::QUERY, &bodies[0], false), event(kind::ROTATE, &bodies[1], false)]),
        unsummed(&[event(kind::QUERY, &bodies[2], false)]),
        unsummed(&[compressed(&bodies[..2])]),
        b"\x0d\0\0\0\xff\xd4\x04#HY000gone".to_vec(),
    ];
    fuzz(samples, |bytes| read(bytes, 64, 4096, &mut Vec::new()));
}

#[test]
fn fuzz_compressed_events() {
    let mut zlib = flate2::write::ZlibEncoder::new(b"\x82\x01\x2c".to_vec(), Default::default());
    zlib.write_all(&[7; 300]).unwrap();
    fuzz([zlib.finish().unwrap()], |body| {
        Inflater::default().inflate(body, Cursor(body), 4096).map(drop)
    });
}

#[test]
fn fuzz_gtid_sets_as_text() {
    fuzz_text([format!("{UUID}:1-5:8,\n{UUID}:tag:1"), "1-2-7,0-1-5".to_owned()], |text| {
        Gtids::parse(text).map(assert_can_be_stored).ok_or("it is no set")
    });
}

#[test]
fn fuzz_gtid_sets_in_events() {
    let encoded = |ranges: &str| Gtids::parse(&format!("{UUID}:{ranges}")).unwrap().encode();
    let of_mariadb = [1_u32, 0, 1, 5, 0].map(u32::to_le_bytes).concat();
    fuzz([encoded("1-5:8"), encoded("3:tag:1-2"), of_mariadb], |body| {
        any_of(
            [Gtids::decode(body), Gtids::decode_list(body)]
                .map(|set| set.map(assert_can_be_stored)),
        )
    });
}

fn assert_can_be_stored(set: Gtids) {
    assert!(Gtids::decode(&set.encode()).is_ok() && set.has_all(&set));
    assert_eq!(Gtids::parse(&set.to_string()), Some(set));
}

#[test]
fn fuzz_transaction_events() {
    let headers = [kind::GTID, kind::TAGGED_GTID, kind::MARIADB_GTID]
        .map(|kind| Header::parse(&event(kind, &[], false)).unwrap());
    let samples = [
        vec![1; 49],
        [&b"\x02\x40\0\x02"[..], &[6; 16], b"\x04\x14\x06\x06tag\x0c\x02"].concat(),
        [&[1; 12][..], &[66], &[0; 8], b"\x01\0\0\0\x01\x01ab\x02"].concat(),
        b"\0\x01\0\0\0\x01\0\0\0\x01\0\0\0ab".to_vec(),
    ];
    fuzz(samples, |body| {
        let openings = headers.iter().map(|header| Opening::parse(header, body).map(drop));
        any_of(openings.chain([prepared_xid(body).map(drop)]))
    });
}
