// The argument is how many milliseconds to run.
function fib(n) {
  return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

function shuffle(round) {
  const rows = Array.from({ length: 2000 }, (_, i) => ({ key: `k${(i * 7919 + round) % 2003}`, i }));
  rows.sort((a, b) => a.key.localeCompare(b.key));
  return JSON.parse(JSON.stringify(rows)).filter((row) => /1\d*2$/.test(row.key)).length;
}

function outer(milliseconds) {
  let total = 0;
  for (const end = Date.now() + milliseconds; Date.now() < end; ) total += fib(28) + shuffle(total);
  return total;
}

outer(Number(process.argv[2]));
