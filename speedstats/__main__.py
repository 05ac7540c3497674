"""`python -m speedstats`."""

from speedstats.cli.main import main

main()
