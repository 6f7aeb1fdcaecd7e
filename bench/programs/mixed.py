"""Everyday Python: JSON, regular expressions, sorting, objects, generators and recursion."""

import argparse
import json
import re
import time
import timeit
from collections import Counter
from dataclasses import dataclass

WORD = re.compile(r"[a-z]+\d*")


@dataclass(order=True)
class Order:
    total: float
    customer: str


def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def one_round() -> int:
    rows = [{"id": n, "name": f"customer{n % 97}", "prices": [n / 7, n % 13]} for n in range(1500)]
    text = json.dumps(rows)
    orders = sorted(Order(sum(row["prices"]) % 50, row["name"]) for row in json.loads(text))
    return len(Counter(WORD.findall(text))) + len(orders) + fibonacci(21)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--seconds", type=float, default=0, help="CPU time to use")
    parser.add_argument("--rounds", type=int, default=0, help="work to do and to time")
    amount = parser.parse_args()
    if amount.rounds:
        # Other work on the machine can only slow a round down, so a fast one says the most.
        times = timeit.repeat(one_round, timer=time.process_time, repeat=amount.rounds, number=1)
        print(sorted(times)[amount.rounds // 10])
    while time.process_time() < amount.seconds:
        one_round()


main()
