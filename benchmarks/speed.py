"""Time every feature. Run it on a quiet machine: python -m benchmarks.speed [PART ...]

The forests are compared with whichever of scikit-learn-intelex, bankai-random-forest and pyfru are installed,
and with ranger if Rscript is on the PATH and has it.
The node interface needs a checkout of knime-python, as the node tests do.
"""

import argparse
import subprocess
import sys
import warnings

from benchmarks import interfaces

RATIOS = ("scoring_forests", "regression_forests", "shapes", "rce_ife", "cluster_scoring", "importance", "scaling")
SCRIPTS = ("abc_speed", "csv_speed", "node_overhead")
PARTS = ("start_up", "jobs", *RATIOS, *SCRIPTS)  # jobs come first, while this process is still small


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; unset: all")
    jobs = parser.add_argument_group("for the part 'jobs'")
    jobs.add_argument("--jobs", nargs="+", choices=interfaces.JOBS, default=interfaces.JOBS)
    jobs.add_argument("--sizes", nargs="+", choices=interfaces.SIZES, default=interfaces.SIZES)
    jobs.add_argument("--interfaces", nargs="+", choices=interfaces.INTERFACES, default=interfaces.INTERFACES)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}")

    for part in (part for part in PARTS if part in (options.parts or PARTS)):
        print(f"\n== {part} ==", flush=True)
        if part == "start_up":
            interfaces.start_up()
        elif part == "jobs":
            interfaces.whole_jobs(options.jobs, options.sizes, options.interfaces)
        elif part in SCRIPTS:
            subprocess.run([sys.executable, "-m", f"benchmarks.{part}"], check=True)
        else:
            from threadpoolctl import threadpool_limits

            from benchmarks import ratios

            with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
                getattr(ratios, part)()


if __name__ == "__main__":
    main()
