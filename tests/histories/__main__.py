"""Runs many histories: python -m tests.histories --histories 10000. With --without, takes rules out in turn."""

import argparse
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from tests.histories.batches import BATCH, SOURCES, run_batch, sabotaged
from tests.histories.sabotage import RULES


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--histories", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--database", choices=["sqlite", "postgres"], default="sqlite")
    parser.add_argument("--source", choices=SOURCES, default="connector")
    parser.add_argument("--without", nargs="*", choices=RULES, help="by default, each in turn")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    with ProcessPoolExecutor(options.jobs) as pool:
        if options.without is not None:
            rules = options.without or list(RULES)
            results = pool.map(partial(sabotaged, options.database, options.histories, options.seed), rules)
            missed = 0
            for rule, (ran, broken) in zip(rules, results, strict=True):
                print(f"{rule}: {'caught' if broken else 'NOT caught'} in {ran:,} histories. {broken}", flush=True)
                missed += not broken
            return missed
        # Hypothesis makes about as many histories as it is asked for, so batches go on until there are enough.
        total = 0
        seeds = range(options.seed, options.seed + 2 * options.histories // BATCH + 1)
        for ran in pool.map(partial(run_batch, options.database, options.source, min(BATCH, options.histories)), seeds):
            total += ran
            print(f"{total:,} histories on {options.database} kept every promise.", flush=True)
            if total >= options.histories:
                pool.shutdown(cancel_futures=True)
                break
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
