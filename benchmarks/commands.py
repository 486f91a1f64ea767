"""Time whole commands, from start-up to the written report. Needs PATHSTRATA_TEST_DATA. Prints a Markdown table.

The first run of each has no compiled kernels, as after installation.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

COHORTS = Path(os.environ["PATHSTRATA_TEST_DATA"], "cohorts")
GLIOMAS = [COHORTS / f"glioma_{name}" for name in ("freije", "phillips", "vital", "ducray")]
COMMANDS = {
    "`--help`": ["--help"],
    "`demo`": ["demo", "--force"],
    "`signature`: three glioma cohorts, validated on a fourth": [
        *("signature", *GLIOMAS[:3], "--validate", GLIOMAS[3], "--survival", "os", "--out", "glioma", "--force")
    ],
    "`predict`: one sample": ["predict", "glioma/model.json", "one.tsv", "--out", "score.tsv", "--force"],
    "`subtypes`: Lenz, 414 patients": [
        *("subtypes", COHORTS / "dlbcl_lenz2008", "--survival", "os", "--out", "lenz", "--force")
    ],
}


def seconds(arguments, folder, cache):
    start = time.perf_counter()
    command, environment = [sys.executable, "-m", "pathstrata", *arguments], os.environ | {"NUMBA_CACHE_DIR": cache}
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    print("| Command | First run, s | Later runs, s |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        pd.read_csv(GLIOMAS[3] / "expression.tsv.gz", sep="\t").iloc[:, :2].to_csv(
            f"{folder}/one.tsv", sep="\t", index=False
        )
        for name, arguments in COMMANDS.items():
            with tempfile.TemporaryDirectory() as cache:
                print(
                    f"| {name} | {seconds(arguments, folder, cache):.1f} | {seconds(arguments, folder, cache):.1f} |",
                    flush=True,
                )
