//! Instantiates the standard collections for many types, to get much inlined generic code.
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, VecDeque};
use std::fmt::Debug;
use std::hash::Hash;
use std::sync::mpsc;
use std::thread;

fn exercise<K: Ord + Hash + Clone + Debug + Send + 'static>(make: fn(usize) -> K) -> usize {
    let (sender, receiver) = mpsc::channel();
    let count = 1000 * std::env::args().count();
    let producer = thread::spawn(move || (0..count).for_each(|i| sender.send(make(i)).unwrap()));
    let mut keys: Vec<K> = receiver.iter().collect();
    producer.join().unwrap();
    keys.sort();
    let mut ordered: BTreeMap<K, usize> = keys.iter().cloned().zip(0..).collect();
    ordered.retain(|_, position| *position % 3 != 0);
    let mut hashed: HashMap<K, String> = HashMap::new();
    for key in ordered.keys() {
        hashed.entry(key.clone()).or_default().push_str(&format!("{key:?}"));
    }
    let set: BTreeSet<K> = hashed.keys().cloned().collect();
    let heap: BinaryHeap<K> = set.into_iter().collect();
    let queue: VecDeque<K> = heap.into_sorted_vec().into();
    queue.iter().filter(|key| keys.binary_search(key).is_ok()).count()
}

fn main() {
    let total = exercise(|i| i as u8)
        + exercise(|i| i as u64)
        + exercise(|i| i.to_string())
        + exercise(|i| (i as u16, i.to_string()))
        + exercise(|i| vec![i; i % 4])
        + exercise(|i| i.checked_sub(7))
        + exercise(|i| [i as u32; 3])
        + exercise(|i| std::path::PathBuf::from(i.to_string()));
    println!("{total}");
}
