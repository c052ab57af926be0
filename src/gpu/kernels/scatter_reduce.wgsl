// Applies `count` slices of each lane's updates, from position `first` of their sorted order. Slices
// with the same destination are neighbours there, and the threads of the first one apply them all.

fn run(group: u32, thread: u32) {
  let i = group * THREADS + thread;
  if i >= u.lanes * u.count * u.slice_len { return; }
  let lane = i / u.slice_len / u.count * u.len;
  let start = u.first + i / u.slice_len % u.count;
  let element = i % u.slice_len;
  let key = keys[lane + order[lane + start]];
  if key == 0xffffffffu { return; }
  if start > u.first && keys[lane + order[lane + start - 1]] == key { return; }

  let place = key + within_slice(element);
  var total = totals[place];
  for (var rank = start; rank < u.first + u.count; rank++) {
    let slice = lane + order[lane + rank];
    if keys[slice] != key { break; }
    total = combine(total, updates_1(slice * u.slice_len + element));
  }
  totals[place] = total;
}
