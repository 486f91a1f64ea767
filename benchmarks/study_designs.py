"""False findings and power in studies whose layout could mislead.

Needs PATHSTRATA_TEST_DATA. Prints a Markdown table. Each `designs_*.py` has `DESIGNS`: by name, a function that takes
a random generator and whether to plant a signal, and gives a `Study`.
"""

import argparse
from importlib import import_module
from pathlib import Path

import design_support
import numpy as np
from joblib import Parallel, delayed


def run(design, seed):
    noise, planted = (design(np.random.default_rng([seed, is_planted]), bool(is_planted)) for is_planted in (0, 1))
    # The default of 5 repeats takes longer, and errs further on the safe side.
    design_support.SHORT["repeats"] = 2
    is_false = noise.as_given()
    design_support.SHORT["repeats"] = 1
    return is_false, planted.as_given(), planted.rightly_labelled()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only the designs with one of these in their name")
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    print("| Design | Runs | False findings | Planted signal found | The same, rightly labelled |")
    print("|---|---|---|---|---|")
    for path in sorted(Path(__file__).parent.glob("designs_*.py")):
        for name, design in import_module(path.stem).DESIGNS.items():
            if not options.names or any(word in name for word in options.names):
                seeds = range(options.first_seed, options.first_seed + options.runs)
                found = np.sum(Parallel(options.jobs)(delayed(run)(design, seed) for seed in seeds), axis=0)
                print(f"| {name} | {options.runs} | {' | '.join(map(str, found))} |", flush=True)


if __name__ == "__main__":
    main()
