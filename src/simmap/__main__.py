"""`python -m simmap` runs the command line."""

from simmap.cli import main

if __name__ == "__main__":
    main()
