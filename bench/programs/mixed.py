"""Everyday Python: JSON, regular expressions, sorting, objects, generators and recursion."""

import argparse
import json
import re
import time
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
    parser.add_argument("--rounds", type=int, default=0, help="work to do")
    parser.add_argument("--time", action="store_true", help="print the seconds that it took")
    amount = parser.parse_args()
    start = time.perf_counter()
    for _ in range(amount.rounds):
        one_round()
    while time.process_time() < amount.seconds:
        one_round()
    if amount.time:
        print(time.perf_counter() - start)


main()
