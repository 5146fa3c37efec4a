"""Runs many histories: python -m tests.histories --histories 10000. With --without, takes rules out in turn."""

import argparse
import os
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from tests.histories.batches import BATCH, SOURCES, run_batch, run_health_batch, sabotaged
from tests.histories.sabotage import RULES


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--histories", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--database", choices=["sqlite", "postgres"], default="sqlite")
    parser.add_argument("--source", choices=[*SOURCES, "health"], default="connector")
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
        if options.source == "health":
            return _run_health_histories(pool, options)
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


def _run_health_histories(pool, options):
    """Each has a seed of its own, counted up from --seed. One that fails does not stop the others."""
    seeds = range(options.seed, options.seed + options.histories)
    batches = [seeds[start : start + BATCH] for start in range(0, len(seeds), BATCH)]
    total, failed = Counter(), 0
    for counts, failures in pool.map(partial(run_health_batch, options.database), batches):
        total += counts
        failed += len(failures)
        for failure in failures:
            print(failure)
        print(
            f"{total['histories']:,} histories on {options.database} kept the invariant, and {failed:,} failed. "
            f"The status was healthy in {total['healthy']:,} of their {total['checks']:,} checks.",
            flush=True,
        )
    for name, number in sorted(total.items()):
        print(f"{number:>10,} {name}")
    return 1 if failed else 0


if __name__ == "__main__":
    raise SystemExit(main())
