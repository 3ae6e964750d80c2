"""Arguments and display. The work is done by the functions of `deice.api`."""
