"""One module for each command. Each has `ORDER`, its place in the help, and `register(commands)`.

A module imports the work that it calls only when it is run, so that `deice --help` starts quickly.
"""
