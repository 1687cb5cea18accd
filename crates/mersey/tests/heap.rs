//! The heap's table, as keys come and go.

use mersey::heap::Key;
use mersey::{Features, Heap, Host, Misses, Options, Profile};

/// The usage of a sample with no layer, and that of the general way's read.
const USAGES: [u32; 2] = [3, 7];

/// A flat RGBA image. Neighbours differ in a few bits of a few words, as real ones do.
fn key(number: u32) -> Key {
    let (usage, number) = (USAGES[number as usize % 2], number / 2);
    Key {
        words: [
            0x1000 + number / 8,
            10 << 20,
            (number % 4) << 14,
            9 << 28 | 0xfac,
            0,
            number / 4 % 2,
            0,
            0,
        ],
        usage,
    }
}

#[test]
fn a_hundred_thousand_keys_get_places_and_the_changes_keep_a_copy_true() {
    let (mut heap, mut copy, mut uploaded) = (Heap::new(&Profile::default()), Vec::new(), 0);
    let mut upload = |heap: &mut Heap| {
        copy.resize(heap.words().len(), 0);
        for bytes in heap.take_changes() {
            uploaded += bytes.len();
            copy[bytes.start / 4..bytes.end / 4]
                .copy_from_slice(&heap.words()[bytes.start / 4..bytes.end / 4]);
        }
        assert!(copy == heap.words());
    };
    for number in 0..100_000 {
        assert_eq!(heap.insert(key(number)).unwrap().index, number / 2);
        if number % 5000 == 0 || number < 40 {
            upload(&mut heap);
        }
    }
    for number in (0..100_000).step_by(3) {
        assert_eq!(heap.remove(key(number)).unwrap().index, number / 2);
    }
    upload(&mut heap);
    assert!(
        (0..100_010)
            .all(|number| heap.contains(key(number)) == (number % 3 != 0 && number < 100_000))
    );
    assert_eq!((heap.insert(key(1)), heap.remove(key(0))), (None, None));
    assert!(
        heap.insert(key(200_000)).unwrap().index < 50_000,
        "a free place is used again"
    );
    assert!(heap.take_changes().iter().map(|it| it.len()).sum::<usize>() < 1024);
    assert!(size_of_val(heap.words()) <= 192 * 100_000 && uploaded < 4 * size_of_val(heap.words()));
}

#[test]
fn a_full_array_and_a_key_of_no_shader_get_no_place() {
    let mut host = Host::default();
    host.features -= Features::DESCRIPTOR_ARRAYS;
    let mut heap = Heap::new(&Profile::new(host, Options::default()));
    let places = (0..20)
        .filter_map(|number| heap.insert(key(2 * number + 1)))
        .count();
    assert_eq!(
        (places, heap.contains(key(39)), heap.remove(key(39))),
        (16, true, None)
    );
    for usage in [0, 1, 15, 0x11, u32::MAX] {
        let key = Key {
            usage,
            words: [u32::MAX; 8],
        };
        assert_eq!((heap.insert(key), heap.contains(key)), (None, false));
    }
}

#[test]
fn a_blank_or_a_cut_list_has_no_misses() {
    let blank = Misses::blank(100);
    assert_eq!(size_of_val(&blank[..]), 8 + 40 * 128);
    for length in [0, 1, 7, blank.len()] {
        assert_eq!(Misses::read(&blank[..length]), Misses::default());
    }
}

#[test]
fn the_changes_of_a_page_table_keep_a_copy_of_it_right() {
    const PAGE: u64 = 1 << mersey::page_table::PAGE_BITS;
    const PAGES: u64 = 40_000;
    for flat in [None, Some(30)] {
        let mut options = mersey::Options::default();
        options.flat_page_table = flat;
        let mut table = mersey::PageTable::new(&Profile::new(Default::default(), options));
        let (random, mut copy, mut model) = (
            &mut fastrand::Rng::with_seed(3),
            Vec::new(),
            vec![0; PAGES as usize],
        );
        for _ in 0..200 {
            let first = random.u64(..PAGES - 600);
            let (count, device) = (random.u64(1..600), random.u64(1..1 << 30) * PAGE);
            let guest = first * PAGE + 16..(first + count) * PAGE - 1;
            let maps = random.bool();
            if maps {
                table.map(guest, device + 16)
            } else {
                table.unmap(guest)
            }
            (0..count).for_each(|at| {
                model[(first + at) as usize] = u64::from(maps) * (device + at * PAGE)
            });
            copy.resize(table.words().len(), 1);
            for words in table
                .take_changes()
                .into_iter()
                .map(|it| it.start / 4..it.end / 4)
            {
                copy[words.clone()].copy_from_slice(&table.words()[words]);
            }
        }
        table.map(1 << 40..u64::MAX, PAGE);
        assert_eq!(table.take_changes(), []);
        for (page, &address) in model.iter().enumerate() {
            let entry = flat.map_or(copy[page >> 14] as usize + page % (1 << 14) * 2, |_| {
                2 * page
            });
            assert_eq!(copy[entry..][..2], [address as u32, (address >> 32) as u32]);
        }
    }
}
