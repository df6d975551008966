"""`python -m evalplatform` is the `evalplatform` command."""

from evalplatform.cli import main

if __name__ == "__main__":
    main()
