"""Run every speed benchmark, one after another. Use a machine that is otherwise idle.

    python benchmarks/run.py ../shared/data [--library DIR] [--only NAME...]

Each also runs alone, where `--help` shows its sizes.
"""

import argparse
import subprocess
import sys
from pathlib import Path


def commands(data, library):
    chosen = ["--library", library] if library else []
    return {
        "encoder": [data],
        "captioning": [data, *chosen],
        "captioning-fast": [data, "--fast", *chosen],
        "features": [data],
        "scale": [data, *chosen],
        "search_speed": [data],
        "scoring": [data],
        "serving": ["throughput", data / "coco/val", *chosen],
        "awkward_folder": [data / "coco/train", *chosen],
    }


def main():
    names = list(commands(Path(), None))
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--library", type=Path, help="in place of the starter")
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    options = parser.parse_args()
    failed = []
    for name in options.only:
        print(f"\n## {name}\n", flush=True)
        script = Path(__file__).with_name(f"{name.partition('-')[0]}.py")
        if subprocess.call(
            [sys.executable, script, *commands(options.data, options.library)[name]]
        ):
            failed.append(name)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
