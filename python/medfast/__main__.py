"""Where `medfast` and `python -m medfast` start."""

import sys


def main() -> None:
    """Run the command. Ctrl-C ends it quietly, even while it is still being imported."""
    try:
        from medfast.cli import run

        run()
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
